package agents_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/pkg/run"
)

const remark = "It must add, and not multiply."

var takesInput = []cli{
	claude,
	gemini.as("acp-gemini", harness.Order{"type": "acp", "command": "gemini --acp", "model": "gemini-2.5-pro"}),
	opencode.as("acp-opencode", harness.Order{"type": "acp", "command": []string{"opencode", "acp"}, "model": "anthropic/claude-haiku-4-5"}),
}

func TestARemarkReachesAnAgentAtWork(t *testing.T) {
	each(t, append([]cli{codex, gemini, opencode}, takesInput...), func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(
			model.Turn{Say: "I suspect the operator.", Run: wrongFix + "; echo kept >notes"}, model.Turn{Run: "touch busy; sleep 600"},
			model.Turn{Run: rightFix + "; rm busy"}, model.Turn{Say: "Now it adds."},
		)
		running := u.StartRun(u.order(c.agent, harness.Order{"maxIterations": 1}))
		running.Await("I suspect the operator.")
		harness.Eventually(t, "the agent is in its long command", func() bool { return strings.Contains(u.Must("diff", "last"), "busy") })
		u.Must("say", "last", remark)

		r := running.Wait().Want(run.Passed, "")
		if r.Iterations != 1 || r.Answer != "Now it adds." || !slices.Equal(r.ChangedFiles, []string{"add.sh", "notes"}) {
			t.Errorf("%d iterations changed %v, and answered %q", r.Iterations, r.ChangedFiles, r.Answer)
		}
		harness.Contains(t, u.Conversation()[2].Body, task, "I suspect the operator.", remark)
		files := r.Files()
		if prompts := events(t, files, agent.Prompt); len(prompts) != 2 || !strings.HasSuffix(prompts[1].Text, remark) || strings.Contains(prompts[1].Text, task) {
			t.Errorf("prompts: %+v", prompts)
		}
		wantsStop := !slices.ContainsFunc(takesInput, func(other cli) bool { return other.name == c.name })
		if strings.Contains(files["agent.log"], "was stopped for that") != wantsStop {
			t.Errorf("its log:\n%s", files["agent.log"])
		}
	})
}

func TestARemarkBeforeTheFirstReplyDoesNotLoseTheTask(t *testing.T) {
	each(t, append([]cli{codex}, takesInput...), func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(model.Turn{Hang: true}, model.Turn{Run: rightFix})
		running := u.StartRun(u.order(c.agent, harness.Order{"maxIterations": 1}))
		harness.Eventually(t, "the agent has asked its model", func() bool { return len(u.Conversation()) > 0 })
		u.Must("say", "last", remark)
		running.Wait().Want(run.Passed, "")
		harness.Contains(t, u.Conversation()[1].Body, task, remark)
	})
}

func TestAsk(t *testing.T) {
	each(t, makers, func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(model.Turn{Say: "Let me look.", Run: rightFix}, model.Turn{Say: "It subtracts."})
		args := []string{"ask", "What does add.sh do?", "--agent", c.name}
		if name, ok := c.agent["model"].(string); ok {
			args = append(args, "--model", name)
		}
		if answer := u.Must(args...); strings.TrimSpace(answer) != "It subtracts." {
			t.Errorf("it printed %q", answer)
		}
		if patch := u.Must("diff", "last"); patch != "" {
			t.Errorf("it kept a change:\n%s", patch)
		}
	})
}
