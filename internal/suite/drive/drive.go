// Package drive carries out a suite's plan, as ordinary runs through a client.
//
// The output directory remembers an unfinished suite's id, and the server knows which of its executions
// have a verdict, so running it again resumes it. What needs this machine's disk, the shared directory and
// kept workspaces, goes through a Stage, which only a command that carries out its own runs has.
package drive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

// Driver carries out one plan, once.
type Driver struct {
	*suite.Plan
	Client *client.Client
	Stage  *Stage // Nil with a server.
	Fresh  bool   // Start again, even if the output directory holds an unfinished suite.
	// Upload hands over a source that is a path.
	Upload func(context.Context, order.Order) (order.Source, error)
	// Started is told the matrix before anything runs, and Changed each execution that starts or ends. They
	// are never called at once.
	Started func(score.Results)
	Changed func(score.Execution)

	out     *os.Root
	state   state
	shared  *sharedDir
	sources map[string]order.Source // By case.

	mu    sync.Mutex
	known map[score.Cell]score.Execution
}

// Run returns the results so far even with an error, if the suite got as far as starting.
func (d *Driver) Run(ctx context.Context) (results score.Results, err error) {
	if d.Mode == suite.Shared && d.Stage == nil {
		return results, input.Refuse("workspace.mode", "a shared workspace is a directory of this machine; unset DRYDOCK_URL, or write isolated")
	}
	release, err := d.openOutput()
	if err != nil {
		return results, err
	}
	defer release()
	shape, err := d.resume(ctx)
	if err != nil {
		return results, err
	}
	if d.Mode == suite.Shared {
		if d.shared, err = d.openShared(ctx); err != nil {
			return results, err
		}
		defer d.shared.lock.Close()
	}
	if err := d.send(ctx); err != nil {
		return results, err
	}
	if err := d.begin(); err != nil {
		return results, err
	}
	if err := d.Client.SaveSuite(ctx, shape); err != nil {
		return results, err
	}
	d.Started(score.Tally(shape, d.known))
	err = d.executeAll(ctx)
	results = score.Tally(shape, d.known)
	if err != nil || ctx.Err() != nil {
		d.reportInterruption(ctx, shape)
		return results, err
	}
	results.FinishedAt = time.Now().UTC()
	for _, s := range results.Standings {
		results.Passed += s.Passed
		results.Judged += s.Judged
	}
	d.state.Finished = true
	err = d.Client.SaveSuite(ctx, results.Suite)
	stateErr := d.saveState() // The suite has finished, whatever the server heard.
	return results, cmp.Or(err, stateErr)
}

// reportInterruption does not wait long for a server that may be the cause. That one finds out by itself, a little later.
func (d *Driver) reportInterruption(ctx context.Context, shape score.Suite) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	shape.Interrupted = true
	_ = d.Client.SaveSuite(ctx, shape)
}

// executeAll goes repeat by repeat, so that a suite that is cut short has tried every case alike.
func (d *Driver) executeAll(ctx context.Context) error {
	all, running := errgroup.WithContext(ctx)
	all.SetLimit(d.Parallel)
	if d.shared != nil {
		all.SetLimit(1)
	}
	for repeat := 1; repeat <= d.Repeat; repeat++ {
		for _, c := range d.Cases {
			for _, runner := range d.RunnerIDs() {
				all.Go(func() error {
					if err := d.execute(running, c, score.Cell{Case: c.ID, Runner: runner, Repeat: repeat}); err != nil && running.Err() == nil {
						return fmt.Errorf("%s by %s: %w", c.ID, runner, err)
					}
					return nil
				})
			}
		}
	}
	return all.Wait()
}

func (d *Driver) note(e score.Execution) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.known[e.Cell] = e
	d.Changed(e)
}

