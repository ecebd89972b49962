package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/run"
)

const watchEvery = 500 * time.Millisecond

// doings holds the last line of each run that is being followed.
type doings struct {
	mu    sync.Mutex
	byRun map[string]*stage
}

// begin reports whether the run is new to it.
func (d *doings) begin(id string) (isNew bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byRun[id] != nil {
		return false
	}
	d.byRun[id] = &stage{}
	return true
}

func (d *doings) forget(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byRun, id)
}

func (d *doings) see(id string, o run.Output) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, text := d.byRun[id], o.Text
	o.Text = ""
	if o.Stage == run.Baseline { // It runs beside the agent, whose words say more.
		return
	}
	if s.source != o {
		*s = stage{source: o}
	}
	s.add(text)
}

// of says what a run is doing, or "".
func (d *doings) of(r run.Run) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.byRun[r.ID]
	if s == nil || s.source.Stage == "" || r.Status.Final() {
		return ""
	}
	return strings.Join(append([]string{title(s.source)}, s.last(1)...), ": ")
}

// watchRuns redraws the list on a terminal. Elsewhere it prints a line for a run each time that has changed.
func (a *app) watchRuns(ctx context.Context, query client.Query, limit int) error {
	var followers sync.WaitGroup
	defer followers.Wait()
	following, stop := context.WithCancel(ctx)
	defer stop()
	doing, screen, printed := &doings{byRun: map[string]*stage{}}, &screen{to: a.out}, map[string]string{}
	for {
		runs, err := a.listRuns(ctx, query, limit)
		if err != nil {
			return err
		}
		for _, r := range runs {
			if r.Status != run.Queued && !r.Status.Final() && doing.begin(r.ID) {
				followers.Go(func() { a.followDoing(following, doing, r.ID) })
			}
		}
		if a.out.terminal {
			screen.draw(nil, watchRows(runs, doing, time.Now()))
		} else if printed, err = a.printChanged(runs, doing, printed); err != nil {
			return err
		}
		if !sleep.For(ctx, watchEvery) {
			return nil
		}
	}
}

func (a *app) followDoing(ctx context.Context, doing *doings, id string) {
	defer doing.forget(id) // After an error, the next round follows it again.
	_ = a.client.Tail(ctx, id, 20, func(o run.Output) error {
		doing.see(id, o)
		return nil
	})
}

// watchRows puts the runs that are under way first, so that a short terminal shows them.
func watchRows(runs []run.Run, doing *doings, now time.Time) []row {
	const layout = "%-30s  %-13s  %7s  %s"
	active, ended := []row{{bold, fmt.Sprintf(layout, "RUN", "STATUS", "TIME", "TASK")}}, []row{}
	for _, r := range runs {
		if r.Status.Final() {
			ended = append(ended, row{statusStyle(r.Status), fmt.Sprintf(layout, r.ID, r.Status, milliseconds(r.WorkedMs()), r.Title)})
			continue
		}
		active = append(active, row{cyan, fmt.Sprintf(layout, r.ID, r.Status, now.Sub(r.CreatedAt).Truncate(time.Second), r.Title)})
		if text := doing.of(r); text != "" {
			active = append(active, indented([]string{text})...)
		}
	}
	return append(active, ended...)
}

func (a *app) printChanged(runs []run.Run, doing *doings, before map[string]string) (map[string]string, error) {
	now := map[string]string{}
	for _, r := range runs {
		line := harmless(oneLine(strings.TrimSpace(fmt.Sprintf("%s  %s  %s  %s", r.ID, r.Status, r.Title, doing.of(r)))))
		if now[r.ID] = line; line == before[r.ID] {
			continue
		}
		if _, err := fmt.Fprintln(a.out, line); err != nil {
			return nil, err
		}
	}
	return now, nil
}
