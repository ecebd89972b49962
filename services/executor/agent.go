package executor

import (
	"context"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/sandbox"
	"github.com/drydock/drydock/pkg/worker"
)

func runAgent(ctx context.Context, j *worker.Job, box *worker.Box) error {
	if j.Order.Agent.Type != order.AgentCommand {
		return run.Abort(run.ReasonSetup, "agent.type: %q is not known", j.Order.Agent.Type)
	}
	env, err := givePrompt(ctx, box, fullPrompt(j))
	if err != nil {
		return err
	}
	argv := j.Order.Agent.Command.Argv(j.Order.Agent.Args...)
	code, err := box.Exec(ctx, "the agent", sandbox.Command{Argv: argv, Env: env, Stdout: j.Log, Stderr: j.Log})
	if err == nil && code != 0 {
		return run.Fail(run.ReasonAgent, "the agent exited with %d", code)
	}
	return err
}
