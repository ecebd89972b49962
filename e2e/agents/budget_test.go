package agents_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

const replyTokens = model.InputTokens + model.OutputTokens

func limited(reason run.Reason, limit float64) harness.Order {
	return harness.Order{"limits": harness.Order{string(reason): limit, "duration": "2m"}}
}

// Two replies pass each limit, and the third would never come. The agents' default models need a price.
func TestBudgets(t *testing.T) {
	acp := gemini.as("acp", harness.Order{"type": "acp", "command": "gemini --acp", "model": "gemini-2.5-pro"})
	for _, test := range []struct {
		reason run.Reason
		limit  float64
		clis   []cli
	}{
		{run.ReasonSteps, 1, makers},
		{run.ReasonTokens, 1.5 * replyTokens, []cli{claude, codex, opencode, acp}},
		{run.ReasonCost, 0.005, []cli{claude, opencode}},
		{run.ReasonCost, 0.01, []cli{codex}},
		{run.ReasonCost, 0.002, []cli{gemini}},
	} {
		t.Run(string(test.reason), func(t *testing.T) {
			each(t, test.clis, func(t *testing.T, c cli) {
				u := signedIn(t, c)
				u.Play(model.Turn{Run: rightFix}, model.Turn{Run: "true"}, model.Turn{Hang: true})
				r := u.Run(u.order(c.agent, limited(test.reason, test.limit))).Want(run.Failed, test.reason)
				harness.Contains(t, r.Message, "raise limits."+string(test.reason))
				harness.Contains(t, r.Files()[run.PatchFile], "+echo $(($1 + $2))")
				if c.name == codex.name {
					harness.Contains(t, u.Conversation()[1].Header.Get("Upgrade"), "websocket")
				}
				if test.reason != run.ReasonSteps && (len(u.Conversation()) != 2 || r.Usage.Tokens() != 2*replyTokens) {
					t.Errorf("%d calls reached the model, and used %+v", len(u.Conversation()), r.Usage)
				}
			})
		})
	}
}

func TestBudgetSpansIterations(t *testing.T) {
	each(t, []cli{codex}, func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(model.Turn{Run: wrongFix}, model.Turn{Say: "Done."}, model.Turn{Run: rightFix})
		r := u.Run(u.order(c.agent, limited(run.ReasonTokens, 2.5*replyTokens))).Want(run.Failed, run.ReasonTokens)
		if r.Iterations != 2 || r.Usage.Tokens() != 3*replyTokens || len(u.Conversation()) != 3 {
			t.Errorf("after %d iterations: %+v", r.Iterations, r.Usage)
		}
	})
}

func TestAnotherProcessIsCounted(t *testing.T) {
	need.Program(t, "curl")
	u := impostor(t, sayInit+rightFix+`
curl -s "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model": "claude-haiku-4-5"}' >/dev/null
`+sayDone)
	harness.Contains(t, u.Must("run", task, "--check", check), "1,000 tokens in, 50 out", "$0.0009 (estimated)")
}

// scripted returns a user, and an order whose agent is a script in which "ask MODEL" calls Chat Completions with a stored key.
func scripted(t *testing.T, script string, more ...harness.Order) (*user, harness.Order) {
	need.Program(t, "curl")
	u := newUser(t)
	host := strings.TrimPrefix(u.url, "https://")
	u.Env = append(u.Env, "DRYDOCK_ALLOW_PRIVATE="+host)
	u.Pipe(realKey, "secret", "set", "KEY")
	ask := `ask() { curl -s --noproxy '' -x "$HTTPS_PROXY" https://` + host + `/v1/chat/completions -H "Authorization: Bearer $KEY" -d '{"stream": true, "model": "'$1'"}'; }; `
	secrets := harness.Order{"secrets": []harness.Order{{"name": "KEY", "host": host}}}
	return u, u.order(harness.Order{"type": "command", "command": ask + rightFix + "; " + script}, append(more, secrets)...)
}

func TestACommandInParallelKeepsToItsShare(t *testing.T) {
	u, o := scripted(t, "for i in 1 2 3 4 5 6 7 8; do ask gpt-5 & done; wait", limited(run.ReasonTokens, 5*replyTokens))
	r := u.Run(o, "--attempts", "2").Want(run.Failed, run.ReasonTokens)
	if len(u.Requests()) != 6 || r.Usage.Tokens() != 6*replyTokens {
		t.Errorf("%d calls reached the model, and used %+v", len(u.Requests()), r.Usage)
	}
	harness.Contains(t, u.Requests()[0].Body, `"include_usage":true`)
}

func TestACostLimitNeedsAPrice(t *testing.T) {
	u, o := scripted(t, "ask home-made", limited(run.ReasonCost, 1))
	wantRefused(t, u.Run(o, "--model", "home-made"), "limits.cost", `"home-made" has no price`, "prices.yaml")
	harness.Contains(t, u.Run(o).Want(run.Failed, run.ReasonCost).Message, `"home-made" has no price`)
	if len(u.Requests()) > 0 {
		t.Error("the model was called")
	}

	file := filepath.Join(harness.Write(t, u.Home, harness.Files{"prices.yaml": "models:\n  home-made: {input: 100, output: 200}\n"}), "prices.yaml")
	harness.Contains(t, u.Must("validate", file)+u.Must("prices"), "is valid", "home-made", "claude-opus-5-5")
	if used := u.Run(o).Want(run.Passed, "").Usage; math.Abs(used.Cost()-0.11) > 1e-9 || !used.CostEstimated {
		t.Errorf("usage: %s", harness.JSON(used))
	}
	harness.Write(t, u.Home, harness.Files{"prices.yaml": "models:\n  home-made: {input: 100}\n"})
	wantRefused(t, u.Run(o), "prices.yaml:2", "needs input and output")
}
