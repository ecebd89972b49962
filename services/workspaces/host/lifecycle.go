package host

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
	"github.com/drydock/drydock/services/workspaces/history"
)

// pinFile names the workspace's snapshot. It is written before the pin, so no crash leaves a pin unknown.
const pinFile = "snapshot"

// build makes a workspace's directory and has fill finish its definition. After an error nothing is left.
// While it works, the workspace's subject has a listener, by which others know that it is not abandoned.
// A workspace that roams leaves with the box's files that fill has put in c.
func (h *Host) build(ctx context.Context, dir string, d *hosting.Definition, c *checkpoint.Checkpoint, fill func(pin func(key string) error) error) (err error) {
	listener, err := h.worker.Bus.Listen(hosting.Subject(d.ID))
	if err != nil {
		return err
	}
	defer listener.Close()
	h.group.Go(func(context.Context) { _ = h.server.Serve(listener) })
	held, err := dirlock.Create(ctx, dir)
	if err != nil {
		return err
	}
	defer held.Close()
	err = fill(func(key string) error {
		if err := writeJSON(filepath.Join(dir, pinFile), key); err != nil {
			return err
		}
		return h.worker.Snapshots.Pin(key, d.ID)
	})
	if err == nil {
		err = h.finish(ctx, held, d, c)
	}
	if err != nil {
		return errors.Join(err, h.erase(context.WithoutCancel(ctx), dir, *d))
	}
	return nil
}

// finish makes the directory that is held a workspace that can be woken, and that lasts.
func (h *Host) finish(ctx context.Context, held *os.File, d *hosting.Definition, c *checkpoint.Checkpoint) error {
	dir := held.Name()
	if err := h.worker.Provider.Adopt(filepath.Join(dir, historyDir)); err != nil {
		return err
	}
	if err := h.claimVolume(dir, *d); err != nil {
		return err
	}
	d.Change = run.Change{}
	if err := writeJSON(filepath.Join(dir, definitionFile), d); err != nil {
		return err
	}
	if h.roams() {
		return h.moveToBlobStore(ctx, dir, d, *c)
	}
	return atomicfile.SyncDisk(held)
}

// erase removes a workspace. d stands in for a definition that is not there, or cannot be read.
func (h *Host) erase(ctx context.Context, dir string, d hosting.Definition) error {
	_ = readJSON(filepath.Join(dir, definitionFile), &d)
	var key string
	if err := readJSON(filepath.Join(dir, pinFile), &key); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	volume := filepath.Base(dir)
	if copied, err := h.isCopy(dir, d); err != nil {
		return err
	} else if copied {
		volume = ""
	}
	// The definition says where the box is, so it stays if that is out of reach. Then it goes first, so
	// that what a crash leaves cannot be woken.
	if err := h.worker.ReapNamed(ctx, d.Order.Sandbox, filepath.Join(dir, boxDir), volume); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(dir, definitionFile)); err != nil {
		return err
	}
	if key != "" {
		if err := h.worker.Snapshots.Unpin(key, filepath.Base(dir)); err != nil {
			return err
		}
	}
	return tree.Remove(dir)
}

func (h *Host) create(ctx context.Context, c call) (any, error) {
	var d hosting.Definition
	if err := json.NewDecoder(c.Body).Decode(&d); err != nil {
		return nil, err
	}
	// A snapshot never holds a secret, so commands that may need one run in the workspace itself.
	var own []order.Command
	if d.Order.PutsSecretsInside() && d.Prepared.Snapshot == "" {
		own, d.Order.Overrides.InitCommands = d.Order.Overrides.InitCommands, nil
	}
	files := h.copier(checkpoint.New(""))
	err := h.build(ctx, c.dir, &d, &files.Checkpoint, func(pin func(string) error) error {
		ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(d.Order.Limits.Duration), run.TimedOut(d.Order.Limits.Duration))
		defer cancel()
		_, err := h.worker.DoForWorkspace(ctx, taskOf(d), func(ctx context.Context, j *job.Job) error {
			box, err := h.fillNew(ctx, j, c.dir, &d, own, pin)
			if err != nil || box == nil || !h.roams() {
				return err
			}
			return saveBox(ctx, &files, contents(box, d))
		})
		return err
	})
	return d.Prepared.BaseCommit, err
}

