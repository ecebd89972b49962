// Package runtime is the program that runs as PID 1 in every box.
//
// It is Drydock's own binary under another name. It reads a Boot frame from the
// connection that its provider gave it, enters the box (package jail), and then
// serves the protocol of package wire: it starts and reaps commands, moves
// files, lists what changed, tunnels connections out, and watches the limits
// that the kernel doesn't. When the connection closes it exits, and with it
// the kernel ends every process in the box.
package runtime

import "github.com/drydock/drydock/pkg/runtime/jail"

const (
	// Name is the argv[0] that makes Main act as the runtime.
	Name = "drydock-runtime"
	// ConnFD is the descriptor on which the runtime finds its connection.
	ConnFD = 3
)

// Boot is the first frame that the runtime reads. It answers with Booted, and
// the WebSocket handshake follows.
type Boot struct {
	Token string
	Plan  jail.Plan
	// Zero means no limit. The watchdog enforces those that no cgroup does.
	Memory, Disk int64
	Processes    int
}

// Booted says whether the box is ready.
type Booted struct {
	Error string
	Step  string // as in jail.StepError, if it is one
}
