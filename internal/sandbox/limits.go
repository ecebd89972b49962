package sandbox

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Limits bounds all of a box's processes together. Zero means no limit.
type Limits struct {
	CPU       float64 // cores
	Memory    int64   // bytes, /dev/shm included
	Disk      int64   // bytes written to all roots, beyond the snapshot
	Processes int     // processes and threads
}

// The values of LimitError.Limit.
const (
	LimitMemory    = wire.LimitMemory
	LimitDisk      = wire.LimitDisk
	LimitProcesses = wire.LimitProcesses
)

// LimitError reports that the box hit a limit while a command ran. The box is
// still usable.
type LimitError struct {
	Limit string
	Value int64 // the limit: bytes, or a number of processes
}

func (e *LimitError) Error() string {
	if e.Limit == LimitProcesses {
		return fmt.Sprintf("hit the limit of %d processes and threads", e.Value)
	}
	return fmt.Sprintf("hit the %s limit of %s", e.Limit, humanize.IBytes(uint64(e.Value)))
}

// exceeded returns the error for the limit that the runtime named, if any.
func (l Limits) exceeded(name string) error {
	switch name {
	case LimitMemory:
		return &LimitError{Limit: name, Value: l.Memory}
	case LimitDisk:
		return &LimitError{Limit: name, Value: l.Disk}
	case LimitProcesses:
		return &LimitError{Limit: name, Value: int64(l.Processes)}
	}
	return nil
}
