package node

import (
	"context"
	"errors"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/sandbox"
	"github.com/drydock/drydock/pkg/worker"
)

// Reopen runs a command in a kept run's workspace, snapshot + change, and returns its exit code.
// The run is not changed: what the command does is gone when it ends.
func (n *Node) Reopen(ctx context.Context, id string, cmd sandbox.Command) (code int, err error) {
	r, err := n.store.ProjectRun(ctx, access.DefaultProject, id)
	if err != nil {
		return 0, err
	}
	if !r.Run.Kept {
		return 0, problem.Conflict("%s is %s and its workspace is not kept; use keep: always, or put its change in a checkout with: drydock apply %[1]s", id, r.Run.Status)
	}
	o, err := n.store.Order(ctx, id)
	if err != nil {
		return 0, err
	}
	task := r.Task(run.Claim{Ticket: run.Ticket{Run: id, Stage: "open", Iteration: r.Run.Iterations}}, o)
	lookup := func(ctx context.Context, names ...string) (map[string][]byte, error) {
		return n.vault.Reveal(ctx, r.Project, names...)
	}
	_, err = n.worker.Do(ctx, task, lookup, func(ctx context.Context, j *worker.Job) error {
		j.Log.Echo(cmd.Stderr)
		box, err := j.Resume(ctx, "open", worker.Access{})
		if err != nil {
			return err
		}
		code, err = box.Exec(ctx, "the shell", cmd)
		return errors.Join(err, box.Close())
	})
	return code, err
}
