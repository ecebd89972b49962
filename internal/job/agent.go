package job

import (
	"context"
	"errors"
	"io/fs"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/run"
)

// Agent returns how to run the order's agent. A program or a credential that is missing is the run's fault.
func (j *Job) Agent(ctx context.Context) (*agent.Plan, error) {
	agents := j.Agents
	agents.InImage = j.InContainer()
	plan, err := agents.Plan(ctx, j.Order, j.Lookup)
	if problems, ok := errors.AsType[input.Problems](err); ok {
		return nil, run.Abort(run.ReasonSetup, "%v", problems)
	}
	return plan, err
}

// Locate finds a plan's program in a container, which has only what its image has.
func (b *Box) Locate(ctx context.Context, plan *agent.Plan) (err error) {
	if !b.InContainer() || len(plan.Programs) == 0 {
		return nil
	}
	path, err := b.Find(ctx, plan.Programs[0])
	if errors.Is(err, fs.ErrNotExist) {
		return run.Abort(run.ReasonSetup, "%v", plan.NotInImage())
	} else if err == nil {
		plan.Programs[0] = path
	}
	return err
}
