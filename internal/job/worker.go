// Package job is what the stages share: a task's scratch directory, log, secrets and provider. Package
// build gets a job its snapshot, and package boxes opens sandboxes on that.
//
// A service is a function of a Job. It fills in the job's Result as it goes, so whatever it saved
// before an error or a cancel is still reported.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/dircache"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/mirrors"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/change/redact"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Worker holds one process's means of doing tasks.
type Worker struct {
	Bus   *bus.Bus
	Blobs blob.Store
	// Provider starts boxes on this machine, and Containers those of the orders that have an image.
	Provider   sandbox.Provider
	Containers Containers
	Snapshots  *snapshot.Cache
	Fetcher    source.Fetcher
	Guard      *egress.Guard
	Agents     agent.Catalog
	Kits       dircache.Cache // Of the agents that are brought into images.
	Dir        string         // This process's alone. Each task gets a directory in it.
	Capacity   bus.Capacity
	Witness    Witness // May be nil.
	// Fallback, if set, says why the worker's own provider is not the one that its user would expect, or "".
	Fallback func(context.Context) string
	// NoDevcontainers leaves repositories' devcontainer.json unread.
	NoDevcontainers bool

	// These are loaded when a task first needs them.
	Authority  func() (*egress.Authority, error)
	Registries func() (mirrors.Settings, error)

	dismissed sync.WaitGroup
}

// Job is one task being done.
type Job struct {
	run.Task
	*Worker
	Result run.Result
	// Provider starts this job's boxes, and Placed is the order's sandbox with the worker's defaults.
	Provider sandbox.Provider
	Placed   order.Sandbox
	// Agents is the worker's catalog, which looks for programs where this job's boxes have them.
	Agents agent.Catalog
	// Requester is who the scheduler takes the job for, when it asks for its project's credentials.
	Requester bus.Requester
	// Fetcher is the worker's, as this task's project may use it.
	Fetcher source.Fetcher
	// Scratch is removed when the job ends.
	Scratch string
	// Log takes the stage's output. It masks secrets, and is safe for concurrent use.
	Log *Log
	// Secrets are those whose values a box of this job may hold.
	Secrets *redact.Set

	secrets   map[string][]byte
	downloads map[string]*io.SectionReader

	mu       sync.Mutex
	cleanups []func() error
}

// Serve does a stage's tasks in g.
func (w *Worker) Serve(g *bus.Group, stage run.Stage, do func(context.Context, *Job) error) {
	capacity := w.Capacity
	if stage == run.Collect { // It starts no sandbox.
		capacity.Room = nil
	}
	bus.Work(g, stage, capacity, func(ctx context.Context, task run.Task) (run.Result, error) { return w.Do(ctx, task, do) })
}

// Do does one of a run's tasks.
func (w *Worker) Do(ctx context.Context, task run.Task, do func(context.Context, *Job) error) (run.Result, error) {
	return w.do(ctx, task, bus.Requester{Claim: task.Claim, Project: task.Project}, do)
}

// DoForWorkspace does a job that is no stage of a run. The task names a persistent workspace in place of a run,
// and its order has only an environment. Its log is neither published nor kept.
func (w *Worker) DoForWorkspace(ctx context.Context, task run.Task, do func(context.Context, *Job) error) (run.Result, error) {
	who := bus.Requester{Claim: task.Claim, Project: task.Project, Workspace: true}
	if task.Untrusted {
		who.Stranger = task.Order.WorkspaceSource.String()
	}
	return w.do(ctx, task, who, do)
}

// do does one job, and cleans up after it.
func (w *Worker) do(ctx context.Context, task run.Task, who bus.Requester, do func(context.Context, *Job) error) (run.Result, error) {
	j := &Job{
		Task: task, Worker: w, Requester: who, Agents: w.Agents, Fetcher: w.Fetcher,
		Scratch: filepath.Join(w.Dir, task.String()), downloads: map[string]*io.SectionReader{},
	}
	if !j.Fetcher.Personal {
		j.Fetcher.CacheDir = w.SourceCache(task.Project)
	}
	j.Fetcher.Credential, j.Fetcher.Since = j.gitCredential, time.Now()
	err := j.begin(ctx)
	if err == nil {
		err = j.recoverFrom(ctx, do)
	}
	if fault, ok := errors.AsType[*run.Fault](err); ok {
		fault.Message = j.Secrets.Mask(fault.Message)
	} else if err != nil && j.Secrets.Mask(err.Error()) != err.Error() { // It is shown as the cause of a retry.
		err = errors.New(j.Secrets.Mask(err.Error()))
	}
	err = errors.Join(err, j.cleanUp())
	return j.Result, err
}

// recoverFrom makes a panic the end of this task alone, and not of every other in the process.
func (j *Job) recoverFrom(ctx context.Context, do func(context.Context, *Job) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.ErrorContext(ctx, "task panicked", "run", j.Run, "stage", j.Stage, "stack", string(debug.Stack()))
			err = run.Abort(run.ReasonInternal, "the %s task met a bug in Drydock: %v", cmp.Or(j.Stage, "workspace's"), cause)
		}
	}()
	return do(ctx, j)
}

// SourceCache is where a server keeps what it fetched for a project. What one project's credentials
// fetched is not another's to read.
func (w *Worker) SourceCache(project string) string {
	return filepath.Join(w.Fetcher.CacheDir, "project-"+project)
}

// Defer has f run when the job ends, after what was deferred later.
func (j *Job) Defer(f func() error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cleanups = append(j.cleanups, f)
}

func (j *Job) begin(ctx context.Context) error {
	j.Defer(func() error { return tree.Remove(j.Scratch) })
	if j.Stop != nil { // The last try's worker died. If it was on this machine, its files are here.
		last := j.Ticket
		last.Try--
		if err := os.Rename(filepath.Join(j.Dir, last.String()), j.Scratch); tree.IgnoreMissing(err) != nil {
			return err
		}
	}
	if err := os.MkdirAll(j.Scratch, 0o700); err != nil {
		return err
	}
	saving, cancel := Saving(ctx)
	defer cancel()
	if err := j.underlayTemplate(); err != nil {
		return err
	}
	j.AdoptLimits(j.Prepared.Limits)
	if err := j.place(saving); err != nil {
		return err
	}
	if err := j.loadSecrets(saving); err != nil {
		return err
	}
	if err := j.openLog(ctx); err != nil {
		return err
	}
	if j.RetryCause != "" && j.Stop == nil {
		j.Log.Printf("starting again, as try %d: %s", j.Try, j.RetryCause)
	}
	return nil
}

// Temp returns an empty file that lasts as long as the job.
func (j *Job) Temp() (*os.File, error) {
	f, err := os.CreateTemp(j.Scratch, "file-")
	if err != nil {
		return nil, fmt.Errorf("make a scratch file: %w", err)
	}
	j.Defer(func() error {
		_ = f.Close() // Its user may have closed it; and it is about to be removed.
		return nil
	})
	return f, nil
}

// Witness is shown a box once a bootstrap or an agent has finished in it. Only a command's own node has one.
type Witness func(ctx context.Context, j *Job, box *sandbox.Box, snap *snapshot.Snapshot) error
