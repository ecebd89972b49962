// Package hosting is what the workspaces service stores about a workspace, and how it addresses its host.
package hosting

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

// DirHeader tells a host where the workspace of a call is. No caller can set it.
const DirHeader = "Drydock-Workspace-Dir"

// SenderHeader tells it the name of the token that made the call, escaped as in a query. No caller can set it either.
const SenderHeader = "Drydock-Sender"

// ErrAsleep answers a call that was not to wake its workspace.
var ErrAsleep = problem.Conflict("the workspace is suspended")

// MayWake reports whether a call with this query wakes a suspended workspace.
func MayWake(query url.Values) bool { return query.Get("wake") != "false" }

type senderKey struct{}

// WithSender names the token on whose behalf hosts are called.
func WithSender(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, senderKey{}, name)
}

// Address sets the headers of a call to a workspace's host.
func Address(ctx context.Context, h http.Header, w Record) {
	sender, _ := ctx.Value(senderKey{}).(string)
	h.Set(SenderHeader, url.QueryEscape(sender))
	h.Set(DirHeader, url.QueryEscape(w.Dir))
}

// Record is what the database knows of a workspace. Its JSON is a stored format.
type Record struct {
	workspace.Workspace
	Dir     string   `json:"dir"` // Below the data directory's workspaces, or absolute for a provider with a root of its own.
	Upload  string   `json:"upload,omitempty"`
	Secrets []string `json:"secrets,omitempty"` // Those that it needs to wake.
	Blobs   []string `json:"blobs,omitempty"`   // The documents that its order names.
	Key     string   `json:"key,omitempty"`     // Of the request that made it, by KeyOf.
}

// KeyOf names a request that came with an idempotency key, and is "" for one that did not.
func KeyOf(idempotencyKey string, request ...any) string {
	if idempotencyKey == "" {
		return ""
	}
	return digest.Of(idempotencyKey, request)
}

// Expired reports whether its time is up.
func (r Record) Expired() bool { return !r.ExpiresAt.IsZero() && time.Now().After(r.ExpiresAt) }

// Definition is a workspace's own copy of all that it was made from, kept in its directory. Its JSON
// is a stored format.
type Definition struct {
	ID        string         `json:"id"`
	Project   string         `json:"project"`
	Order     order.Order    `json:"order"`
	StatePath string         `json:"statePath"`
	TmpPath   string         `json:"tmpPath"`
	Idle      order.Duration `json:"idle"`
	Prepared  run.Prepared   `json:"prepared"`
	FirstTree string         `json:"firstTree"`
	// Untrusted is the mark of the run that it opens, whose source is a stranger's.
	Untrusted bool `json:"untrusted,omitempty"`
	// Change is a run's, or the workspace's own when it is submitted.
	Change run.Change `json:"change,omitzero"`
	// Pulled is the base that the last pull brought. The files are still a layer over Prepared's snapshot.
	Pulled *Pulled `json:"pulled,omitempty"`
}

// Pulled is a later revision of a workspace's source.
type Pulled struct {
	Source   order.Source `json:"source"`
	Prepared run.Prepared `json:"prepared"`
}

// Latest returns the definition with the source and the base that the workspace's change is made against.
func (d Definition) Latest() Definition {
	if d.Pulled != nil {
		d.Order.WorkspaceSource, d.Prepared, d.Pulled = d.Pulled.Source, d.Pulled.Prepared, nil
	}
	return d
}

// Subject is where the host of an open workspace listens. With AnyHost for an id, it is where all hosts do.
func Subject(id string) string { return "drydock.workspaces." + id }

// AnyHost stands for a workspace that no host has open.
const AnyHost = "any"
