package bus

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/drydock/drydock/pkg/run"
)

// Room is the CPU and memory that one process has for its tasks' sandboxes. A task takes what its limits
// allow it. One that is larger than the whole room takes all of it, so that it runs alone and not never.
// A nil Room holds anything.
type Room struct {
	Total run.Size // A zero field holds any amount.

	mu        sync.Mutex
	tasks     int
	milliCPU  int64
	memory    int64
	hasLeaver chan struct{}
}

// take reserves room for a task, and returns the function that gives it back, or nil if it does not fit.
func (r *Room) take(s run.Size) (release func()) {
	if r == nil {
		return func() {}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.fits(s) {
		return nil
	}
	r.add(1, s)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.add(-1, s)
		if r.hasLeaver != nil {
			close(r.hasLeaver)
			r.hasLeaver = nil
		}
	}
}

func (r *Room) add(sign int, s run.Size) {
	r.tasks, r.milliCPU, r.memory = r.tasks+sign, r.milliCPU+int64(sign)*milli(s.CPU), r.memory+int64(sign)*s.Memory
}

func (r *Room) fits(s run.Size) bool {
	return r.tasks == 0 || (r.Total.CPU == 0 || r.milliCPU+milli(s.CPU) <= milli(r.Total.CPU)) && (r.Total.Memory == 0 || r.memory+s.Memory <= r.Total.Memory)
}

// milli keeps sums exact: ten tenths of a core are one core.
func milli(cores float64) int64 { return int64(math.Round(cores * 1000)) }

// await returns when a task of this size would fit, when one has left, or after a while, since the next may be smaller.
func (r *Room) await(ctx context.Context, s run.Size) {
	if r == nil {
		return
	}
	r.mu.Lock()
	if r.hasLeaver == nil {
		r.hasLeaver = make(chan struct{})
	}
	fits, left := r.fits(s), r.hasLeaver
	r.mu.Unlock()
	if !fits {
		select {
		case <-left:
		case <-ctx.Done():
		case <-time.After(3 * time.Second):
		}
	}
}

// Describe fills in what a Presence says of room.
func (r *Room) Describe(p Presence) Presence {
	r.mu.Lock()
	defer r.mu.Unlock()
	p.Tasks, p.CPU, p.Memory, p.UsedCPU, p.UsedMemory = r.tasks, r.Total.CPU, r.Total.Memory, float64(r.milliCPU)/1000, r.memory
	return p
}
