package bus

import (
	"time"

	"github.com/drydock/drydock/internal/state/checkpoint"
)

// Hold takes, renews or ends a host's lease on a workspace whose files are in the blob store, and returns
// its checkpoint to a taker. It is a conflict if another host has the lease.
const Hold Call[HoldRequest, *checkpoint.Checkpoint] = "drydock.host.hold"

// HoldTime is how long such a lease lasts unless it is renewed.
const HoldTime = 15 * time.Second

// HoldRequest renews a lease, and does what its other fields say.
type HoldRequest struct {
	Workspace string `json:"workspace"`
	Holder    string `json:"holder"`
	Take      bool   `json:"take,omitempty"`

	Save   *checkpoint.Checkpoint `json:"save,omitempty"`
	Serial int                    `json:"serial,omitempty"` // Counts the holder's saves, so that a late one is ignored.

	Release bool `json:"release,omitempty"`
	Forget  bool `json:"forget,omitempty"` // Drop the checkpoint too.
}
