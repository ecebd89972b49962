// Package jail turns a process that was started in fresh Linux namespaces into
// a box: it builds the file system that a Plan describes, brings up loopback,
// and confines the thread that starts commands.
//
// The process keeps its capabilities inside its own user namespace, so that it
// can read and replace any file of the box. It is not dumpable, and a seccomp
// filter on all its threads stops it from changing mounts again. Commands are
// forked from one thread that has also dropped every capability and joined the
// box's cgroups; Linux keeps all of those per thread.
//
// In a container, the engine has built the box and left no capabilities. There
// only the filters are added.
package jail

import (
	"fmt"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// The user that commands run as, and the box's host name.
const (
	UID      = 1000
	GID      = 1000
	Hostname = "drydock"
)

// Account is the line of /etc/passwd for the commands' user.
func Account(uid, gid int) string {
	return fmt.Sprintf("agent:x:%d:%d::%s:/bin/sh\n", uid, gid, wire.Home)
}

// Group is the line of /etc/group for that user's group.
func Group(gid int) string { return fmt.Sprintf("agent:x:%d:\n", gid) }

// Nameserver is the address in the box on which the runtime answers DNS.
const Nameserver = "127.0.0.53"

// The directories under Plan.State.
const (
	UpperDir     = "upper" // the overlay's writes
	WorkDir      = "work"  // the overlay's scratch space
	TmpDir       = "tmp"
	ArtifactsDir = "artifacts"
	ControlDir   = "control"
	ImageDir     = "image" // has an UpperDir and a WorkDir, for the writes to an image
)

// The directories of a snapshot, and so of UpperDir.
const (
	WorkspaceDir = "workspace"
	HomeDir      = "home"
)

// Plan describes a box. Its paths are the host's, without symlinks.
type Plan struct {
	State    string // holds all that the box writes
	Snapshot string
	Caches   string // lies over Snapshot, unless it is empty
	Scratch  string // an empty directory to assemble the root on
	// Lasting says that what a command syncs must reach the disk.
	Lasting bool
	// Image is the box's root. Without one, the root has only Nodes and is read-only.
	Image *Image
	// Nodes is what the box sees of the host, parents before children.
	Nodes []Node
	// Shm is the size of /dev/shm in bytes; zero is the kernel's default.
	Shm int64
	// CPUs, if any, are the only processors that commands may run on.
	CPUs    []int
	Cgroups Cgroups
}

// Lower returns the layers under the workspace and the home directory, from the top down.
func (p *Plan) Lower() []string {
	if p.Caches == "" {
		return []string{p.Snapshot}
	}
	return []string{p.Caches, p.Snapshot}
}

// Image is a root that is an overlay.
type Image struct {
	Layers []string // from the top down
	// Replace are files and symlinks that take the place of the image's.
	Replace  []Node
	ReadOnly bool
}

// Cgroups says where commands are to be placed.
type Cgroups struct {
	Tasks   []string // the tasks files of cgroup v1 groups
	Unified string   // a cgroup v2 group
	// The files that count OOM kills and refused forks. Where one is empty, no
	// cgroup enforces that limit.
	MemoryEvents, ProcessEvents string
}

// Node is one read-only thing in the box's file system.
type Node struct {
	Kind NodeKind
	Path string
	Data string
}

// NodeKind says how a Node is made.
type NodeKind int

// The kinds of node.
const (
	Bind    NodeKind = iota + 1 // the host's file or directory Data
	Symlink                     // a symlink to Data
	File                        // a file that holds Data, over any that is there
	Empty                       // an empty directory, over the one that is there
)
