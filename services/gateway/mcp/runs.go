package mcp

import (
	"context"
	"time"

	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

// longestWait is below the minute after which many clients give up on a tool.
const longestWait = 45 * time.Second

// RunID names a run. It is exported, as embedded parameters must be.
type RunID struct {
	Run string `json:"run" jsonschema:"The run's id."`
}

// await returns the run once it has ended, or as it stands after a while.
func await(ctx context.Context, c *client.Client, id string) (run.Run, error) {
	waiting, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	_, _ = c.Wait(waiting, id) // Reading it gives the same error, if that was not just the time.
	return c.Run(ctx, id)
}

func (s server) runTools() {
	tool(s, writes, "submit_workspace", "Verify a workspace's change in a fresh sandbox. If the run's status is not final yet, call wait_for_run.",
		func(ctx context.Context, c *client.Client, in struct {
			At
			Summary     string   `json:"summary,omitempty" jsonschema:"What the change is for."`
			Checks      []string `json:"checks,omitempty" jsonschema:"Commands that must pass. The default is the project's own."`
			PullRequest bool     `json:"pullRequest,omitempty" jsonschema:"Open one, if the checks pass."`
		}) (any, error) {
			submission := workspace.Submission{TaskPrompt: in.Summary}
			for _, command := range in.Checks {
				submission.Checks = append(submission.Checks, order.Check{Command: order.Shell(command)})
			}
			if in.PullRequest {
				submission.PullRequest = &order.PullRequest{}
			}
			r, err := in.in(c).Submit(ctx, submission)
			if err != nil {
				return nil, err
			}
			return await(ctx, c, r.ID)
		})
	tool(s, writes, "submit_order", "Hand a task to a coding agent in a sandbox. It answers at once with the run; then call wait_for_run.",
		func(ctx context.Context, c *client.Client, in struct {
			Order map[string]any `json:"order" jsonschema:"Like {\"taskPrompt\": TEXT, \"workspaceSource\": {\"type\": \"git\", \"repository\": URL}, \"agent\": {\"type\": \"claude-code\"}, \"checks\": [{\"command\": \"npm test\"}]}. checks is optional."`
		}) (_ any, err error) {
			var o order.Order
			if err = reread(in.Order, &o); err == nil {
				o.WorkspaceSource, err = s.upload(ctx, o.WorkspaceSource, o.Limits)
			}
			if err != nil {
				return nil, err
			}
			return c.Submit(ctx, o)
		})
	tool(s, reads, "wait_for_run", "Wait up to 45 seconds for a run to end, and return it. The final statuses are passed, unverified, needsReview, unchanged, failed, error and canceled. Its answer is the agent's last message: read it if the run is unchanged.",
		func(ctx context.Context, c *client.Client, in RunID) (any, error) { return await(ctx, c, in.Run) })
	tool(s, reads, "list_runs", "List the last runs.", func(ctx context.Context, c *client.Client, _ struct{}) (any, error) {
		return c.Runs(ctx, client.Query{Limit: 20})
	})
	tool(s, reads, "read_artifact", "Read the start of a finished run's artifact, such as changes.patch or verify.log.", func(ctx context.Context, c *client.Client, in struct {
		RunID
		Name string `json:"name"`
	}) (any, error) {
		return start(c.Artifact(ctx, in.Run, in.Name))
	})
	tool(s, writes, "say_to_run", "Say something to a run's agent while it works. It breaks off, reads it, and goes on.", func(ctx context.Context, c *client.Client, in struct {
		RunID
		Text string `json:"text"`
	}) (any, error) {
		return c.Say(ctx, in.Run, in.Text)
	})
	tool(s, reads, "diff_run", "Read the start of a run's patch. Of a run that is under way, it is the change so far.", func(ctx context.Context, c *client.Client, in RunID) (any, error) {
		return start(c.Diff(ctx, in.Run, 0))
	})
	tool(s, writes, "cancel_run", "Stop a run.", func(ctx context.Context, c *client.Client, in RunID) (any, error) { return c.Cancel(ctx, in.Run) })
}
