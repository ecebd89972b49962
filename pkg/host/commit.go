package host

import (
	"context"
	"slices"

	"github.com/drydock/drydock/pkg/history"
	"github.com/drydock/drydock/pkg/sandbox"
)

// commit records all that has changed. own is the turn that is ending, if one is.
func (s *space) commit(ctx context.Context, own *turn) error {
	if s.host.roams() { // A checkpoint must not see half a commit.
		s.lease.mu.Lock()
		defer s.lease.mu.Unlock()
	}
	draft, err := s.stillDraft(ctx)
	if err != nil {
		return err
	}
	defer draft.Close()
	authors := s.turns.authors(own, draft.Paths())
	commit, err := draft.Commit(ctx, joint(authors))
	if commit != "" || err == nil {
		s.turns.committed(commit, authors)
	}
	return err
}

// stillDraft reads the changed files as they were at one moment. Reading takes time, so if any process ran
// meanwhile, it reads them again with that session's processes paused.
func (s *space) stillDraft(ctx context.Context) (*history.Draft, error) {
	var paused []string
	for {
		var draft *history.Draft
		var ran []string
		err := s.box.Paused(ctx, paused, func() (err error) {
			draft, ran, err = s.watchedDraft(ctx)
			return err
		})
		ran = slices.DeleteFunc(ran, func(session string) bool { return slices.Contains(paused, session) })
		if len(ran) == 0 && err == nil {
			return draft, nil
		}
		draft.Close()
		if len(ran) == 0 {
			return nil, err
		}
		paused = append(paused, ran...)
	}
}

// watchedDraft also returns the sessions whose processes may have spoiled the draft, or made it fail.
func (s *space) watchedDraft(ctx context.Context) (draft *history.Draft, ran []string, err error) {
	if _, err := s.look(ctx); err != nil {
		return nil, nil, err
	}
	draft, err = s.tracker.Draft(ctx)
	if err == nil && len(draft.Paths()) == 0 || err != nil && !sandbox.Refused(err) {
		return draft, nil, err
	}
	ran, lookErr := s.look(ctx)
	if lookErr != nil {
		return draft, nil, lookErr
	}
	return draft, ran, err
}

// look returns the sessions whose processes have run since the last look.
func (s *space) look(ctx context.Context) ([]string, error) {
	activity, err := s.box.Activity(ctx)
	if err != nil {
		return nil, err
	}
	return s.turns.saw(activity), nil
}
