package scheduler

import (
	"maps"
	"sync"
	"time"

	"github.com/drydock/drydock/pkg/run"
)

// heartbeats are those that have arrived and are not in the database. A disk that is busy with a large
// change can hold up every write for longer than a lease, and that is no reason to run an agent again.
type heartbeats struct {
	mu      sync.Mutex
	waiting map[run.Claim]time.Time
}

func (h *heartbeats) arrived(c run.Claim, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.waiting == nil {
		h.waiting = map[run.Claim]time.Time{}
	}
	h.waiting[c] = now
}

func (h *heartbeats) stored(c run.Claim) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.waiting, c)
}

// unstored returns, as events, a run's heartbeats of the last lease's time that have not renewed theirs.
func (h *heartbeats) unstored(runID string, now time.Time) (events []run.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.waiting, func(_ run.Claim, at time.Time) bool { return now.Sub(at) > run.Lease })
	for c := range h.waiting {
		if c.Run == runID {
			events = append(events, run.Claimed(c))
		}
	}
	return events
}
