package scheduler

import (
	"context"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

func (s *Scheduler) say(ctx context.Context, saying bus.Saying) (run.Run, error) {
	if _, err := s.Store.ProjectRun(ctx, saying.Project, saying.ID); err != nil {
		return run.Run{}, err
	}
	o, err := s.Store.Order(ctx, saying.ID)
	if err != nil {
		return run.Run{}, err
	}
	if o.Execution != nil || o.InPlace != nil {
		return run.Run{}, problem.Conflict("%s is a suite's run, or is checked in place, so its agent gets only its order's prompt", saying.ID)
	}
	r, err := s.step(ctx, saying.ID, run.Said(saying.Remark))
	if err == nil && !r.HasRemark(saying.Remark.ID) {
		err = problem.Conflict("%s cannot be told that: %v", saying.ID, r.Refuses(saying.Remark.Text))
	}
	return r.Run, err
}
