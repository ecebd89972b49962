package catalog

import (
	"time"

	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/internal/state/vault"
)

// Tenancies are stored under the default project, by workspace id, and sealed for their checkpoints' keys.
const Tenancies vault.Kind[Tenancy] = "workspace tenancy"

// Tenancy is where a workspace's files are in the blob store, and which host may change them.
type Tenancy struct {
	Checkpoint *checkpoint.Checkpoint `json:"checkpoint,omitempty"`
	Holder     string                 `json:"holder,omitempty"`
	Until      time.Time              `json:"until,omitzero"`
	Serial     int                    `json:"serial,omitempty"`
}
