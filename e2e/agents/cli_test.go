package agents_test

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/pkg/run"
)

// search counts the places in the box that hold the key, and, to show that it works, the placeholder.
const search = `count() { { env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ` +
	`find /workspace /home /tmp /run /artifacts /etc /dev/shm -type f -exec cat {} +; } 2>/dev/null | tr '\0' '\n' | grep -ac "$1"; }; ` +
	`echo "key=$(count '` + keyStart + `[5]f1c') placeholder=$(count 'drydock-[p]laceholder')" >/artifacts/search`

func TestFixesABugAndResumes(t *testing.T) {
	chat := opencode.as("opencode-chat", harness.Order{"type": "opencode", "model": "openrouter/anthropic/claude-sonnet-4.5"})
	chat.keyName, chat.urlName, chat.urlPath = "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "/api/v1"
	each(t, append(slices.Clone(makers), chat,
		gemini.as("acp-gemini", harness.Order{"type": "acp", "command": "gemini --acp", "model": "gemini-2.5-pro"}),
		opencode.as("acp-opencode", harness.Order{"type": "acp", "command": []string{"opencode", "acp"}, "model": "anthropic/claude-haiku-4-5"}),
	), func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(
			model.Turn{Say: "I suspect the operator.", Run: wrongFix}, model.Turn{Say: "Now it multiplies."},
			model.Turn{Run: rightFix}, model.Turn{Run: "sh -c '" + strings.ReplaceAll(search, "'", `'\''`) + "'"}, model.Turn{Say: "Now it adds."},
		)
		r := u.Run(u.order(c.agent, harness.Order{"checks": harness.Checks(check, "! env | grep -i -e placeholder -e api_key")})).Want(run.Passed, "")
		files := r.Files()
		if r.Iterations != 2 || !slices.Equal(r.ChangedFiles, []string{"add.sh"}) {
			t.Errorf("%d iterations changed %v", r.Iterations, r.ChangedFiles)
		}
		if r.Answer != "Now it adds." {
			t.Errorf("the answer is %q", r.Answer)
		}
		harness.Contains(t, files["agent.log"], "I suspect the operator.", "$ "+wrongFix, "Now it adds.")
		harness.Contains(t, r.Stderr, "$ "+wrongFix)
		for _, d := range r.Network {
			if !d.Allowed || d.Host != "model-gateway.internal" {
				t.Errorf("the agent wants more than its model: %+v", d)
			}
		}

		conversation := u.Conversation()
		if len(conversation) != 5 {
			t.Fatalf("the model took %d turns: %v", len(conversation), r)
		}
		harness.Contains(t, conversation[2].Body, task, "I suspect the operator.", "Now it multiplies.", "the sum came to 6")
		prompts := events(t, files, agent.Prompt)
		if len(prompts) != 2 || !strings.HasPrefix(prompts[0].Text, task+"\n\nWhen you have finished, these checks run") || prompts[1].Iteration != 2 || strings.Contains(prompts[1].Text, task) {
			t.Errorf("prompts: %+v", prompts)
		}
		calls := events(t, files, agent.ToolCall)
		if len(calls) != 3 || calls[0].Action != agent.Run || calls[0].Command != wrongFix || len(events(t, files, agent.ToolResult)) != 3 {
			t.Errorf("calls: %+v", calls)
		}

		replies := int64(5)
		if c.name == "acp-opencode" { // There it also asks a smaller model for a title, and does not report that.
			replies++
		}
		want := run.Usage{
			InputTokens: replies * model.InputTokens, CachedTokens: replies * model.CachedTokens, OutputTokens: replies * model.OutputTokens, Steps: 3,
			CostUSD: r.Usage.CostUSD, CostEstimated: !c.hasCost || replies > 5,
		}
		if r.Usage != want || r.Usage.Cost() == 0 {
			t.Errorf("usage: %s", harness.JSON(r.Usage))
		}
		var costs [3]float64 // Every reply costs the same, and the iterations took two and three.
		for _, e := range events(t, files, agent.Spent) {
			costs[e.Iteration] += e.Usage.Cost()
		}
		if replies == 5 && math.Abs(costs[1]/2-costs[2]/3) > 1e-9 || math.Abs(costs[1]+costs[2]-r.Usage.Cost()) > 1e-9 {
			t.Errorf("the iterations cost %v, and the run %v", costs[1:], r.Usage.Cost())
		}

		u.sawOnly(realKey)
		if found := files["search"]; !strings.HasPrefix(found, "key=0 ") || strings.HasSuffix(found, "placeholder=0\n") {
			t.Errorf("the search of the box found %q", found)
		}
		harness.Lacks(t, harness.JSON(files)+r.Stdout+r.Stderr+u.stored(), realKey)
	})
}

