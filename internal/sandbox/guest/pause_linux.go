package guest

import (
	"errors"
	"io"
	"os"
	goruntime "runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

const (
	// haltTimeout bounds the wait for threads to stop. One does so only when its call to the disk has returned.
	haltTimeout = 30 * time.Second
	haltPoll    = 200 * time.Microsecond
)

// pause stops these owners' processes, and lets no command start, until the call's input ends.
//
// It stops them as a debugger does. Unlike SIGSTOP, neither they nor their parents are told of that. So
// a process that has a debugger already, or forbids one, goes on running.
func (s *server) pause(owners []string, in io.Reader, out *wire.Writer) error {
	s.starting.Lock()
	defer s.starting.Unlock()
	// A thread that the last pause has yet to let go would pass for stopped, and then go on.
	if s.released != nil {
		select {
		case <-s.released:
		case <-time.After(haltTimeout):
		}
	}
	done, released := make(chan error), make(chan struct{})
	s.released = released
	go func() {
		defer close(released)
		goruntime.LockOSThread() // Only the thread that attached can detach.
		defer goruntime.UnlockOSThread()
		held := s.stopThreads(owners)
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

// stopThreads returns the threads that it has told to stop, once all of them have and there is no other.
func (s *server) stopThreads(owners []string) (held []int) {
	tried, tasks := map[int]bool{}, map[int]*task{}
	for deadline := time.Now().Add(haltTimeout); time.Now().Before(deadline); time.Sleep(haltPoll) {
		// This comes before the look, since a thread that is still moving can start another.
		still := !slices.ContainsFunc(held, func(thread int) bool { return !isHalted(thread) && !awaitsChild(thread, tasks) })
		known := len(held)
		tasks = s.activity.ownedBy(owners)
		for pid, t := range tasks {
			for _, name := range readNames("/proc/" + strconv.Itoa(pid) + "/task") {
				thread, _ := strconv.Atoi(name)
				if !t.halted && !tried[thread] && unix.PtraceSeize(thread) == nil {
					_ = unix.PtraceInterrupt(thread) // It may have just ended.
					held = append(held, thread)
				}
				tried[thread] = true
			}
		}
		if still && len(held) == known {
			break
		}
	}
	return held
}

// awaitsChild reports whether a thread is in vfork. It cannot stop there, nor go on while its child is stopped.
func awaitsChild(thread int, tasks map[int]*task) bool {
	const vfork = 58                                                     // Only x86-64 has it as a call of its own.
	call, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/syscall") // It may have gone.
	number, _, _ := strings.Cut(string(call), " ")
	if n, _ := strconv.Atoi(number); n != vfork && n != unix.SYS_CLONE && n != unix.SYS_CLONE3 {
		return false
	}
	process := int(field(threadStatus(thread), "Tgid:"))
	for _, t := range tasks {
		if t.parent == process && t.halted {
			return true
		}
	}
	return false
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
