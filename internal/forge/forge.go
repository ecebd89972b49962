// Package forge talks to GitHub, GitLab, Bitbucket Cloud and Gitea: their APIs and their webhooks.
//
// An Integration is a stored credential, with the host and the repositories that it is for. It yields
// a Grant, which is for one repository; with no server, Personal finds one in the user's environment.
// A Grant opens a Client. Each forge is one file, with the few calls that Client needs and the reading
// of its webhooks into an Event. They share one small REST client, which holds the paging and the rate
// limits: the forges' own SDKs would slow the start of a binary that is also every sandbox's first
// process.
package forge

import (
	"context"
	"iter"
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/sandbox/egress"
)

// The types of forge. Git is a remote with no API, which gets a branch and no pull request.
const (
	GitHub    = "github"
	GitLab    = "gitlab"
	Bitbucket = "bitbucket"
	Gitea     = "gitea"
	Git       = "git"
)

// Signature starts everything that Drydock writes on a forge.
const Signature = "**Drydock** run "

// What every forge accepts, in bytes.
const (
	MaxTitle = 240
	MaxBody  = 30_000
)

// dialect is one type of forge.
type dialect struct {
	home   string // Where its makers host it.
	api    func(site string) string
	open   func(rest, Grant) Client
	signed func(header http.Header, body []byte, secret string) bool
	event  func(header http.Header, payload value) Event
}

var dialects = map[string]dialect{GitHub: githubDialect, GitLab: gitlabDialect, Bitbucket: bitbucketDialect, Gitea: giteaDialect}

// Client is a forge's API, for one repository.
type Client interface {
	// Self returns the credential's own account.
	Self(ctx context.Context) (Account, error)
	// MayPush reports whether the credential may write. It is true where the forge does not say.
	MayPush(ctx context.Context) (bool, error)
	// MayWrite reports whether an account may write.
	MayWrite(ctx context.Context, who Account) (bool, error)

	// Find returns the newest pull request from one of the repository's own branches, open or not.
	// It is zero if there is none. base is a hint.
	Find(ctx context.Context, head, base string) (Pull, error)
	Create(ctx context.Context, p Proposal) (Pull, error)
	MarkDraft(ctx context.Context, p Pull) error
	Label(ctx context.Context, p Pull, labels []string) error

	// Comments yields the text of a thread's comments.
	Comments(ctx context.Context, t Thread) iter.Seq2[string, error]
	Comment(ctx context.Context, t Thread, body string) error

	// Complete asks for what an event's payload left out.
	Complete(ctx context.Context, e *Event) error
}

// Account is a user or a bot. An id outlasts a change of name.
type Account struct{ ID, Login string }

// Is reports whether both are the same account.
func (a Account) Is(b Account) bool {
	if a.ID != "" && b.ID != "" {
		return a.ID == b.ID
	}
	return a.Login != "" && strings.EqualFold(a.Login, b.Login)
}

// Thread is an issue or a pull request.
type Thread struct {
	Number int  `json:"number"`
	Pull   bool `json:"pull,omitempty"`
}

// Pull is a pull request.
type Pull struct {
	Number      int
	URL, Title  string
	Open, Draft bool
	node        string // Its id in GitHub's GraphQL API.
}

// Thread returns where the pull request's comments go.
func (p Pull) Thread() Thread { return Thread{Number: p.Number, Pull: true} }

// Proposal is a pull request to open.
type Proposal struct {
	Head, Base, Title, Body string
	Draft                   bool
}

// Grant is access to one repository.
type Grant struct {
	Type       string `json:"type"`
	API        string `json:"api,omitempty"`
	Repository string `json:"repository"` // Its path on the forge, such as org/repo.
	Username   string `json:"username,omitempty"`
	Token      string `json:"token,omitempty"`
	SSHKey     string `json:"sshKey,omitempty"`
	Email      string `json:"email,omitempty"`
	Bot        string `json:"bot,omitempty"` // A GitHub App's account, which its token cannot ask for.
}

// Open returns the repository's API. It is nil for a remote that has none.
func (g Grant) Open(guard *egress.Guard) Client {
	d, ok := dialects[g.Type]
	if !ok || g.Token == "" {
		return nil
	}
	return d.open(newRest(guard, g.API, "Bearer "+g.Token), g)
}

// Login returns what git signs in with: for ssh, the password is a private key.
func (g Grant) Login(ssh bool) (user, password string) {
	switch {
	case ssh:
		return "", g.SSHKey
	case g.Type == Bitbucket && strings.Contains(g.Username, "@"): // The API takes an address, and git does not.
		return "x-bitbucket-api-token-auth", g.Token
	case g.Username != "":
		return g.Username, g.Token
	case g.Type == Bitbucket:
		return "x-token-auth", g.Token
	}
	return "x-access-token", g.Token
}

// Propose opens a pull request. If that fails and one is there all the same, because another try was
// first or the answer was lost, it returns that one.
func Propose(ctx context.Context, c Client, p Proposal) (Pull, error) {
	pull, err := c.Create(ctx, p)
	if err == nil {
		return pull, nil
	}
	if found, findErr := c.Find(ctx, p.Head, p.Base); findErr == nil && found.Number != 0 {
		return found, nil
	}
	return Pull{}, err
}

// CommentOnce comments, unless a comment already starts with the same line.
func CommentOnce(ctx context.Context, c Client, t Thread, body string) error {
	heading, _, _ := strings.Cut(body, "\n")
	for text, err := range c.Comments(ctx, t) {
		if err != nil || strings.HasPrefix(text, heading) {
			return err
		}
	}
	return c.Comment(ctx, t, body)
}
