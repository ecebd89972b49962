package run

import (
	"errors"
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/base/stall"
)

// Reason says why a run failed, needs review, or could not be carried out.
type Reason string

// Reasons for Failed: the work did not meet the order, or went past one of its limits.
const (
	ReasonChecks    Reason = "checks"
	ReasonAgent     Reason = "agent"
	ReasonTimeout   Reason = "timeout"
	ReasonMemory    Reason = "memory"
	ReasonDisk      Reason = "disk"
	ReasonProcesses Reason = "processes"
	ReasonTokens    Reason = "tokens"
	ReasonSteps     Reason = "steps"
	ReasonCost      Reason = "cost"
	ReasonSecret    Reason = "secret"
	ReasonConflict  Reason = "conflict"
)

// ReasonAlreadyFailing is a reason for NeedsReview: the change made progress and broke nothing, but tests that
// failed before it still fail. A NeedsReview with no reason depends on the change's own edits to tests.
const ReasonAlreadyFailing Reason = "alreadyFailing"

// ReasonUnproven is a reason for NeedsReview: the order has requireProof, and no test needs the change.
const ReasonUnproven Reason = "unproven"

// Reasons for Error: the agent is not to blame.
const (
	ReasonSource   Reason = "source"
	ReasonSetup    Reason = "setup"
	ReasonService  Reason = "service"
	ReasonNoChecks Reason = "noChecks"
	ReasonProvider Reason = "provider"
	ReasonModel    Reason = "model" // Only in a suite: the agent failed while its model's API did.
	ReasonForge    Reason = "forge"
	ReasonInternal Reason = "internal"
)

const maxMessage = 8 << 10

// Outcome is a status with its cause.
type Outcome struct {
	Status  Status `json:"status"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// Fault is an error that says how it ends a run. A stage's other errors are internal, and retried.
type Fault struct {
	Outcome
	Retry bool `json:"retry,omitempty"` // The cause may pass: end the run only after more tries.
}

func (f *Fault) Error() string { return f.Message }

// Fail returns the fault for work that did not meet the order.
func Fail(reason Reason, format string, args ...any) *Fault {
	return newFault(Failed, reason, fmt.Sprintf(format, args...))
}

// Abort returns the fault for a run that cannot be carried out.
func Abort(reason Reason, format string, args ...any) *Fault {
	return newFault(Error, reason, fmt.Sprintf(format, args...))
}

// Transient returns the fault for an error that may pass. A stall is not waited out a second time.
func Transient(reason Reason, err error) *Fault {
	f := Abort(reason, "%v", err)
	_, stalled := errors.AsType[*stall.Error](err)
	f.Retry = !stalled
	return f
}

func newFault(status Status, reason Reason, message string) *Fault {
	if len(message) > maxMessage {
		message = message[:maxMessage/2] + " … " + message[len(message)-maxMessage/2:]
	}
	return &Fault{Outcome: Outcome{status, reason, strings.ToValidUTF8(message, "\uFFFD")}}
}
