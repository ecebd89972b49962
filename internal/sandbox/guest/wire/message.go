// Package wire is the protocol between a worker and the runtime in a box.
//
// The worker opens one WebSocket, with the box's bearer token, over whatever
// connection its provider has, and yamux multiplexes streams on it. A call is
// one stream: the worker sends a Request frame and then the call's input as raw
// bytes; the runtime answers with any number of frames and a last one, the
// Result. The runtime opens a stream for each connection that leaves the box:
// a Tunnel frame, then raw bytes both ways.
package wire

import (
	"encoding/base64"
	"strconv"
	"strings"
)

// The writable areas of every box.
const (
	Workspace = "/workspace"
	Home      = "/home/agent"
	Tmp       = "/tmp"
	Artifacts = "/artifacts"
	Control   = "/run/drydock"
)

// What Drydock adds to a container.
const (
	// Tools holds the runtime's program.
	Tools = "/.drydock"
	// State is one more area, which says whether the container's volumes were filled.
	State = Tools + "/state"
	// Kits holds the programs that were brought into a box that has an image, such as an agent.
	Kits = Tools + "/kits"
)

// MaxEntries is the most entries that one call lists.
const MaxEntries = 1_000_000

// Op names a call.
type Op string

// The calls.
const (
	OpHello         Op = "hello"         // opens the network on Ports; Paths are views; Result.Proxy and Env
	OpExec          Op = "exec"          // input is stdin; Started, then Stdout and Stderr frames
	OpStop          Op = "stop"          // ends the command with this ID
	OpResize        Op = "resize"        // resizes the terminal of the command with this ID
	OpKillAll       Op = "killAll"       // ends every process
	OpChanged       Op = "changed"       // Entries frames; Paths are directories to pass over
	OpGlob          Op = "glob"          // Paths are patterns; Entries frames
	OpExport        Op = "export"        // Stdout frames hold a tar
	OpExportExactly Op = "exportExactly" // the same with modes, times, holes and links, and nothing below a directory
	OpImport        Op = "import"        // input is a tar
	OpRemove        Op = "remove"        // deletes Paths
	OpRead          Op = "read"          // Stdout frames hold Paths[0], from Offset, up to Limit bytes
	OpResolve       Op = "resolve"       // one Entry, for where Paths[0] leads
	OpList          Op = "list"          // Entries frames, for the directory Paths[0]
	OpMove          Op = "move"          // renames Paths[0] to Paths[1]
	OpDelete        Op = "delete"        // deletes Paths[0] alone
	OpForward       Op = "forward"       // input and Stdout frames are a connection to Ports[0]
	OpProbe         Op = "probe"         // fails unless something listens on Ports[0]
	OpListen        Op = "listen"        // tunnels Ports of the loopback to the worker, and makes Paths host names for the loopback
	OpWatch         Op = "watch"         // Started; when the input ends, Entries frames for what was opened meanwhile, of Paths if there are any
	OpFind          Op = "find"          // Result.Path is where the program Argv[0] is on the image's PATH
	OpPlatform      Op = "platform"      // Result.Arch and Libc
	OpKit           Op = "kit"           // input is a tar for Kits

	// For a box whose files last, and that several callers share.
	OpReplace  Op = "replace"  // deletes Paths and imports the input, all or nothing, by way of the directory Dir
	OpResume   Op = "resume"   // finishes or drops an OpReplace with this Dir that was cut short
	OpSync     Op = "sync"     // flushes Paths to the disk, or with none the whole root
	OpPassOver Op = "passOver" // Paths are what a Narrow listing leaves out; with Keep, besides the earlier ones
	OpActivity Op = "activity" // Result.Ran and Alive
	OpPause    Op = "pause"    // Started, once the processes of Owners have stopped; they go on when the input ends

	// In a container, where no overlay holds what was written.
	OpMark   Op = "mark"   // sets the baseline, to the index in the input if Stdin; with Keep, Stdout frames hold it
	OpPack   Op = "pack"   // Stdout frames hold a layer: what differs from the baseline, up to Limit bytes
	OpUnpack Op = "unpack" // input is a layer
)

