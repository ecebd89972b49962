package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/pkg/run"
)

// keptLines is how many of their last lines the stages under way show between them.
const keptLines = 10

func (a *app) verboseFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&a.verbose, "verbose", "v", false, "on a terminal, print all of the output, and not only its last lines")
	return cmd
}

// lastLines keeps the end of a stage's output.
type lastLines struct {
	ended   []string
	partial string
}

func (l *lastLines) add(text string) {
	lines := strings.Split(l.partial+text, "\n")
	l.partial = lines[len(lines)-1]
	l.partial = l.partial[max(len(l.partial)-maxLine, 0):]
	for _, line := range lines[:len(lines)-1] {
		if line = lastDrawn(line); strings.TrimSpace(line) != "" {
			l.ended = append(l.ended[max(len(l.ended)-keptLines+1, 0):], line)
		}
	}
}

func (l *lastLines) last(count int) []string {
	lines := l.ended
	if partial := lastDrawn(l.partial); strings.TrimSpace(partial) != "" {
		lines = append(slices.Clip(lines), partial)
	}
	return lines[max(len(lines)-count, 0):]
}

// stage is one that is under way.
type stage struct {
	lastLines
	source run.Output // Its Text is empty.
	start  time.Time
}

// stageView shows a run on a terminal: a line for each stage that has ended, and the last lines of those under way.
type stageView struct {
	mu      sync.Mutex
	start   time.Time
	active  []*stage
	ended   []run.Output
	lasting []row  // Yet to be drawn.
	latest  *stage // The last one that a failure can come from.
}

func newStageView(now time.Time) *stageView { return &stageView{start: now} }

func (v *stageView) note(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.lasting = append(v.lasting, row{yellow, text})
}

func (v *stageView) see(o run.Output, now time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	text := o.Text
	o.Text = ""
	at := slices.IndexFunc(v.active, func(s *stage) bool { return s.source == o })
	if at < 0 && text != "" && slices.Contains(v.ended, o) { // Its last words came late.
		return
	}
	if at < 0 {
		v.end(now, func(earlier run.Output) bool { return isOverAt(earlier, o) })
		at, v.active = len(v.active), append(v.active, &stage{source: o, start: now})
	}
	v.active[at].add(text)
	if o.Stage != run.Collect && o.Stage != run.Baseline {
		v.latest = v.active[at]
	}
}

// isOverAt reports whether a stage has ended by the time that another starts.
func isOverAt(earlier, next run.Output) bool {
	switch {
	case next.Stage == run.Collect || earlier.Stage == run.Materialize:
		return true
	case next.Stage == run.Baseline || earlier.Stage == run.Baseline:
		return false
	}
	return earlier.Attempt == next.Attempt
}

// seeRun ends the stages that no other follows.
func (v *stageView) seeRun(r run.Run, now time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, measured := r.TimingsMs[string(run.Baseline)]
	v.end(now, func(source run.Output) bool {
		attemptEnded := source.Attempt > 0 && source.Attempt <= len(r.Attempts) && r.Attempts[source.Attempt-1].Status.Final()
		return r.Status.Final() || attemptEnded || source.Stage == run.Baseline && measured
	})
	if r.Status != run.Failed && r.Status != run.Error || v.latest == nil {
		return
	}
	if lines := v.latest.last(keptLines); len(lines) > 0 {
		v.lasting = append(v.lasting, row{bold, "── the end of: " + title(v.latest.source)})
		v.lasting = append(v.lasting, indented(lines)...)
	}
	v.latest = nil
}

func (v *stageView) end(now time.Time, isOver func(run.Output) bool) {
	v.active = slices.DeleteFunc(v.active, func(s *stage) bool {
		if !isOver(s.source) {
			return false
		}
		v.ended = append(v.ended, s.source)
		if s.source.Stage != run.Collect {
			v.lasting = append(v.lasting, row{dim, fmt.Sprintf("· %s, %s", title(s.source), milliseconds(now.Sub(s.start).Milliseconds()))})
		}
		return true
	})
}

func indented(lines []string) (rows []row) {
	for _, line := range lines {
		rows = append(rows, row{dim, "   " + line})
	}
	return rows
}

// frame returns the rows that are new and stay, and those that the next frame replaces.
func (v *stageView) frame(now time.Time) (lasting, passing []row) {
	v.mu.Lock()
	defer v.mu.Unlock()
	status := func(what string, since time.Time) row {
		return row{cyan, fmt.Sprintf("%s %s, %s", spinner(now), what, now.Sub(since).Truncate(time.Second))}
	}
	for _, s := range v.active {
		passing = append(passing, status(title(s.source), s.start))
		passing = append(passing, indented(s.last(keptLines/len(v.active)))...)
	}
	if len(passing) == 0 {
		passing = []row{status("queued", v.start)}
	}
	lasting, v.lasting = v.lasting, nil
	return lasting, passing
}

// followInPlace shows a run in a view until it ends.
func (a *app) followInPlace(ctx context.Context, view *stageView, id string) (run.Run, error) {
	screen := &screen{to: a.err}
	showing, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() {
		for sleep.For(showing, frameTime) {
			screen.draw(view.frame(time.Now()))
		}
	})
	helpers.Go(func() {
		for sleep.For(showing, time.Second) {
			if r, err := a.client.Run(showing, id); err == nil && !r.Status.Final() {
				view.seeRun(r, time.Now())
			}
		}
	})
	_ = a.client.Logs(ctx, id, true, func(o run.Output) error {
		view.see(o, time.Now())
		return nil
	})
	r, err := a.client.Wait(ctx, id)
	stop()
	helpers.Wait()
	view.seeRun(r, time.Now())
	lasting, _ := view.frame(time.Now())
	screen.draw(lasting, nil)
	return r, err
}
