package guest

import (
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// tick is how often the watchdog looks, while the box has processes.
const tick = 25 * time.Millisecond

// watchdog enforces the limits that no cgroup does, and tells which limit a
// command hit.
type watchdog struct {
	// The limits that are the watchdog's to enforce, or zero.
	memory    int64
	processes int
	disk      *diskMeter
	container bool

	memoryEvents, processEvents       *os.File
	memoryHits, processHits, diskHits atomic.Int64
	wake                              chan struct{}
}

// hits counts how often each limit has been hit.
type hits struct{ memory, processes, disk int64 }

func startWatchdog(boot *Boot, j *jail.Jail, measure measure) *watchdog {
	w := &watchdog{memoryEvents: j.MemoryEvents, processEvents: j.ProcessEvents, wake: make(chan struct{}, 1)}
	if j.MemoryEvents == nil {
		w.memory = boot.Memory
	}
	// A container's own limit on processes has to leave room for the runtime's threads.
	w.container = j.InContainer()
	if j.ProcessEvents == nil || w.container {
		w.processes = boot.Processes
	}
	if boot.Disk > 0 {
		w.disk = newDiskMeter(j.State, measure, boot.Disk)
		// Apart, so that a long walk of the disk doesn't leave memory unwatched.
		go w.checkWhileBusy(w.disk.wake, w.checkDisk)
	}
	if w.memory > 0 || w.processes > 0 {
		go w.checkWhileBusy(w.wake, w.checkProcesses)
	}
	return w
}

// checkWhileBusy calls check every tick while there are processes. An idle box costs nothing.
func (w *watchdog) checkWhileBusy(wake <-chan struct{}, check func()) {
	for range wake {
		for time.Sleep(tick); busy(); time.Sleep(tick) {
			check()
		}
	}
}

func (w *watchdog) countHits() hits {
	return hits{
		memory:    w.memoryHits.Load() + readCounter(w.memoryEvents, "oom_kill"),
		processes: w.processHits.Load() + readCounter(w.processEvents, "max"),
		disk:      w.diskHits.Load(),
	}
}

// started is told of each new command.
func (w *watchdog) started(pid int) {
	if w.container {
		// The runtime shares its commands' memory limit. And their user is also other
		// containers', whose processes RLIMIT_NPROC would count.
		_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0)
	} else {
		w.limitCommand(pid)
	}
	wakeUp(w.wake)
	if w.disk != nil {
		wakeUp(w.disk.wake)
	}
}

func (w *watchdog) limitCommand(pid int) {
	// Should the host itself run out of memory, commands go before the worker.
	_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("500"), 0)
	if w.processes > 0 {
		// Holds a fork bomb until the next tick. The runtime's threads count too.
		backstop := uint64(2*w.processes + 64)
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: backstop, Max: backstop}, nil)
	}
}

// wakeUp wakes whoever waits on c, now or next, and does not wait itself.
func wakeUp(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// limitHitSince names the limit that was hit since countHits returned before, if any.
func (w *watchdog) limitHitSince(before hits, exitCode int) string {
	if exitCode != 0 && w.processes > 0 { // It may have met the backstop, and given up, within one tick.
		w.killIfTooMany(listProcesses())
	}
	now := w.countHits()
	switch {
	case now.memory > before.memory:
		return wire.LimitMemory
	case now.disk > before.disk || w.disk != nil && w.disk.full():
		return wire.LimitDisk
	case now.processes > before.processes && exitCode != 0:
		return wire.LimitProcesses
	}
	return ""
}

func (w *watchdog) checkDisk() {
	if w.disk.overrun() {
		w.diskHits.Add(1)
		_ = unix.Kill(-1, unix.SIGKILL)
	}
}

// mayAllocate refuses an fallocate that would jump past the limit at once.
func (w *watchdog) mayAllocate(path string, size int64) bool {
	var st unix.Stat_t
	if w.disk == nil || unix.Stat(path, &st) != nil || inMemory(path) || w.disk.fits(size-st.Blocks*512) {
		return true
	}
	w.diskHits.Add(1)
	return false
}

func (w *watchdog) checkProcesses() {
	all := listProcesses()
	if w.processes > 0 && w.killIfTooMany(all) {
		return
	}
	if w.memory > 0 {
		if victim, over := overMemory(all, w.memory); over {
			w.memoryHits.Add(1)
			_ = unix.Kill(victim, unix.SIGKILL)
		}
	}
}

func (w *watchdog) killIfTooMany(all []process) bool {
	if countThreads(all) <= w.processes {
		return false
	}
	w.processHits.Add(1)
	_ = unix.Kill(-1, unix.SIGKILL)
	return true
}

// readCounter reads one line of a cgroup's event file, which may be nil.
func readCounter(f *os.File, name string) int64 {
	if f == nil {
		return 0
	}
	buf := make([]byte, 512)
	n, _ := f.ReadAt(buf, 0)
	return field(buf[:n], name+" ")
}
