package executor

import (
	"context"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
)

// Converse has an agent take one turn in a workspace. The box lasts, so the conversation stays in it.
func Converse(ctx context.Context, j *job.Job, box *boxes.Box) error {
	j.Agents.Session = box.Owner()
	plan, err := j.Agent(ctx)
	if err != nil {
		return err
	}
	it := &iteration{Job: j, box: box, plan: plan, resident: true}
	releaseMeter := it.startMeter()
	defer releaseMeter()
	box.Grant(box.Owner(), boxes.Access{Allow: plan.Hosts, Credentials: plan.Credentials, Private: plan.Private, Models: plan.Models})
	err = it.runAgent(ctx)
	if plan.CanResume(it.session.ID) {
		j.Result.Session = it.session
	}
	return err
}
