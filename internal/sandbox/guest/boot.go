// Package guest is the program that runs as PID 1 in every box.
//
// It is Drydock's own binary under another name. It reads a Boot frame from the
// connection that its provider gave it, enters the box (package jail), and then
// serves the protocol of package wire: it starts and reaps commands, moves
// files, lists what changed, tunnels connections out, and watches the limits
// that the kernel doesn't. When the connection closes it exits, and with it
// the kernel ends every process in the box.
//
// In a container it is started by its arguments instead, with the commands' own
// user and no capabilities, and the engine has already built the box.
package guest

import (
	"time"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

const (
	// Name is the argv[0] that makes Main act as the runtime.
	Name = "drydock-runtime"
	// ConnFD is the descriptor on which the runtime finds its connection.
	ConnFD = 3
)

// In a container the runtime's first argument is Name, and its second one of these.
const (
	// OnStdio serves the worker on standard input and output.
	OnStdio = "stdio"
	// OnPort serves the first connection to Port, on loopback, whose Boot has the
	// token whose SHA-256 is the third argument.
	OnPort = "port"
	// Relay joins its standard input and output to Port. Idle does nothing, in the container where Relay is run.
	Relay = "relay"
	Idle  = "idle"
	// Install lays out the volumes of a Pod: Tools in the third argument, and the areas in the fourth.
	Install = "install"
)

// Port is where OnPort listens.
const Port = 61022

// Areas maps each area of a container to its name in a volume.
var Areas = map[string]string{
	wire.Workspace: "workspace", wire.Home: "home", wire.Tmp: "tmp", wire.Artifacts: "artifacts", wire.Control: "control", wire.State: "state",
}

// Boot is the first frame that the runtime reads. It answers with Booted, and
// the WebSocket handshake follows.
type Boot struct {
	Token string
	Plan  jail.Plan
	// Zero means no limit. The watchdog enforces those that no cgroup does.
	Memory, Disk int64
	Processes    int

	// Entrypoint runs in the background. It starts with the first command, and again with the first after a KillAll.
	Entrypoint []string
	// Env holds the variables of the image in Plan, if there is one.
	Env []string

	// The rest is for a container.

	// Sealed demands that the container cannot connect to its cluster's API server.
	Sealed bool
	// Patience, if set, is how long the worker may be silent before the runtime exits.
	Patience time.Duration
	Dropped  Dropped
}

// Dropped names the limits that a container's engine does not hold, whatever its cgroups seem to say.
// The limit on processes is the watchdog's in every container.
type Dropped struct {
	Memory bool
	CPU    float64 // The limit, in cores.
}

// Booted says whether the box is ready.
type Booted struct {
	Error string
	Step  string // as in jail.StepError, if it is one
	// Unsupervised says that the runtime has no seccomp listener, and so does not see calls to rename and fallocate.
	Unsupervised bool
}
