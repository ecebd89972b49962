package runtime

import (
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/pkg/runtime/wire"
)

// haltTimeout bounds the wait for a process to stop. One that waits in vfork for a stopped child never does.
const haltTimeout = 500 * time.Millisecond

// pause stops these owners' processes, and lets no command start, until the call's input ends.
//
// A parent is stopped before its children and goes on after them, so that a shell never sees a job stop.
// What was stopped already stays so, and what a debugger controls is left alone.
func (s *server) pause(owners []string, in io.Reader, out *wire.Writer) error {
	s.starting.Lock()
	defer s.starting.Unlock()
	var stopped []int
	defer func() {
		for _, pid := range slices.Backward(stopped) {
			_ = unix.Kill(pid, unix.SIGCONT) // It may have been killed.
		}
	}()
	signalled := map[taskID]bool{}
	for {
		moving := s.activity.ownedBy(owners)
		maps.DeleteFunc(moving, func(_ int, t *task) bool { return t.halted || t.traced || signalled[t.id] })
		var eldest []int
		for pid, t := range moving {
			if moving[t.parent] == nil {
				_ = unix.Kill(pid, unix.SIGSTOP)
				signalled[t.id], eldest = true, append(eldest, pid)
			}
		}
		if len(eldest) == 0 {
			break
		}
		stopped = append(stopped, eldest...)
		awaitHalt(eldest)
	}
	if err := out.Frame(wire.TypeStarted, nil); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, in)
	return err
}

func awaitHalt(pids []int) {
	deadline := time.Now().Add(haltTimeout)
	for _, pid := range pids {
		for t := readTask(pid); t != nil && !t.halted && time.Now().Before(deadline); t = readTask(pid) {
			time.Sleep(200 * time.Microsecond)
		}
	}
}
