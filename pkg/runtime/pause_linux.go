package runtime

import (
	"errors"
	"io"
	goruntime "runtime"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/pkg/runtime/wire"
)

const (
	// haltTimeout bounds the wait for threads to stop. One that waits in vfork for a stopped child never does.
	haltTimeout = 500 * time.Millisecond
	haltPoll    = 200 * time.Microsecond
)

// pause stops these owners' processes, and lets no command start, until the call's input ends.
//
// It stops them as a debugger does. Unlike SIGSTOP, neither they nor their parents are told of that. So
// a process that has a debugger already, or forbids one, goes on running.
func (s *server) pause(owners []string, in io.Reader, out *wire.Writer) error {
	s.starting.Lock()
	defer s.starting.Unlock()
	done := make(chan error)
	go func() {
		goruntime.LockOSThread() // Only the thread that attached can detach.
		defer goruntime.UnlockOSThread()
		held := s.seize(owners)
		err := out.Frame(wire.TypeStarted, nil)
		if err == nil {
			_, err = io.Copy(io.Discard, in)
		}
		held = release(held)
		done <- err
		for ; len(held) > 0; held = release(held) {
			time.Sleep(10 * haltPoll)
		}
	}()
	return <-done
}

// seize returns the threads that it has told to stop. It goes on until it finds no new one.
func (s *server) seize(owners []string) (held []int) {
	tried := map[int]bool{}
	for {
		var fresh []int
		for pid, t := range s.activity.ownedBy(owners) {
			for _, name := range readNames("/proc/" + strconv.Itoa(pid) + "/task") {
				thread, _ := strconv.Atoi(name)
				if !t.halted && !tried[thread] && unix.PtraceSeize(thread) == nil {
					_ = unix.PtraceInterrupt(thread) // It may have just ended.
					fresh = append(fresh, thread)
				}
				tried[thread] = true
			}
		}
		if len(fresh) == 0 {
			return held
		}
		held = append(held, fresh...)
		awaitHalt(fresh)
	}
}

func awaitHalt(threads []int) {
	deadline := time.Now().Add(haltTimeout)
	for _, thread := range threads {
		for !isHalted(thread) && time.Now().Before(deadline) {
			time.Sleep(haltPoll)
		}
	}
}

// release lets threads go on. It returns those that have yet to stop, which can be let go only then.
func release(threads []int) (left []int) {
	for _, thread := range threads {
		signal, err := interceptedSignal(thread)
		if err == nil {
			err = ptrace(unix.PTRACE_DETACH, thread, uintptr(signal))
		}
		if errors.Is(err, unix.ESRCH) && isOurs(thread) {
			left = append(left, thread)
		}
	}
	return left
}

// interceptedSignal returns the signal that a thread was about to get when it stopped, or zero. It would be lost otherwise.
func interceptedSignal(thread int) (int32, error) {
	var info unix.Siginfo
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(thread), 0, uintptr(unsafe.Pointer(&info)), 0, 0); errno != 0 {
		return 0, errno
	}
	if info.Code>>8 == unix.PTRACE_EVENT_STOP {
		return 0, nil
	}
	return info.Signo, nil
}

// ptrace is for a request whose data is a number. The library's detach takes no signal.
func ptrace(request, thread int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func isHalted(thread int) bool {
	state := stateIn(threadStatus(thread))
	return state == 0 || isHalt(state)
}

// isOurs reports whether a thread is alive, and attached to the calling one.
func isOurs(thread int) bool {
	status := threadStatus(thread)
	return stateIn(status) != 'Z' && field(status, "TracerPid:") == int64(unix.Gettid())
}
