// Package sandbox runs commands in isolated boxes and moves files in and out.
//
// A Provider only starts the runtime (package runtime) in a box and returns a
// connection to it. Everything else is written once, here, as calls to that
// runtime. Whatever comes back from a box is treated as hostile: frames and
// listings are bounded, and listed paths are checked to stay below their root.
package sandbox

import (
	"context"
	"net"

	"github.com/drydock/drydock/pkg/runtime/wire"
)

// The writable areas of a box, its roots.
const (
	Workspace = wire.Workspace
	Home      = wire.Home
	Tmp       = wire.Tmp
	Artifacts = wire.Artifacts
	// Control holds what the worker hands to commands: prompts, a CA bundle.
	Control = wire.Control
)

// Network carries the connections that leave a box.
type Network interface {
	// Serve handles one connection from the box and closes it. target is ""
	// when the program connected to the box's HTTP proxy port (conn then
	// carries the proxy protocol), or host:port when it connected to the
	// address that the box's DNS gave for host. conn has CloseWrite. Serve must
	// return once ctx is done.
	Serve(ctx context.Context, conn net.Conn, target string)
	// Ports lists the ports, besides 80 and 443, that those addresses listen on.
	Ports() []int
}

// Spec describes a box.
type Spec struct {
	// Dir holds the box's own state on the host, and is created if missing.
	// Starting again on the same Dir and Snapshot resumes the files of every root.
	Dir string
	// Snapshot is a host directory that holds workspace/ and home/. It is
	// mounted copy-on-write, and only Commit writes to it. Empty means no files.
	Snapshot string
	Limits   Limits
	// Programs are absolute host paths of programs to make runnable, read-only
	// and at the same path, with what they need.
	Programs []string
	// Views are host directories to show read-only, by their paths in the box.
	Views map[string]string
	// Network serves connections out of the box. Nil refuses them all.
	Network Network
}

// Provider starts boxes on one kind of backend.
type Provider interface {
	// Start starts the runtime in a new box. ctx bounds only the start.
	Start(ctx context.Context, spec Spec) (Instance, error)
	// Fingerprint identifies the toolchains that a box would see. It is cheap,
	// and stays the same while the machine does.
	Fingerprint() string
	// Adopt makes a snapshot directory that the worker wrote usable by boxes.
	Adopt(dir string) error
	// Fork gives a new Spec.Dir a copy of what the box in another has written to
	// Workspace and Home. That box may be running.
	Fork(from, to string) error
	// Reap removes what a dead box with this Spec.Dir left outside it.
	Reap(dir string) error
}

// Instance is a started box, as its provider sees it.
type Instance interface {
	// Link says how to reach the runtime.
	Link() Link
	// Commit stops the box and folds its writes to Workspace and Home into
	// Spec.Snapshot.
	Commit(ctx context.Context) error
	// Close kills every process in the box and waits for them. It is idempotent.
	Close() error
}

// Link is the way to a box's runtime.
type Link struct {
	Conn  net.Conn
	Token string
	// Env is what the provider adds to each command's environment: PATH, and
	// where the toolchains are.
	Env []string
	// Log returns the start of what the runtime has printed, to explain its
	// death. It may be nil.
	Log func() string
}
