package guest

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// measure returns how much the box has written. atRest says that a command has just ended.
type measure func(atRest bool) (int64, error)

// diskMeter tracks how much the box has written. Walking its files is exact but
// slow, so between walks it assumes that all growth of the host's file system
// is the box's, and walks early only when that would be too much.
type diskMeter struct {
	state   *os.File // on the file system
	measure measure
	limit   int64
	wake    chan struct{}

	mu       sync.Mutex
	used     int64 // at the last walk
	growth   int64 // of the file system since then
	free     int64 // on the file system at the last look
	walked   time.Time
	walkCost time.Duration
	stopped  int64 // the use at which processes were last killed
}

const (
	// Others' deletions hide growth, so a busy box is also walked now and then:
	// at this interval, or so as to take a twentieth of the time.
	minWalkInterval = 250 * time.Millisecond
	walkDuty        = 20
	cheapWalk       = 5 * time.Millisecond
	// slack lets a box that is over its limit still run the command that cleans up.
	slack = 1 << 20
)

func newDiskMeter(state *os.File, measure measure, limit int64) *diskMeter {
	return &diskMeter{state: state, measure: measure, limit: limit, wake: make(chan struct{}, 1)}
}

// overrun reports whether the box's processes should be stopped.
func (d *diskMeter) overrun() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	allowed := max(d.limit, d.stopped+slack)
	if d.estimate() > allowed || time.Since(d.walked) > max(minWalkInterval, walkDuty*d.walkCost) {
		d.walk(false)
	}
	if d.used <= allowed {
		return false
	}
	d.stopped = d.used
	return true
}

// full reports whether the box is over its limit.
func (d *diskMeter) full() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.walkCost < cheapWalk || d.estimate() > d.limit/2 {
		d.walk(true)
	}
	if d.used <= d.limit {
		return false
	}
	if d.stopped > 0 {
		d.stopped = d.used // It wrote on between the walk and its death.
	}
	return true
}

// fits reports whether size more bytes stay within the limit.
func (d *diskMeter) fits(size int64) bool {
	if size < slack {
		return true // Not worth waiting for a walk.
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if size > d.limit-d.estimate() {
		d.walk(false)
	}
	return size <= d.limit-d.used
}

// surveyed notes that another walk has just found nothing written, and what that cost.
func (d *diskMeter) surveyed(cost time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.estimate()
	d.growth, d.walked, d.walkCost = 0, time.Now(), d.walkCost+cost
}

func (d *diskMeter) estimate() int64 {
	var st unix.Statfs_t
	if unix.Fstatfs(int(d.state.Fd()), &st) == nil {
		free := int64(st.Bfree) * int64(st.Bsize) //nolint:unconvert // Its type depends on the processor.
		d.growth += max(0, d.free-free)
		d.free = free
	}
	return d.used + d.growth
}

func (d *diskMeter) walk(atRest bool) {
	d.estimate()
	d.growth = 0
	start := time.Now()
	size, err := d.measure(atRest)
	if err != nil {
		// A tree too deep to measure must not be a way around the limit.
		size = max(d.limit, d.stopped+slack) + 1
	}
	unlinked, _ := unlinkedFiles(listProcesses())
	d.used = size + unlinked
	d.walked, d.walkCost = time.Now(), time.Since(start)
	if d.used <= d.limit {
		d.stopped = 0
	}
}