// stored returns all that the data directory holds, saved conversations unpacked.
func (u *user) stored() string {
	var all strings.Builder
	for _, content := range harness.ReadTree(u.T, u.Home) {
		all.WriteString(content)
		if packed, err := gzip.NewReader(strings.NewReader(content)); err == nil {
			archive := tar.NewReader(packed)
			for _, err := archive.Next(); err == nil; _, err = archive.Next() {
				_, _ = io.Copy(&all, archive)
			}
		}
	}
	return all.String()
}

func TestLongPromptThatLooksLikeAFlag(t *testing.T) {
	each(t, makers, func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(model.Turn{Run: rightFix})
		prompt := "--help is not what I want. " + strings.Repeat("Mind the sign of the sum.\n", 6000) + "The last words."
		u.Run(u.order(c.agent, harness.Order{"taskPrompt": prompt})).Want(run.Passed, "")
		harness.Contains(t, u.Conversation()[0].Body, "--help is not what I want.", "The last words.")
	})
}

func TestRefusedByTheModel(t *testing.T) {
	for name, status := range map[string]int{"key": http.StatusUnauthorized, "quota": http.StatusTooManyRequests} {
		t.Run(name, func(t *testing.T) {
			each(t, makers, func(t *testing.T, c cli) {
				u := signedIn(t, c)
				u.Play(model.Turn{Run: rightFix}, model.Turn{Status: status, Say: "Your quota or your API key is no good."})
				r := u.Run(u.order(c.agent)).Want(run.Failed, run.ReasonAgent)
				if !strings.Contains(strings.ToLower(r.Message), name) && !strings.Contains(r.Message, strconv.Itoa(status)) || len(r.ChangedFiles) != 1 {
					t.Errorf("changed %v, and said: %s", r.ChangedFiles, r.Message)
				}
			})
		})
	}
}

func TestTurnLimit(t *testing.T) {
	each(t, []cli{claude}, func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(model.Turn{Run: rightFix})
		r := u.Run(u.order(harness.Order{"type": c.name, "args": []string{"--max-turns", "1"}})).Want(run.Failed, run.ReasonAgent)
		harness.Contains(t, r.Message, "maximum number of turns")
	})
}

func TestContinue(t *testing.T) {
	each(t, []cli{claude, codex}, func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(model.Turn{Run: rightFix}, model.Turn{Say: "Now it adds."}, model.Turn{Run: "echo notes >NOTES"})
		first := u.Run(u.order(c.agent)).Want(run.Passed, "")
		r := u.Drydock("continue", first.ID, "Also write notes.", "--json").Want(run.Passed, "")
		harness.Contains(t, u.Conversation()[2].Body, task, "Now it adds.", "Also write notes.")
		if prompts := events(t, r.Files(), agent.Prompt); len(prompts) != 1 || prompts[0].Text != "Also write notes." {
			t.Errorf("prompts: %+v", prompts)
		}
		if r.Usage.InputTokens != 2*model.InputTokens || len(r.ChangedFiles) != 2 {
			t.Errorf("changed %v with %+v", r.ChangedFiles, r.Usage)
		}

		u.Env = append(u.Env, c.keyName+"=") // Checking again needs no agent; going on does.
		u.Must("verify", r.ID)
		if refused := u.Drydock("continue", r.ID, "More."); refused.Code != 2 {
			t.Error(refused)
		}
	})
}

func TestOrdersSecretStaysOutOfTheConversation(t *testing.T) {
	each(t, []cli{claude}, func(t *testing.T, c cli) {
		const password = "swordfish-<4242>"
		u := signedIn(t, c)
		u.Pipe(password, "secret", "set", "DB_PASSWORD")
		u.Play(model.Turn{Run: `echo "it is $DB_PASSWORD"; ` + wrongFix}, model.Turn{Say: "I saw " + password}, model.Turn{Run: rightFix})
		r := u.Run(u.order(c.agent, harness.Order{"secrets": []harness.Order{{"name": "DB_PASSWORD"}}})).Want(run.Passed, "")
		harness.Contains(t, r.Files()[run.TranscriptFile], "it is ****", "I saw ****")
		harness.Contains(t, u.Conversation()[2].Body, "I saw ****")
		harness.Lacks(t, u.stored()+r.Stderr, "swordfish")
	})
}
