package guest

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sigaction mirrors the kernel's struct on amd64 and arm64.
type sigaction struct{ handler, flags, restorer, mask uint64 }

// The handlers that are no functions.
const (
	defaultAction = 0
	ignoreAction  = 1
)

func swapAction(signal uintptr, set, old *sigaction) {
	// It fails only for a wrong argument.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), 8, 0, 0)
}

// uncatchable lists the signals that Go leaves to C libraries, and so has no handler for.
var uncatchable = sync.OnceValue(func() (signals []uintptr) {
	for _, signal := range []uintptr{32, 33, 34} {
		var now sigaction
		swapAction(signal, nil, &now)
		if now.handler == defaultAction {
			signals = append(signals, signal)
		}
	}
	return signals
})

// setUncatchable says what those signals do. PID 1's shield is not enough: on Linux 6.1, one that arrives
// while the first thread is handling another signal kills the process.
func setUncatchable(action uint64) {
	for _, signal := range uncatchable() {
		swapAction(signal, &sigaction{handler: action}, nil)
	}
}