// Request starts a call. Each Op uses only some fields.
type Request struct {
	Op     Op     `json:"op"`
	Root   string `json:"root,omitempty"`
	Paths  []Raw  `json:"paths,omitempty"`
	Skip   []Raw  `json:"skip,omitempty"` // Directories that OpWatch leaves out
	Limit  int64  `json:"limit,omitempty"`
	Ports  []int  `json:"ports,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Follow bool   `json:"follow,omitempty"`
	All    bool   `json:"all,omitempty"` // OpChanged lists directories and .git too
	Keep   bool   `json:"keep,omitempty"`
	Narrow bool   `json:"narrow,omitempty"`

	Owner  string   `json:"owner,omitempty"` // of a command
	Owners []string `json:"owners,omitempty"`

	ID       uint64 `json:"id,omitempty"`
	Argv     []Raw  `json:"argv,omitempty"`
	Env      []Raw  `json:"env,omitempty"`
	Dir      Raw    `json:"dir,omitempty"`
	Stdin    bool   `json:"stdin,omitempty"`
	Combined bool   `json:"combined,omitempty"` // stderr shares stdout's pipe
	Terminal *Size  `json:"terminal,omitempty"`
}

// Size is a terminal's size in characters.
type Size struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

// Result ends a call.
type Result struct {
	Error    string `json:"error,omitempty"`
	NotExist bool   `json:"notExist,omitempty"` // Error is about a missing file
	ExitCode int    `json:"exitCode,omitempty"`
	Limit    string `json:"limit,omitempty"` // the limit that the command hit
	Proxy    string `json:"proxy,omitempty"` // the HTTP proxy's address in the box
	Env      []Raw  `json:"env,omitempty"`   // the image's variables
	Path     Raw    `json:"path,omitempty"`
	Arch     string `json:"arch,omitempty"`
	Libc     string `json:"libc,omitempty"`

	Ran   []string `json:"ran,omitempty"`   // the owners whose processes have run since the last OpActivity
	Alive []string `json:"alive,omitempty"` // the owners that have a process
}

// The C libraries that a Result can name.
const (
	Glibc = "glibc"
	Musl  = "musl"
)

// The limits that a Result can name.
const (
	LimitMemory    = "memory"
	LimitDisk      = "disk"
	LimitProcesses = "processes"
)

// Tunnel starts a connection out of the box. Target is host:port, or empty for
// a connection to the HTTP proxy.
type Tunnel struct {
	Target string `json:"target,omitempty"`
	// Name makes it only a question. The worker sends a byte if no such host exists, and closes the stream.
	Name string `json:"name,omitempty"`
}

// LoopbackTarget is the Target of a connection to a port of OpListen.
func LoopbackTarget(port int) string { return "localhost:" + strconv.Itoa(port) }

// Kind is what an Entry's path now is.
type Kind uint8

// The kinds of entry.
const (
	File Kind = iota + 1
	Symlink
	Gone
	Directory
	Special
)

// Entry is one path of a listing.
type Entry struct {
	Path       Raw   `json:"path"`
	Kind       Kind  `json:"kind"`
	Executable bool  `json:"executable,omitempty"`
	Size       int64 `json:"size,omitempty"`
	Perm       int64 `json:"perm,omitempty"`
	Stamp      int64 `json:"stamp,omitempty"`
}

// Raw is a string of arbitrary bytes. It travels as base64, because JSON would
// replace whatever is not UTF-8.
type Raw string

// MarshalText implements encoding.TextMarshaler.
func (r Raw) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(r)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Raw) UnmarshalText(text []byte) error {
	b, err := base64.StdEncoding.AppendDecode(nil, text)
	*r = Raw(b)
	return err
}

// Strings converts between []string and []Raw.
func Strings[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i, s := range from {
		to[i] = To(s)
	}
	return to
}

// ValidPath reports whether path is clean and names something below a root.
// Unlike fs.ValidPath it accepts names that are not UTF-8, and refuses ".".
func ValidPath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." {
			return false
		}
	}
	return !strings.Contains(path, "\x00")
}
