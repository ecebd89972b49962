package job

import (
	"context"
	"errors"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/run"
)

// Agent returns how to run the order's agent. A program or a credential that is missing is the run's fault.
func (j *Job) Agent(ctx context.Context) (*agent.Plan, error) {
	plan, err := j.Agents.Plan(ctx, j.Order, j.Lookup)
	if problems, ok := errors.AsType[input.Problems](err); ok {
		return nil, run.Abort(run.ReasonSetup, "%v", problems)
	}
	return plan, err
}