// fillNew returns the box, if it needed one.
func (h *Host) fillNew(ctx context.Context, j *job.Job, dir string, d *hosting.Definition, commands []order.Command, pin func(string) error) (box *boxes.Box, err error) {
	snap, prepared, err := (&build.Builder{Job: j}).Prepare(ctx)
	if err != nil {
		return nil, err
	}
	d.Prepared = prepared
	d.Order.Sandbox = j.Placed
	for field, name := range map[string]string{"statePath": d.StatePath, "tmpPath": d.TmpPath} {
		if _, err := os.Lstat(filepath.Join(snap.Workspace(), name)); err == nil {
			return nil, input.Refuse(field, "the source has its own %s; use a template with another %s", name, field)
		}
	}
	d.Prepared.Snapshot = snap.Key
	if err := pin(snap.Key); err != nil {
		return nil, err
	}
	turn := history.Turn{Workspace: d.ID, Session: workspace.Direct, Agent: "drydock", Operation: "create", Summary: "from " + d.Order.WorkspaceSource.String()}
	if d.FirstTree, err = history.Create(ctx, filepath.Join(dir, historyDir), snap, turn); err != nil {
		return nil, err
	}
	if len(commands) == 0 && d.Change.Count == 0 {
		return nil, nil
	}
	turn.Operation = "init"
	if err := noteTurn(dir, turn); err != nil {
		return nil, err
	}
	if box, err = h.openBox(ctx, j, snap, dir, *d); err != nil {
		return nil, err
	}
	if err := box.Continue(ctx); err != nil {
		return nil, err
	}
	err = box.SetUp(ctx, commands)
	if failed, ok := errors.AsType[*boxes.SetupError](err); ok {
		return nil, run.Abort(run.ReasonSetup, "%v", failed)
	}
	if err != nil {
		return nil, err
	}
	return box, box.WithdrawSecrets(ctx)
}

// wake answers at once, while the box starts. But one that roams is woken before every call, which should
// hear why that failed.
func (h *Host) wake(ctx context.Context, c call) (any, error) {
	use := h.use
	if h.roams() {
		use = h.enter
	}
	s, err := use(ctx, c.dir)
	if err == nil {
		s.leave()
	}
	return nil, err
}

func (h *Host) suspend(ctx context.Context, c call) (any, error) {
	s, err := h.close(ctx, c.dir, c.query("ifIdle") == "true")
	if s == nil || err != nil {
		return nil, err
	}
	return nil, s.errUnsaved()
}

