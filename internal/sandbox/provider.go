// Package sandbox runs commands in isolated boxes and moves files in and out.
//
// A Provider only starts the runtime (package runtime) in a box and returns a
// connection to it. Everything else is written once, here, as calls to that
// runtime. Whatever comes back from a box is treated as hostile: frames and
// listings are bounded, and listed paths are checked to stay below their root.
//
// A container shares no directory with its worker, so its snapshot goes in, and
// what Commit and Fork need comes out, as layers over that same connection.
package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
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

// LayerFile is in a snapshot's directory, and names its contents for a provider that keeps a copy of them. It
// travels with the snapshot. The key won't do: building one snapshot twice can give different files.
const LayerFile = "layer"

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

// Names is a Network in which some hosts do not exist. In any other, the box's DNS has an address for every name.
type Names interface {
	// Denies reports whether there is no such host.
	Denies(name string) bool
}

// Spec describes a box.
type Spec struct {
	// Dir holds the box's own state on the host, and is created if missing.
	// Starting again on the same Dir, Name and Snapshot resumes the files of every root.
	Dir string
	// Name is for a box whose files must outlast it. A container provider keeps
	// them in a volume of that name, where any node finds them, whatever its Dir,
	// and ends any box that still uses it. Without a name a container leaves nothing,
	// and fsync may do nothing.
	Name string
	// Snapshot is a host directory that holds workspace/ and home/. It is
	// mounted copy-on-write, and only Commit writes to it. Empty means no files.
	Snapshot string
	// Caches is a host directory like Snapshot, which may also hold tmp/. Its files lie over the snapshot's, and count
	// as part of it. A box that has one cannot Commit.
	Caches string
	// Building says that the snapshot is about to change, so that nothing made from it is worth keeping.
	// With a Snapshot, it also makes a local image read-only, since Commit would lose what was written there.
	Building bool
	Limits   Limits
	// Programs are absolute host paths of programs to make runnable, read-only
	// and at the same path, with what they need. A box with an image has only that image's.
	Programs []string
	// TakesKits says that Box.Bring may be called.
	TakesKits bool
	// Views are host directories to show read-only, by their paths in the box.
	// A container gets copies, which are brought up to date before they are used.
	Views map[string]string
	// Network serves connections out of the box. Nil refuses them all.
	Network Network
}

// Provider starts boxes on one kind of backend.
type Provider interface {
	// Start starts the runtime in a new box. ctx bounds only the start.
	Start(ctx context.Context, spec Spec) (Instance, error)
	// Fingerprint identifies the toolchains that a box would see. It stays the
	// same while the machine or the image does, and is cheap once that is pulled.
	Fingerprint(ctx context.Context) (string, error)
	// Adopt makes a snapshot directory that the worker wrote usable by boxes.
	Adopt(dir string) error
	// Reap removes what a dead box with this Spec.Dir and Name left outside that
	// directory, a named box's volume included.
	Reap(ctx context.Context, dir, name string) error
}

// Forker is an Instance whose files are on the host, where they can be copied directly.
type Forker interface {
	// Fork gives a new Spec.Dir a copy of what the box has written to Workspace and Home.
	Fork(to string) error
}

// Saver is an Instance that can be saved whole, with what commands changed outside the roots.
type Saver interface {
	// Save returns the name of an image that the same provider can start from.
	Save(ctx context.Context) (image string, err error)
}

// Instance is a started box, as its provider sees it.
type Instance interface {
	// Link says how to reach the runtime.
	Link() Link
	// Commit stops the box and folds its writes to Workspace and Home into
	// Spec.Snapshot. For a container, Box has already copied them there.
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
	// Image is set if the box's programs are an image's, and not this machine's.
	Image *Image
	// Container is set if the box is one.
	Container *Container
}

// Image describes a box that was started from one.
type Image struct {
	// Workdir is where commands start. Empty means Workspace.
	Workdir string
}

// Container describes a box that cannot mount the worker's directories.
type Container struct {
	// Filled says that its image already holds the snapshot.
	Filled bool
}

// Supplies is what a provider may need of a job to get its image.
type Supplies struct {
	// Project keeps one project's builds from another.
	Project string
	// Secret returns a secret that the order names.
	Secret func(name string) []byte
	// Content opens a file of a Dockerfile's context, by its index.
	Content func(ctx context.Context, index int) (*io.SectionReader, error)
	// Logf reports progress. It may be nil.
	Logf func(format string, args ...any)
}

// Report passes a line to Logf.
func (s Supplies) Report(format string, args ...any) {
	if s.Logf != nil {
		s.Logf("%s", printable(fmt.Sprintf(format, args...)))
	}
}
