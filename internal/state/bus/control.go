package bus

import (
	"crypto/ed25519"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/template"
)

// The requests that the scheduler answers. Each is safe to repeat.
const (
	// Submit admits an order.
	Submit Call[Submission, run.Run] = "drydock.control.submit"
	// Cancel stops a run, and returns it as it then stands.
	Cancel Call[RunRef, run.Run] = "drydock.control.cancel"
	// Say passes a remark to a run's agents.
	Say Call[Saying, run.Run] = "drydock.control.say"
	// Secrets gives a requester those of its project's secrets that exist.
	Secrets Call[SecretRequest, map[string][]byte] = "drydock.worker.secrets"
	// Template gives a requester one of its project's templates, with its documents pinned.
	Template Call[TemplateRequest, template.Template] = "drydock.worker.template"
	// Grant gives a requester its project's access to one repository. It is nil if no integration covers that.
	Grant Call[GrantRequest, *forge.Grant] = "drydock.worker.grant"
	// Signer gives the holder of a collect task the key that signs receipts.
	Signer Call[Requester, ed25519.PrivateKey] = "drydock.collector.signer"
	// Identify tells a worker whose token a caller of its /metrics has.
	Identify Call[string, access.Token] = "drydock.worker.identify"
	// Republish sends a run whose pull request was not opened back to the collector.
	Republish Call[RunRef, run.Run] = "drydock.control.publish"
	// Delivered says that a webhook was stored.
	Delivered Call[struct{}, struct{}] = "drydock.control.delivered"
	// TakeTask trades a ticket for its task. The task is nil if the ticket is taken or superseded.
	TakeTask Call[run.Claim, *run.Task] = "drydock.worker.claim"
	// Heartbeat renews a claim.
	Heartbeat Call[run.Beat, Standing] = "drydock.worker.heartbeat"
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
	// Onto is a source to merge the parent's change into, in place of the parent's own.
	Onto *order.Source `json:"onto,omitempty"`
	// Attempt, counted from 1, is one of the parent's whose change is to be checked again, and published.
	Attempt int `json:"attempt,omitempty"`

	// Untrusted says that the source is a stranger's. The run gets no secret, and no other repository.
	Untrusted bool `json:"untrusted,omitempty"`

	// Workspace holds a change to check, in place of one that an agent is to make. Order is resolved already.
	Workspace *hosting.Definition `json:"workspace,omitempty"`
}

// RunRef names a run as one project sees it.
type RunRef struct {
	Project string `json:"project"`
	ID      string `json:"id"`
}

// Saying is a remark on its way to a run. The sender chooses its id, so a repeat is said once.
type Saying struct {
	RunRef
	Remark run.Remark `json:"remark"`
}

// Requester is who asks for a project's credentials: the holder of a task, or the host of a workspace.
type Requester struct {
	run.Claim
	Project   string `json:"project"`
	Workspace bool   `json:"workspace,omitempty"` // Then Run is the workspace's id.
	// Stranger is the source of a workspace that opens an untrusted run.
	Stranger string `json:"stranger,omitempty"`
}

// SecretRequest names the secrets that a task needs.
type SecretRequest struct {
	Requester
	Names []string `json:"names"`
}

// TemplateRequest names the template that a repository asks for.
type TemplateRequest struct {
	Requester
	ID string `json:"id"`
}

// GrantRequest names a repository by its URL.
type GrantRequest struct {
	Requester
	Address string `json:"address"`
}

// Standing is the scheduler's answer to a heartbeat.
type Standing struct {
	Held bool         `json:"held"`
	Stop *run.Outcome `json:"stop,omitempty"`

	Baseline  blob.Ref      `json:"baseline,omitzero"`
	Measuring run.Measuring `json:"measuring,omitempty"`
	Remarks   []string      `json:"remarks,omitempty"`
}
