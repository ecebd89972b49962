package job

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/time/rate"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/run"
)

// Live output is for people, so it is thinned to what a person could scroll through. The log has it all.
const (
	liveRate  = 128 << 10 // Bytes a second.
	liveBurst = 1 << 20
	liveChunk = 32 << 10
	livePause = 25 * time.Millisecond
)

// live publishes a stage's output without ever making the stage wait.
type live struct {
	mu      sync.Mutex
	waiting []byte
	skipped uint64
	budget  *rate.Limiter

	wake, closing, done chan struct{}
}

func goLive(ctx context.Context, b *bus.Bus, runID string, label run.Output) *live {
	l := &live{budget: rate.NewLimiter(liveRate, liveBurst), wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{})}
	publish := func(text []byte) bool {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		label.Text = string(text)
		return b.PublishOutput(ctx, runID, label) == nil
	}
	go func() {
		defer close(l.done)
		publish(nil)
		for last := false; !last; {
			select {
			case <-l.wake:
			case <-l.closing:
				last = true
			}
			for text := l.take(last); len(text) > 0 && publish(text); text = l.take(last) {
				continue
			}
			select { // Let a chatty command fill a message.
			case <-time.After(livePause):
			case <-l.closing:
			}
		}
	}()
	return l
}

func (l *live) add(p []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) > liveBurst || l.skipped > 0 && l.budget.Tokens() < liveRate || !l.budget.AllowN(time.Now(), len(p)) {
		l.skipped += uint64(len(p))
		return
	}
	l.noteSkipped()
	l.waiting = append(l.waiting, p...)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *live) noteSkipped() {
	if l.skipped > 0 {
		l.waiting, l.skipped = fmt.Appendf(l.waiting, "\n[%s not shown live]\n", humanize.IBytes(l.skipped)), 0
	}
}

// take returns the next piece. Until the last, it ends on a whole character.
func (l *live) take(last bool) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last {
		l.noteSkipped()
	}
	n := min(len(l.waiting), liveChunk)
	if !last || n < len(l.waiting) {
		n = run.WholeRunes(l.waiting[:n])
	}
	text := l.waiting[:n:n]
	l.waiting = l.waiting[n:]
	return text
}

func (l *live) close() {
	close(l.closing)
	<-l.done
}
