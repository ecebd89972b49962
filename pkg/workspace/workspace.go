// Package workspace describes persistent workspaces, as the API shows them.
package workspace

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Phase is what a workspace is doing.
type Phase string

// The phases. A suspended workspace has no process, and wakes on the next call.
const (
	Pending   Phase = "pending"
	Running   Phase = "running"
	Suspended Phase = "suspended"
	Failed    Phase = "failed"
	Deleting  Phase = "deleting"
)

// SessionHeader names the session that a call belongs to. Without it, the session is Direct.
const (
	SessionHeader = "Drydock-Session"
	Direct        = "direct"
)

// NewID returns an id with a prefix, such as "ws".
func NewID(prefix string) string {
	return prefix + "_" + strings.ToLower(ulid.MustNew(ulid.Now(), rand.Reader).String())
}

// Workspace is a place to work in for days.
type Workspace struct {
	ID         string    `json:"id"`
	Name       string    `json:"name,omitempty"`
	Phase      Phase     `json:"phase" enum:"pending,running,suspended,failed,deleting"`
	Message    string    `json:"message,omitempty"`
	Template   string    `json:"template,omitempty"`
	Provider   string    `json:"provider"`
	Source     string    `json:"source"`
	BaseCommit string    `json:"baseCommit,omitempty"`
	Parent     string    `json:"parent,omitempty" doc:"The workspace that it was forked from, or the run that it opens."`
	StatePath  string    `json:"statePath"`
	TmpPath    string    `json:"tmpPath"`
	CreatedAt  time.Time `json:"createdAt"`
	ExpiresAt  time.Time `json:"expiresAt,omitzero"`
}

// Request asks for a workspace. It needs a template, a source, both, or a run.
type Request struct {
	Fork
	Template        string            `json:"template,omitempty"`
	TemplateID      string            `json:"templateId,omitempty" doc:"Another name for template."`
	Variables       map[string]string `json:"variables,omitempty" doc:"For the template's files."`
	WorkspaceSource *order.Source     `json:"workspaceSource,omitempty" doc:"The default is the template's own files."`
	Run             string            `json:"run,omitempty" doc:"A kept run, whose snapshot and change to start from."`
	Overrides       order.Environment `json:"overrides,omitzero"`
	Services        []order.Service   `json:"services,omitzero"`
	Setup           []order.Command   `json:"setup,omitzero"`
	Limits          order.Limits      `json:"limits,omitzero" doc:"Its duration bounds each command."`
	Network         order.Network     `json:"network,omitzero"`
	Secrets         []order.Secret    `json:"secrets,omitempty"`
	Idle            order.Duration    `json:"idle,omitempty" doc:"How long it waits for a call before it suspends. The default is 10m."`
}

// Fork is what a copy of a workspace has of its own.
type Fork struct {
	Name string         `json:"name,omitempty" doc:"Unique in the project. It can stand for the id."`
	TTL  order.Duration `json:"ttl,omitempty" doc:"When it is deleted. The default is never."`
}

// Submission sends a workspace's change to be verified. Its fields are an order's.
type Submission struct {
	TaskPrompt       string             `json:"taskPrompt,omitempty" doc:"What the change is for."`
	Checks           []order.Check      `json:"checks,omitzero"`
	Protect          []string           `json:"protect,omitempty"`
	AllowTestChanges bool               `json:"allowTestChanges,omitempty"`
	Artifacts        []string           `json:"artifacts,omitempty"`
	PullRequest      *order.PullRequest `json:"pullRequest,omitempty"`
	Labels           map[string]string  `json:"labels,omitempty"`
}

// Session is one caller's, or one agent's, line of work in a workspace.
type Session struct {
	ID        string       `json:"id,omitempty" readOnly:"true"`
	Name      string       `json:"name,omitempty" doc:"Who it is, for the history's Agent trailer. The default is the agent's type, or the token's name."`
	Agent     *order.Agent `json:"agent,omitempty" doc:"An agent that takes prompts. Without one, the session makes tool calls."`
	Working   bool         `json:"working,omitempty" readOnly:"true" doc:"Its agent is taking a turn."`
	Usage     run.Usage    `json:"usage,omitzero" readOnly:"true"`
	CreatedAt time.Time    `json:"createdAt,omitzero" readOnly:"true"`
}

// Commit is one turn in a workspace's history.
type Commit struct {
	ID         string    `json:"id"`
	Time       time.Time `json:"time"`
	Subject    string    `json:"subject"`
	Workspace  string    `json:"workspace"`
	Session    string    `json:"session"`
	Agent      string    `json:"agent"`
	Operation  string    `json:"operation"`
	Files      []string  `json:"files" doc:"The first 1,000."`
	FileCount  int       `json:"fileCount"`
	Unfinished bool      `json:"unfinished,omitempty" doc:"An agent had not finished its turn: it was stopped, failed, or was still at work."`
	Shared     bool      `json:"shared,omitempty" doc:"Processes of several sessions ran while it was made, so it cannot be said which one wrote what."`
	Others     []Author  `json:"others,omitempty" doc:"For a shared commit, the other sessions that could have made it."`
}

// Author is a session that had a part in a commit.
type Author struct {
	Session string `json:"session"`
	Agent   string `json:"agent"`
}

// Written is the answer to a call that may have changed files.
type Written struct {
	Commit string `json:"commit,omitempty" doc:"Absent if nothing that the history tracks has changed."`
}

// Pulled is the answer to a pull.
type Pulled struct {
	Written
	From         string         `json:"from" doc:"The base commit before."`
	To           string         `json:"to" doc:"The base commit now."`
	FileCount    int            `json:"fileCount" doc:"How many files it wrote or removed."`
	Conflicts    []run.Conflict `json:"conflicts,omitempty" doc:"The files that are left to be resolved."`
	SetupFailure string         `json:"setupFailure,omitempty" doc:"Set if setup ran again, for a changed manifest, and failed."`
}

// Restore names the commit to go back to.
type Restore struct {
	Commit string `json:"commit"`
}