// close ends the workspace that is open in a directory, if there is one, and returns it once it has closed.
func (h *Host) close(ctx context.Context, dir string, onlyIfIdle bool) (*space, error) {
	h.mu.Lock()
	s := h.open[dir]
	h.mu.Unlock()
	if s == nil {
		return nil, nil
	}
	if err := s.suspend(onlyIfIdle); err != nil {
		return nil, err
	}
	select {
	case <-s.closed:
		return s, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (h *Host) delete(ctx context.Context, c call) (any, error) {
	if _, err := h.close(ctx, c.dir, false); err != nil {
		return nil, err
	}
	// A creation that was just given up takes a moment to let go.
	waiting, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if h.isAway(c.dir) {
		return nil, h.forget(waiting, c.dir)
	}
	held, err := dirlock.Wait(waiting, c.dir, dirlock.Exclusive)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, problem.Conflict("the workspace is being created or opened; try again")
	case err != nil:
		return nil, err
	}
	defer held.Close()
	return nil, h.erase(ctx, c.dir, hosting.Definition{})
}

// fork copies the workspace to a directory beside its own.
func (s *space) fork(ctx context.Context, c call) (any, error) {
	var d hosting.Definition
	err := s.atRest(ctx, func() error {
		d = s.definition()
		d.ID = c.query("id")
		dir := filepath.Join(filepath.Dir(s.dir), d.ID)
		var files checkpoint.Checkpoint
		return s.host.build(ctx, dir, &d, &files, func(pin func(string) error) error {
			turn := history.Turn{Workspace: d.ID, Session: workspace.Direct, Agent: "drydock", Operation: "fork", Summary: "of " + s.ID}
			if err := pin(d.Prepared.Snapshot); err != nil {
				return err
			}
			if err := s.tracker.Fork(ctx, filepath.Join(dir, historyDir), turn); err != nil {
				return err
			}
			if s.host.roams() { // The two share the steps that hold the box's files.
				s.lease.mu.Lock()
				defer s.lease.mu.Unlock()
				files = s.lease.stored
				return nil
			}
			return s.box.Fork(ctx, filepath.Join(dir, boxDir), d.ID)
		})
	})
	return d.Latest().Prepared.BaseCommit, err
}

// change captures the workspace's change, as a run's is captured. The body has the globs to protect,
// besides those of the run that the workspace opens.
func (s *space) change(ctx context.Context, c call) (any, error) {
	var more []string
	if err := json.NewDecoder(c.Body).Decode(&more); err != nil {
		return nil, err
	}
	var d hosting.Definition
	protect := func(t *run.Task) { t.Order.Protect = slices.Concat(t.Order.Protect, d.Order.Protect) }
	return &d, s.atRest(ctx, func() error {
		d = s.definition().Latest()
		d.Order.Protect = slices.Concat(d.Order.Protect, more)
		result, err := s.subjob(ctx, protect, func(ctx context.Context, j *job.Job) error {
			box, err := s.boxAgainstBase(ctx, j)
			if err != nil {
				return err
			}
			return box.RecordWithout(ctx, s.tracker.KeptOut())
		})
		if err == nil {
			d.Change = *result.Change
		}
		return err
	})
}

// subjob does work in the box with a scratch directory, a log and a result of its own.
func (s *space) subjob(ctx context.Context, adjust func(*run.Task), do func(context.Context, *job.Job) error) (run.Result, error) {
	task := s.job.Task
	task.Try = int(s.subjobs.Add(1))
	adjust(&task)
	return s.host.worker.DoForWorkspace(ctx, task, do)
}

// hideOwn has the project's own git pass over the workspace's directories, and clears out what sessions
// that are gone left in one of them, as after a fork.
func (s *space) hideOwn(ctx context.Context) error {
	const exclude = ".git/info/exclude"
	lines := "/" + s.StatePath + "\n/" + s.TmpPath + "\n"
	if repo, err := s.box.Resolve(ctx, sandbox.Workspace, ".git", false); err == nil && repo.Kind == sandbox.Directory {
		if text, _ := s.box.ReadFile(ctx, sandbox.Workspace, exclude, 1<<20); !strings.Contains(string(text), lines) {
			if err := s.box.WriteFile(ctx, sandbox.Workspace, exclude, append(text, "\n"+lines...), 0o644); err != nil {
				return err
			}
		}
	}
	entries, err := s.box.List(ctx, sandbox.Workspace, s.TmpPath)
	var stale []string
	for _, e := range slices.DeleteFunc(entries, func(e sandbox.Entry) bool { return !strings.HasPrefix(path.Base(e.Path), sessionPrefix+"_") }) {
		if _, err := s.session(path.Base(e.Path)); problem.Refused(err) {
			stale = append(stale, e.Path)
		}
	}
	if len(stale) > 0 {
		err = s.box.Remove(ctx, sandbox.Workspace, stale)
	}
	return err
}
