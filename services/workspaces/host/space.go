package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
	"github.com/drydock/drydock/services/workspaces/history"
)

// What a workspace's directory holds.
const (
	definitionFile = "workspace.json"
	turnFile       = "turn.json" // Whose turn it last was, for what a crash left uncommitted.
	boxDir         = "box"
	historyDir     = "history.git"
	sessionsDir    = "sessions"
	promptsDir     = "prompts" // By session, then by number.
)

var errSuspended = problem.Conflict("the workspace was suspended")

// space is an open workspace.
type space struct {
	hosting.Definition
	host  *Host
	dir   string
	lease *lease // Set if it was brought from a checkpoint.

	alive  context.Context // Ends when it is to be suspended.
	end    context.CancelCauseFunc
	ready  chan struct{} // Closed once it has woken, or has failed to with err.
	closed chan struct{}
	err    error

	job       *job.Job
	box       *boxes.Box
	tracker   *history.Tracker
	turns     turns
	generated []string                       // Globs of the directories that tools fill.
	pulled    atomic.Pointer[hosting.Pulled] // It stands in for the Definition's, which stays as it was read.
	subjobs   atomic.Int64
	unweighed atomic.Int64 // What file calls have written since the box was last measured.

	// These are guarded by host.mu.
	users int
	idle  *time.Timer
	using sync.WaitGroup

	keyed sync.Mutex // Held from looking up a prompt's idempotency key until it is stored. It is taken before mu.

	mu        sync.Mutex
	processes []*process
	talking   map[string]*talk // By session.
	atWork    []string         // The commands and prompts that have not ended, each as a person would name it.
}

// lock takes a workspace's directory, and reads its definition.
func lock(dir string) (*os.File, hosting.Definition, error) {
	var d hosting.Definition
	held, err := dirlock.Try(dir, dirlock.Exclusive)
	if errors.Is(err, dirlock.ErrHeld) {
		return nil, d, problem.Conflict("the workspace is being opened or closed by another Drydock process; try again")
	} else if err == nil {
		if err = readJSON(filepath.Join(dir, definitionFile), &d); err != nil {
			_ = held.Close()
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errNoFiles
	}
	return held, d, err
}

// use returns the open workspace in a directory, and starts waking it if need be. The caller leaves it.
func (h *Host) use(ctx context.Context, dir string) (*space, error) {
	for {
		h.mu.Lock()
		s := h.open[dir]
		var err error
		if s == nil && h.isAway(dir) {
			h.mu.Unlock()
			s, err = h.fetch(ctx, dir)
			h.mu.Lock()
		} else if s == nil {
			s, err = h.start(dir, nil)
		}
		if err != nil {
			h.mu.Unlock()
			return nil, err
		}
		if s.alive.Err() == nil {
			s.users++
			s.using.Add(1)
			h.mu.Unlock()
			return s, nil
		}
		h.mu.Unlock()
		select {
		case <-s.closed:
			if s.err != nil && !errors.Is(s.err, errSuspended) {
				return nil, s.err
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// useIfOpen is use for a call that must wake nothing.
func (h *Host) useIfOpen(_ context.Context, dir string) (*space, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.open[dir]
	if s == nil || s.alive.Err() != nil {
		return nil, hosting.ErrAsleep
	}
	s.users++
	s.using.Add(1)
	return s, nil
}

// enter is use, and waits until the workspace has woken.
func (h *Host) enter(ctx context.Context, dir string) (*space, error) {
	return onceReady(h.use(ctx, dir))
}

func onceReady(s *space, err error) (*space, error) {
	if err != nil {
		return nil, err
	}
	<-s.ready
	if s.err != nil {
		s.leave()
		return nil, s.err
	}
	return s, nil
}

// stay counts one more user of a workspace that the caller is in already.
func (s *space) stay() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.users++
	s.using.Add(1)
}

func (s *space) leave() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.users--; s.users == 0 {
		s.idle.Reset(time.Duration(s.Idle))
	}
	s.using.Done()
}

// bound returns a context that also ends when the workspace is to be suspended.
func (s *space) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.alive, func() { cancel(context.Cause(s.alive)) })
	return ctx, func() { stop(); cancel(nil) }
}

// start is called with mu held.
func (h *Host) start(dir string, l *lease) (*space, error) {
	held, d, err := lock(dir)
	if err != nil {
		return nil, err
	}
	listener, err := h.worker.Bus.Listen(hosting.Subject(d.ID))
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	s := &space{Definition: d, host: h, dir: dir, lease: l, ready: make(chan struct{}), closed: make(chan struct{}), talking: map[string]*talk{}}
	s.pulled.Store(d.Pulled)
	s.alive, s.end = context.WithCancelCause(context.Background())
	s.idle = time.AfterFunc(time.Duration(d.Idle), func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if s.users == 0 {
			s.end(errSuspended)
		}
	})
	h.open[dir] = s
	h.group.Go(func(context.Context) { _ = h.server.Serve(listener) })
	h.group.Go(func(serving context.Context) {
		defer context.AfterFunc(serving, func() { s.end(errSuspended) })()
		if h.roams() {
			defer context.AfterFunc(l.lost, func() { s.end(errSuspended) })()
		}
		_, err := h.worker.DoForWorkspace(s.alive, taskOf(d), s.run)
		err = errors.Join(err, s.leaveNode(serving))
		select {
		case <-s.ready:
			if err != nil {
				slog.WarnContext(serving, "workspace was not suspended cleanly", "workspace", d.ID, "error", err)
			}
		default:
			s.err = cmp.Or(err, error(errSuspended))
			close(s.ready)
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		s.end(errSuspended)
		s.idle.Stop()
		_, _ = listener.Close(), held.Close()
		delete(h.open, dir)
		close(s.closed)
	})
	return s, nil
}

func taskOf(d hosting.Definition) run.Task {
	d.Order.Protect = []string{order.Literal(d.StatePath), order.Literal(d.TmpPath)}
	if d.Order.Sandbox.Resolved == nil && d.FirstTree != "" { // Its files are here, whatever the worker's default.
		d.Order.Sandbox.Resolved = &order.Placement{Connection: order.Connection{Type: order.Local}}
	}
	return run.Task{
		Claim: run.Claim{Ticket: run.Ticket{Run: d.ID}}, Project: d.Project, Untrusted: d.Untrusted,
		Order: d.Order, Prepared: d.Prepared, Work: run.Work{Change: d.Change},
	}
}

// openBox starts a workspace's box on its files.
func (h *Host) openBox(ctx context.Context, j *job.Job, snap *snapshot.Snapshot, dir string, d hosting.Definition) (*boxes.Box, error) {
	if err := h.claimVolume(dir, d); err != nil {
		return nil, err
	}
	// Sessions can name any agent later on, so all that are installed are in view from the start.
	return boxes.Open(ctx, j, boxDir, snap, boxes.Access{
		Dir: filepath.Join(dir, boxDir), Name: d.ID, Programs: j.Agents.Installed(), TakesKits: true,
		Views: map[string]string{sandbox.Workspace + "/" + d.StatePath: filepath.Join(dir, historyDir)},
	})
}

// resume opens the box of a workspace whose files are on this node, or can be brought here.
func (s *space) resume(ctx context.Context, j *job.Job) (*snapshot.Snapshot, error) {
	if s.lease != nil {
		snap, err := s.openRestoredBox(ctx, j)
		if err != nil {
			return nil, err
		}
		return snap, s.box.PlaceSecrets(ctx) // The checkpoint may have removed one that was edited once.
	}
	snap, err := j.Snapshots.Open(ctx, s.Prepared.Snapshot)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New(http.StatusGone, "the workspace's snapshot was deleted from the data directory; what its history holds is in %s", filepath.Join(s.dir, historyDir))
	} else if err != nil {
		return nil, err
	}
	j.Defer(snap.Close)
	s.box, err = s.host.openBox(ctx, j, snap, s.dir, s.Definition)
	return snap, err
}