func (d *Driver) execute(ctx context.Context, c suite.Case, cell score.Cell) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	o := d.Order(c, cell.Runner)
	o.WorkspaceSource = d.sources[c.ID]
	asked := digest.Of(o)[:16]
	d.mu.Lock()
	e := d.known[cell]
	d.mu.Unlock()
	if e.RunID != "" && !e.Status.Final() { // A server went on with it.
		r, err := d.await(ctx, e.RunID)
		e = score.Of(r)
		if err != nil {
			return err
		}
	}
	// What an agent wrote is lost with a command that is killed before the shared directory has it.
	if e.Settled() && e.Digest == asked && (d.shared == nil || d.downloaded(e)) {
		return d.reuseResult(ctx, e)
	}
	for try, strikes := 1, 0; ; try++ {
		o.IdempotencyKey = fmt.Sprintf("%s/%.16s/%d", d.state.ID, digest.Of(cell), e.Tries+1)
		labels := map[string]string{
			score.SuiteLabel: d.state.ID, score.CaseLabel: cell.Case, score.RunnerLabel: cell.Runner, score.RepeatLabel: strconv.Itoa(cell.Repeat),
			score.TryLabel: strconv.Itoa(e.Tries + 1), score.DigestLabel: asked,
		}
		if strikes > 0 {
			labels[score.StrikesLabel] = strconv.Itoa(strikes)
		}
		r, err := d.try(ctx, o, labels)
		if err != nil {
			return err
		}
		if score.BrokeAfterStart(r) {
			strikes++
		}
		e = score.Of(r)
		last := e.Status != run.Error || e.Reason == run.ReasonNoChecks || try == score.Tries || ctx.Err() != nil
		if err := d.conclude(context.WithoutCancel(ctx), o, r, last); err != nil || last {
			return err
		}
	}
}

// try carries out one run.
func (d *Driver) try(ctx context.Context, o order.Order, labels map[string]string) (r run.Run, err error) {
	own := o.Labels
	o.Labels = map[string]string{}
	maps.Copy(o.Labels, own)
	maps.Copy(o.Labels, labels)
	if d.shared != nil {
		err = d.shared.prepare(ctx, &o)
	} else if o.WorkspaceSource.NamesPath() { // A server forgets an upload within hours.
		o.WorkspaceSource, err = d.Upload(ctx, o)
	}
	if err != nil {
		return r, err
	}
	for {
		r, err = d.Client.Submit(context.WithoutCancel(ctx), o) // Once it may exist, it must be canceled.
		if !problem.Is(err, http.StatusTooManyRequests) {
			break
		}
		if !sleep.For(ctx, 5*time.Second) {
			return r, ctx.Err()
		}
	}
	if err != nil {
		return r, err
	}
	started := score.Of(r)
	started.Outcome = run.Outcome{Status: run.Executing}
	d.note(started)
	return d.await(ctx, r.ID)
}

// await returns a run once it has ended, and cancels it if ctx does first.
func (d *Driver) await(ctx context.Context, id string) (run.Run, error) {
	r, err := d.Client.Wait(ctx, id)
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
		if _, err = d.Client.Cancel(ctx, id); err == nil {
			r, err = d.Client.Wait(ctx, id)
		}
	}
	if err != nil {
		return r, err
	}
	return d.Client.Run(context.WithoutCancel(ctx), id)
}

// conclude takes from a run what belongs on this machine. Only an execution's last try counts.
func (d *Driver) conclude(ctx context.Context, o order.Order, r run.Run, last bool) (err error) {
	left := d.Stage.take(r.ID)
	defer func() { err = errors.Join(err, left.discard(d.shared != nil || o.Bootstrap != nil)) }()
	if !last {
		return nil
	}
	e := score.Of(r)
	if d.shared != nil && e.Settled() {
		err = d.shared.receive(ctx, left, &e)
	}
	if err == nil {
		e.Artifacts, err = d.download(ctx, r, e.Cell)
	}
	if err == nil && d.shared == nil {
		err = d.keep(ctx, left, r, &e)
	}
	d.note(e)
	return err
}
