package host

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/pkg/workspace"
	"github.com/drydock/drydock/services/workspaces/history"
)

const (
	// patience is how long a command keeps others waiting before it lets them take turns beside it.
	patience = 5 * time.Second
	// checkpointEvery is how often a shell's or a background process's work is committed.
	checkpointEvery = time.Minute
)

// turns makes writers take turns, which keeps the log linear and says who wrote what.
//
// A turn holds the lock while it works. All that has changed is committed before it starts and when it ends.
// A command that runs long steps aside: it goes on without the lock.
type turns struct {
	lock    chan struct{}
	waiting atomic.Int64

	// These are guarded by lock.
	witness
	unfinished *turn // One whose write may have stopped halfway.
}

// pace is how a turn shares the lock.
type pace int

const (
	exclusive pace = iota // It holds it throughout.
	patient               // It steps aside once it has kept someone waiting.
	lasting               // It steps aside at once, and is committed now and then.
)

func (t *turns) acquire(ctx context.Context) error {
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	select {
	case t.lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *turns) release() { <-t.lock }

func noteTurn(dir string, t history.Turn) error {
	return writeJSON(filepath.Join(dir, turnFile), t)
}

// recover commits what was written but not committed when the workspace was last open, as the work of
// whoever had the turn, and of all whose processes were running.
func (s *space) recover(ctx context.Context) error {
	last := history.Turn{Workspace: s.ID, Session: workspace.Direct, Agent: "drydock", Operation: "recover"}
	_ = readJSON(filepath.Join(s.dir, turnFile), &last) // There may be none.
	s.turns = turns{lock: make(chan struct{}, 1), witness: newWitness(last)}
	s.turns.unfinished = &turn{Turn: last}
	if err := s.hideOwn(ctx); err != nil {
		return err
	}
	s.warnIfBehind(ctx, s.commit(ctx, s.turns.unfinished))
	return nil
}

// warnIfBehind lets work go on past files that cannot be committed, such as millions of them: it takes a
// turn to remove them.
func (s *space) warnIfBehind(ctx context.Context, err error) {
	if err != nil {
		slog.WarnContext(ctx, "the workspace's history is behind its files", "workspace", s.ID, "error", err)
	}
}

// takeTurn does a turn's work, and commits what it wrote, even if it failed or was stopped. It returns the last
// commit that has some of that.
func (s *space) takeTurn(ctx context.Context, own *turn, p pace, work func() error) (commit string, err error) {
	if err := s.turns.acquire(ctx); err != nil {
		return "", err
	}
	defer s.turns.release()
	saving := context.WithoutCancel(ctx)
	own.Workspace, own.Summary = s.ID, s.job.Secrets.Mask(own.Summary)
	s.warnIfBehind(ctx, s.flush(saving))
	// With a full disk this fails, and the turn may be the one that makes room.
	s.warnIfBehind(ctx, noteTurn(s.dir, s.turns.begin(own)))
	defer s.turns.end(own)
	if p == exclusive {
		err = work()
	} else {
		done := make(chan error, 1)
		go func() { done <- work() }()
		err = s.await(saving, p, done)
	}
	commitErr := s.commit(saving, own)
	saveErr := s.saveTurn(saving, own)
	return own.commit, cmp.Or(commitErr, saveErr, err)
}

// await waits for a turn's work, and returns with the lock held.
func (s *space) await(ctx context.Context, p pace, done <-chan error) error {
	for wait := patience; p == patient; wait = 100 * time.Millisecond {
		select {
		case err := <-done:
			return err
		case <-time.After(wait):
		}
		if s.turns.waiting.Load() > 0 {
			break
		}
	}
	for {
		var checkpoint <-chan time.Time
		if p == lasting {
			checkpoint = time.After(checkpointEvery)
		}
		s.turns.release()
		select {
		case err := <-done:
			_ = s.turns.acquire(ctx) // ctx never ends.
			return err
		case <-checkpoint:
			_ = s.turns.acquire(ctx)
			_ = s.flush(ctx) // If it fails, the last commit has it all.
			s.warnIfBehind(ctx, s.save(ctx))
		}
	}
}

// flush commits all that has been written so far. The caller holds the lock, or is alone.
func (s *space) flush(ctx context.Context) error { return s.commit(ctx, nil) }

// atRest runs f with everything committed, and no turn able to start.
func (s *space) atRest(ctx context.Context, f func() error) error {
	if err := s.turns.acquire(ctx); err != nil {
		return err
	}
	defer s.turns.release()
	saving, cancel := job.Saving(ctx)
	defer cancel()
	if err := s.flush(saving); err != nil {
		return err
	}
	if err := s.save(saving); err != nil {
		return err
	}
	return f()
}