// run wakes the workspace, keeps it open, and suspends it.
func (s *space) run(ctx context.Context, j *job.Job) error {
	snap, err := s.resume(ctx, j)
	if err != nil {
		return err
	}
	rules := change.Rules{Protect: j.Protected(snap), Generated: snap.Detected.Generated, Secrets: j.Secrets}
	s.job, s.generated = j, snap.Detected.Generated
	s.tracker, err = history.At(filepath.Join(s.dir, historyDir)).Track(ctx, s.box.Box, history.Scope{
		Snapshot: snap.Workspace(), FirstTree: s.FirstTree, Rules: rules, Own: []string{s.StatePath, s.TmpPath}, MaxCommit: int64(s.Order.Limits.Disk),
	}, j.Scratch)
	if err != nil {
		return err
	}
	if err := s.recover(ctx); err != nil {
		return err
	}
	if err := s.box.Refill(ctx); err != nil {
		return err
	}
	close(s.ready)

	var lost error
	select {
	case <-ctx.Done():
	case <-s.box.Ended(): // The next call wakes it in a new box. Any call to this one says why it ended.
		lost = problem.New(http.StatusServiceUnavailable, "%v; the workspace keeps its files, so try again", s.box.KillAll(ctx))
		s.end(lost)
	}
	s.host.count(0) // Once its lock has been had, whoever came in before the end is among the users.
	s.using.Wait()
	if lost != nil {
		return lost
	}
	ctx, cancel := job.Saving(ctx)
	defer cancel()
	return s.windDown(ctx)
}

// windDown ends the workspace's processes and saves it. It takes every step whatever came of the last,
// since the files must be saved even if the history is behind them.
func (s *space) windDown(ctx context.Context) error {
	killErr := s.box.KillAll(ctx)
	flushErr := s.flush(ctx)
	var removeErr error
	if s.turns.unfinished == nil { // The rest of its write is in there.
		removeErr = s.box.Remove(ctx, sandbox.Workspace, []string{s.TmpPath + "/" + workspace.Direct})
	}
	withdrawErr := s.box.WithdrawSecrets(ctx)
	syncErr := s.box.Sync(ctx, sandbox.Workspace)
	packErr := s.tracker.Pack(ctx)
	saveErr := s.save(ctx)
	return errors.Join(killErr, flushErr, removeErr, withdrawErr, syncErr, packErr, saveErr)
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// writeJSON replaces a file whole, and durably.
func writeJSON(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o600, atomicfile.Bytes(data))
}
