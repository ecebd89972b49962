// Package api holds the bodies of the HTTP API that are not a concept of their own. The gateway and the
// client both use it, so they cannot drift apart.
package api

import (
	"time"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// The names of server-sent events.
const (
	EventOutput = "output"
	// EventSkipped starts a stream of output that was asked for only its tail, and has left some out.
	EventSkipped = "skipped"
	// EventEnd closes a stream that has nothing more to come. A stream that ends without it broke.
	EventEnd = "end"
)

// RunPage is one page of runs, newest first.
type RunPage struct {
	Runs []run.Run `json:"runs" doc:"Without their changed files, artifacts and network decisions."`
	Next string    `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
}

// Feedback asks a finished run's agent for more.
type Feedback struct {
	Prompt string          `json:"prompt,omitempty" maxLength:"65536" doc:"Required without onto."`
	Onto   *order.Revision `json:"onto,omitempty" doc:"A new base to merge the change into first. The agent resolves what conflicts."`
}

// Recheck says how a run's change is to be checked again.
type Recheck struct {
	Onto *order.Revision `json:"onto,omitempty" doc:"A new base to merge the change into, and check it on."`
}

// Saying is a remark for the agent of a run that is under way.
type Saying struct {
	Text string `json:"text" minLength:"1" maxLength:"65536"`
}

// Verification is a receipt that was found to be genuine, and the run that checks its verdict again.
type Verification struct {
	Signed run.Status `json:"signed" doc:"The verdict in the receipt."`
	Run    run.Run    `json:"run"`
}

// Secret is all that can be read back about a secret.
type Secret struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Upload asks what a server still lacks of a source's files.
type Upload struct {
	Digest  string   `json:"digest" pattern:"^[0-9a-f]{64}$" doc:"The upload's manifest."`
	Missing []string `json:"missing,omitempty" doc:"In the reply: blobs to put before asking again. None means that an order can name the upload."`
}

// TokenRequest asks for a new token.
type TokenRequest struct {
	Name      string         `json:"name" minLength:"1" maxLength:"100" doc:"What it is for."`
	Scope     access.Scope   `json:"scope" enum:"read,submit,admin"`
	Project   string         `json:"project,omitempty" doc:"The default is the caller's. Only an operator can name another, which is created if it is new."`
	ExpiresIn order.Duration `json:"expiresIn,omitempty"`
}

// NewToken is a token with its value, which is never shown again.
type NewToken struct {
	access.Token
	Value string `json:"token"`
}

// DeadLetter is a published message that was refused.
type DeadLetter struct {
	ID      uint64    `json:"id"`
	Subject string    `json:"subject"`
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
	Body    string    `json:"body,omitempty" doc:"Only when one is read, not in the list."`
}

// AttachmentPrefix and a SHA-256 make the id by which an order names an attachment as a document.
const AttachmentPrefix = "sha256-"
