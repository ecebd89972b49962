package host

import (
	"context"
	"slices"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/services/workspaces/history"
)

// commit records all that has changed. own is the turn that is ending, if one is.
func (s *space) commit(ctx context.Context, own *turn) error {
	if s.host.roams() { // A checkpoint must not see half a commit.
		s.lease.mu.Lock()
		defer s.lease.mu.Unlock()
	}
	if unfinished := s.turns.unfinished; unfinished != nil { // Half of a write is no state to commit.
		if err := s.staging().Resume(ctx); err != nil {
			return err
		}
		s.turns.unfinished = nil
		if unfinished != own {
			s.turns.suspect(unfinished)
		}
	}
	draft := s.tracker.NewDraft()
	defer draft.Close()
	if err := s.readStill(ctx, draft); err != nil {
		return err
	}
	authors := s.turns.authors(own, draft.Paths())
	said := joint(authors)
	commit, err := draft.Commit(ctx, said)
	if commit != "" || err == nil {
		s.turns.committed(commit, authors, said.Unfinished)
	}
	if err == nil && own != nil && own.looksUnfinished && own.finished.Load() {
		own.commit, err = draft.CommitNothing(ctx, joint([]*turn{own}))
	}
	return err
}

// readStill makes a draft the files as they were at one moment. Reading takes time, so if any process ran
// meanwhile, it pauses that session's processes and reads what has changed since.
func (s *space) readStill(ctx context.Context, draft *history.Draft) error {
	var paused []string
	for {
		var ran []string
		err := s.box.Paused(ctx, paused, func() (err error) {
			ran, err = s.readWatched(ctx, draft)
			return err
		})
		ran = slices.DeleteFunc(ran, func(session string) bool { return slices.Contains(paused, session) })
		if len(ran) == 0 {
			return err
		}
		paused = append(paused, ran...)
	}
}

// readWatched returns the sessions whose processes may have spoiled the reading, or made it fail.
func (s *space) readWatched(ctx context.Context, draft *history.Draft) (ran []string, err error) {
	if _, err := s.sessionsThatRan(ctx); err != nil {
		return nil, err
	}
	err = draft.Read(ctx)
	if err == nil && len(draft.Paths()) == 0 || err != nil && !sandbox.Refused(err) {
		return nil, err
	}
	ran, lookErr := s.sessionsThatRan(ctx)
	if lookErr != nil {
		return nil, lookErr
	}
	return ran, err
}

// sessionsThatRan returns the sessions whose processes have run since the last look.
func (s *space) sessionsThatRan(ctx context.Context) ([]string, error) {
	activity, err := s.box.Activity(ctx)
	if err != nil {
		return nil, err
	}
	return s.turns.saw(activity), nil
}
