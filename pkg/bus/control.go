package bus

import (
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// The requests that the scheduler answers. Each is safe to repeat.
const (
	// Submit admits an order.
	Submit Call[Submission, run.Run] = "drydock.control.submit"
	// Cancel stops a run, and returns it as it then stands.
	Cancel Call[RunRef, run.Run] = "drydock.control.cancel"
	// Secrets gives a requester those of its project's secrets that exist.
	Secrets Call[SecretRequest, map[string][]byte] = "drydock.worker.secrets"
	// TakeTask trades a ticket for its task. The task is nil if the ticket is taken or superseded.
	TakeTask Call[run.Claim, *run.Task] = "drydock.worker.claim"
	// Heartbeat renews a claim.
	Heartbeat Call[run.Claim, Standing] = "drydock.worker.heartbeat"
)

// Submission is an order on its way in. The sender chooses the id, so a repeat finds the same run.
type Submission struct {
	ID      string      `json:"id"`
	Project string      `json:"project"`
	Order   order.Order `json:"order"`

	// With a Parent, its order stands in for Order. Request is what its agent is to do next; without
	// one, the parent's change is checked again.
	Parent  string `json:"parent,omitempty"`
	Request string `json:"request,omitempty"`
}

// RunRef names a run as one project sees it.
type RunRef struct {
	Project string `json:"project"`
	ID      string `json:"id"`
}

// Requester is who asks for a project's credentials: the holder of a task, or the host of a workspace.
type Requester struct {
	run.Claim
	Project   string `json:"project"`
	Workspace bool   `json:"workspace,omitempty"` // Then Run is the workspace's id.
}

// RequesterOf returns who a task's worker is.
func RequesterOf(t run.Task) Requester {
	return Requester{Claim: t.Claim, Project: t.Project, Workspace: t.Stage == run.Host}
}

// SecretRequest names the secrets that a task needs.
type SecretRequest struct {
	Requester
	Names []string `json:"names"`
}

// Standing is the scheduler's answer to a heartbeat.
type Standing struct {
	Held bool         `json:"held"`
	Stop *run.Outcome `json:"stop,omitempty"`
}
