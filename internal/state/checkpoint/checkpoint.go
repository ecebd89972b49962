// Package checkpoint keeps a persistent workspace in the blob store, so that any node can open it.
//
// A checkpoint is the workspace's snapshot and two chains of steps: one for its directory (definition,
// history, sessions), and one for all that its box has written. A step is a tar of the files that changed
// since the last. It is stored in pieces, of which only the new ones are uploaded, so saving costs about
// what the turn changed. A chain that grows long, or holds mostly old versions, is replaced by a single step.
// The box's files go through its runtime, so a checkpoint is the same on every provider.
//
// Files can hold secrets, so pieces are encrypted. The database has the key, sealed, and each step's
// digest, which is what authenticates it.
package checkpoint

import (
	"crypto/rand"

	"github.com/drydock/drydock/internal/state/blob"
)

// Checkpoint names a workspace's files. Its JSON, and the steps, are a stored format.
type Checkpoint struct {
	Snapshot string   `json:"snapshot"` // The digest of its archive.
	Key      []byte   `json:"key"`
	Dir      []string `json:"dir"`
	Box      []string `json:"box,omitempty"`
	Large    []string `json:"large,omitempty"` // Files of the directory that are blobs of their own.
	// The lengths of all the files in each chain, with those that later steps replace.
	DirBytes int64 `json:"dirBytes,omitempty"`
	BoxBytes int64 `json:"boxBytes,omitempty"`
	// Lineage is the mark of the box that this was saved from. A box that has it is no older than this.
	Lineage string `json:"lineage,omitempty"`
	// Tenure is the mark of the directory in which the workspace was last open.
	Tenure string `json:"tenure,omitempty"`
	// Unsaved is set while that directory has work that this lacks.
	Unsaved *Unsaved `json:"unsaved,omitempty"`
}

// Unsaved says where a workspace's newest files are, and why they are only there.
type Unsaved struct {
	Host   string `json:"host"`
	Reason string `json:"reason"`
}

// String says so to a user. It is empty for nil.
func (u *Unsaved) String() string {
	if u == nil {
		return ""
	}
	return "its newest files are only on the node " + u.Host + ", which could not save them: " + u.Reason
}

// New returns an empty checkpoint on a snapshot.
func New(snapshot string) Checkpoint {
	c := Checkpoint{Snapshot: snapshot, Key: make([]byte, 32)}
	_, _ = rand.Read(c.Key)
	return c
}

// Detached returns the checkpoint with no tie to the box and the directory that it was saved from, which
// may go on to be newer than it.
func (c Checkpoint) Detached() Checkpoint {
	c.Lineage, c.Tenure, c.Unsaved = "", "", nil
	return c
}

// Copier saves to one checkpoint, and restores from it. It is not safe for concurrent use.
//
// It counts on the blobs of its checkpoint being kept from collection. A save changes nothing that a copy
// of the Copier shares, so a caller that does not record a save can go back to a copy from before it.
type Copier struct {
	Checkpoint
	Store   blob.Store
	Scratch string

	// What each path was like when it was last saved or restored. With nil, the next step starts a chain.
	dir map[string]version
	box map[string]int64
	// What each chain is known to hold already.
	dirPieces, boxPieces pieceSet
}
