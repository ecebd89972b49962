// Package driver is what each forge's folder fills in: a Forge that describes it, a Client for its
// API, and the Event that its webhooks become.
package driver

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/api"
)

// Name is a choice of an integration's type.
type Name struct {
	Type  string // As users write it, in lower case.
	Title string // As the console shows it.
	Home  string // Where its makers host it, like https://example.com. Empty if they do not.
}

// Forge describes one type of forge. The first group of fields is required.
type Forge struct {
	Name
	// API returns the address of the API, given that of the site.
	API func(site string) string
	// Open returns a repository's client. r already carries the token, as a bearer's.
	Open func(r rest.API, g Grant) Client
	// EventHeaders are where a webhook names its event. The first is the usual one.
	EventHeaders []string
	// Signed reports whether a webhook was made with the secret, which is never empty.
	Signed func(header http.Header, body []byte, secret string) bool
	// Event reads a webhook, given the name in its header.
	Event func(name string, payload rest.Value) Event

	// Boxes are the choices of what a webhook sends. A forge that has them has no common event besides theirs.
	Boxes []Box
	// Aliases are other products with the same API. An integration is stored with the forge's own type.
	Aliases []Name
	// OnlyAtHome, if set, is the refusal of any other site that is given without its API's address.
	OnlyAtHome string
	// NestedGroups says that a repository's path can have more than two parts.
	NestedGroups bool
	// TokenAlone says that no token needs a username, so the console asks for none.
	TokenAlone bool
	// GitUser returns who git signs in as. The default is the username, or else x-access-token.
	GitUser func(username string) string
	// CheckLogin returns what is wrong with the username that goes with a token, or "".
	CheckLogin func(username, token string) string
	// App is a way to sign in with a key, in place of a token.
	App *App
	// StandardWebhooks says that a webhook may be signed as that standard has it, in place of what Signed checks.
	StandardWebhooks bool
	// EventInPayload says that Event needs no name.
	EventInPayload bool

	// Sites are where the user's environment may hold a token, for a run without a server.
	Sites []Site
	// UsernameVariable holds the username that goes with such a token.
	UsernameVariable string
	// SelfHosted says which variables to set for a site that is not Home. %s is its address.
	SelfHosted string
	// ProbePath is a path of the API that is asked, with no credential, of a host that nothing names.
	ProbePath string
	// Recognizes reports whether the answer, which may be a refusal, is this forge's.
	Recognizes func(header http.Header, answer rest.Value) bool
}

// Site is one installation, as the environment names it. Its tokens are sent to no other.
type Site struct {
	Variables []string // The first that is set holds its address.
	Default   string   // Its address if none is.
	Tokens    []string // Variables. For Home, one of them is the type in capitals with _TOKEN.
}

// App makes short-lived tokens from an integration's AppID and AppKey.
type App struct {
	ValidKey func(key string) bool
	// Token returns one for a single repository.
	Token        func(ctx context.Context, guard *egress.Guard, i api.Integration, repository string) (AppToken, error)
	Account      func(ctx context.Context, guard *egress.Guard, i api.Integration) (string, error)
	Repositories func(ctx context.Context, guard *egress.Guard, i api.Integration) iter.Seq2[string, error]
}

// AppToken is a token, and the account that it acts as.
type AppToken struct {
	Token, Bot string
	Expires    time.Time // With none, it is used once.
}

// ReadEvent reads a webhook's decoded payload. Client.Complete adds what that leaves out.
func (f Forge) ReadEvent(name string, payload any) Event {
	e := f.Event(name, rest.Value{Raw: payload})
	if e.Branch == "" && !e.IsPull && e.Commit == "" {
		e.Branch = e.DefaultBranch
	}
	return e
}
