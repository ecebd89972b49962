package driver

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

// MaxTitle is the longest title that every forge accepts, in bytes.
const MaxTitle = 240

// Grant is access to one repository.
type Grant struct {
	Type       string `json:"type"`
	API        string `json:"api,omitempty"`
	Repository string `json:"repository"` // Its path on the forge, such as org/repo.
	Username   string `json:"username,omitempty"`
	Token      string `json:"token,omitempty"`
	SSHKey     string `json:"sshKey,omitempty"`
	SigningKey string `json:"signingKey,omitempty"`
	Email      string `json:"email,omitempty"`
	Bot        string `json:"bot,omitempty"` // An App's account, which its token cannot ask for.
}

// Client is a forge's API, for one repository.
type Client interface {
	// Self returns the credential's own account.
	Self(ctx context.Context) (Account, error)
	// Author returns that account as its commits name it. It is zero where the credential may not ask.
	Author(ctx context.Context) (git.Person, error)
	// MayPush reports whether the credential may write. It is true where the forge does not say. Its error may be ErrArchived.
	MayPush(ctx context.Context) (bool, error)
	// SSHAddress returns the repository's address over ssh, or "" if the forge gives none.
	SSHAddress(ctx context.Context) (string, error)
	// Obstacles returns a sentence, with its fix, for each of the repository's rules that the push would break.
	// A rule that the credential may not read is left out.
	Obstacles(ctx context.Context, p Push) ([]string, error)
	// MayWrite reports whether an account may write.
	MayWrite(ctx context.Context, who Account) (bool, error)
	// Repositories yields the paths of all that the credential can see.
	Repositories(ctx context.Context) iter.Seq2[string, error]

	// Find returns the newest pull request from one of the repository's own branches, open or not.
	// It is zero if there is none. base is a hint.
	Find(ctx context.Context, head, base string) (Pull, error)
	// Create opens one. Its error may be ErrBranchUnseen.
	Create(ctx context.Context, p Proposal) (Pull, error)
	MarkDraft(ctx context.Context, p Pull) error
	Label(ctx context.Context, p Pull, labels []string) error

	// Comments yields the text of a thread's comments.
	Comments(ctx context.Context, t Thread) iter.Seq2[string, error]
	Comment(ctx context.Context, t Thread, body string) error

	// Complete asks for what an event's payload left out.
	Complete(ctx context.Context, e *Event) error
	// SetHook makes a webhook, in place of any with its URL.
	SetHook(ctx context.Context, h Hook) error

	// SetStatus gives a commit the status StatusName.
	SetStatus(ctx context.Context, s Status) error
	// FailedJobs returns those of the build that a CIFailed event has a BuildID of.
	FailedJobs(ctx context.Context, e Event) ([]Job, error)
}

var (
	// ErrArchived says that nobody can write to the repository.
	ErrArchived error = &git.RemoteError{Fault: git.Denied, Err: errors.New("the repository is archived")}
	// ErrBranchUnseen says that the API has yet to hear of a push.
	ErrBranchUnseen = errors.New("the forge does not see the branch that was pushed")
)

// StatusName is what a branch rule calls Drydock's verdict.
const StatusName = "drydock"

// Status is a verdict on a commit.
type Status struct {
	Commit, Branch   string
	Passed           bool
	Description, URL string
}

// LogBytes is how much of a log's end is fetched.
const LogBytes = 256 << 10

// Job is a part of a build in CI.
type Job struct {
	Name string
	// Log fetches the end of its log.
	Log func(ctx context.Context) (string, error)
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
	ID          string // Its other id, if the API has one.
}

// Thread returns where the pull request's comments go.
func (p Pull) Thread() Thread { return Thread{Number: p.Number, Pull: true} }

// Proposal is a pull request to open.
type Proposal struct {
	Head, Base, Title, Body string
	Draft                   bool
}
