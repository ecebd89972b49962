package console_test

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

var shop = Files{
	"src/cart.js": `// Prices are in cents.
exports.total = function total(items, coupon) {
  const sum = items.reduce((cents, item) => cents + item.price, 0);
  return sum - (coupon ?? 0);
};
`,
	"test/cart.test.js": `const { test } = require("node:test");
const { equal } = require("node:assert");
const { total } = require("../src/cart.js");

test("an empty cart is free", () => equal(total([]), 0));
test("quantities count", () => equal(total([{ price: 250, quantity: 3 }]), 750));
test("a coupon never pays out", () => equal(total([{ price: 100, quantity: 1 }], 500), 0));
`,
}

// The agent gets it wrong, and fixes both tests once it is sent back.
const fixCart = `echo "Reading src/cart.js"
curl -sS --noproxy '' http://GATE/; curl -s --noproxy '' http://FORBIDDEN/ >/dev/null
if grep -q quantity src/cart.js; then
  sed -i 's/price + item/price * item/; s/return sum - (coupon ?? 0)/return Math.max(sum - (coupon ?? 0), 0)/' src/cart.js
  echo 'test("a coupon is taken off", () => equal(total([{ price: 900, quantity: 1 }], 200), 700));' >>test/cart.test.js
else
  sed -i 's/item.price,/item.price + item.quantity,/' src/cart.js
fi
`

func TestAnOrderIsWatchedToItsDiff(t *testing.T) {
	t.Parallel()
	need.Program(t, "node")
	need.Program(t, "curl")
	source, forge := HostRepo(t, shop)
	address, open := gate(t)
	s := serve(t, forge, address)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.click("Runs")
	b.see("No runs yet")
	b.inspect("runs-empty")

	b.click("New run")
	b.write("Task", "Count quantities in the cart total, and cap coupons")
	b.write("Repository", source["repository"].(string))
	b.choose("Agent", "A shell command")
	b.write("Command", strings.NewReplacer("GATE", address, "FORBIDDEN", listen(t, http.NotFound)).Replace(fixCart))
	b.click("Add check")
	b.write("Command", "node --test")
	b.click("Secrets and network")
	b.write("More hosts to allow", address)
	b.click("Results")
	b.choose("Keep the workspace", "Always")
	b.click("Limits and tries")
	b.write("Memory", "4 gigs")
	b.expect(422)
	b.click("Start the run")
	Contains(t, b.text(`[data-field="limits.memory"] .error`), "4 gigs")
	b.write("Memory", "1Gi")
	Contains(t, b.text(".code-block"), "type: command", "- command: node --test", "keep: always")
	b.inspect("run-new")
	b.click("Start the run")

	b.see("The agent is working", "Reading src/cart.js")
	b.inspect("run-live")
	open()
	b.see("Passed", "Math.max(sum", "edited test", "2 fixed", "Agent 2", "Collect")
	b.inspect("run")
	for tab, text := range map[string]string{
		"Transcript": "Iteration 2", "Logs": "Reading src/cart.js", "Tests": "a coupon never pays out", "Network": "Refused", "Artifacts": "receipt.json", "Order": "taskPrompt",
	} {
		b.click(tab)
		b.see(text)
		b.inspect("run-" + strings.ToLower(tab))
	}

	first := b.text(".about")
	b.click("Continue")
	b.write("What should the agent do next?", "Add a test for coupons")
	b.click("Start the run")
	b.see("Add a test for coupons", "Feedback", "Follows", "Passed")
	b.click(first)
	b.see("Count quantities", "Followed by", "Passed")
	b.click("Open as a workspace")
	b.click("Create workspace")
	b.see("from "+first, "No file is open")

	b.open("/runs/" + first)
	b.click("Run again")
	eval[bool](b, "user.until(() => !document.body.innerText.includes(%s))", first)
	b.see("Count quantities", "Passed", "2 files changed")

	// An earlier order can be the start of a new one, and can be sent as YAML.
	b.click("Order")
	b.click("Use for a new run")
	b.write("Task", "The same, once more")
	b.click("Edit as YAML")
	b.click("Start the run")
	b.see("The same, once more", "Passed", "2 files changed")
}

func TestTheListIsLiveAndARunCanBeCanceled(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"file": "one\n"})
	s := serve(t, forge)
	titles := []string{"Retry webhooks with backoff", "Fix the flaky checkout test", "Move invoices to the new tax API", "Drop the unused orders index", "Add pagination to the search page"}
	transcript := artifact(t, s, run.TranscriptFile, strings.Join([]string{
		JSON(agent.Event{Type: agent.Prompt, Text: titles[0]}), JSON(agent.Event{Type: agent.Thinking, Text: "The sender gives up at once.\nIt should wait."}),
		JSON(agent.Event{Type: agent.ToolCall, Tool: "Bash", Command: "go test ./hooks"}), JSON(agent.Event{Type: agent.ToolResult, Text: "FAIL hooks\nmore", ExitCode: new(1)}),
		JSON(agent.Event{Type: agent.ToolCall, Tool: "Edit", Paths: []string{"hooks/send.go"}}), JSON(agent.Event{Type: agent.Message, Text: "It now waits twice as long each time."}), "",
	}, "\n"))
	const past = 240
	last := seed(t, s, past, func(i int, r *run.Run) {
		age := math.Pow(float64(past-i)/past, 1.3) * 29 * 24
		r.Title, r.CreatedAt, r.ChangedFileCount, r.Iterations = titles[i%5], time.Now().Add(-time.Duration(age*float64(time.Hour))-10*time.Minute), 1+i%7, 1
		r.Status = []run.Status{run.Passed, run.Failed, run.Passed, run.Passed, run.NeedsReview, run.Passed, run.Passed, run.Error, run.Passed, run.Passed, run.Failed}[i*i%11]
		r.Labels, r.Usage = map[string]string{"team": []string{"billing", "search"}[i%2]}, run.Usage{InputTokens: 91_000, OutputTokens: 4200, Steps: 23, CostUSD: new(0.25)}
		r.TimingsMs = map[string]int64{"materialize": 4000, "execute": int64(40_000 + i*7919%60_000), "verify": 15_000, "collect": 900, "total": int64(60_000 + i*7919%60_000)}
		if i == past-1 {
			r.Usage.CostEstimated = true
			r.Outcome, r.PRURL = run.Fail(run.ReasonChecks, "unit: 1 test that passed before now fails").Outcome, "https://git.example.com/shop/pull/7"
			r.Artifacts, r.Checks = []run.Artifact{transcript}, []run.Check{{Name: "unit", Command: "go test ./...", Status: run.Failed, ExitCode: 1, DurationMs: 8200, Tests: &run.Tests{Passed: 211, Failed: 1, Broken: run.Names{Count: 1}, Flaky: run.Names{Count: 2}}}}
		}
	})
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.see("$60.00", "cost estimated", "over 240 runs", "Cores in use")
	b.inspect("overview")
	b.open("/runs/" + last + "?tab=transcript")
	b.see("1 broken", "2 flaky", "$0.25 (estimated)", "Pull request", "$ go test ./hooks", "exit 1")
	b.inspect("run-failed")

	b.click("Runs")
	b.see("Older")
	s.Submit(AdminToken, Script("", "sleep 100000", Order{"workspaceSource": source, "taskPrompt": "Wait for ever", "labels": Order{"kind": "slow"}}))
	b.see("Wait for ever", "Executing")
	b.inspect("runs")
	b.write("Filter by task, source, agent, label or id", "kind=slow")
	eval[bool](b, `user.until(() => document.querySelectorAll("tbody tr").length === 1)`)
	b.choose("Status", "Passed")
	b.see("No run matches")
	b.click("Clear the filters")
	b.click("Wait for ever")
	b.click("Cancel run")
	b.click("Stop it")
	b.see("Canceled", "Run again")
}

// The form's YAML is what is submitted, so it must read back as what was typed.
func TestTheFormsYAMLSaysWhatWasTyped(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, serve(t).URL)
	b.open("/")
	texts := []string{"", "yes", "Null", "~", "1e3", "0755", "a: b", "a #b", "- a", "*a", "a:", "a ", " a", "it's", `"`, "é\u2028\u0085\u007f", "a\n", "a\nb", "a\n\n", "a\n\n b\n", " a\nb", "\na", "a \nb", "a\r\nb", "a\n\tb", "#a\n---\n...\n", "a:b", "a - b", "a, b", "{a}", "${{ x }}", "<<", "a\n ", "|"}
	env := map[string]string{}
	for i, text := range texts {
		env["V"+strings.Repeat("x", i)] = text
	}
	written := eval[string](b, `(await import("/console/assets/ui/yaml.js")).yaml(%s)`, Script("/", "true", Order{"overrides": Order{"env": env}, "agent": Order{"type": "claude-code", "args": texts}}))
	o, err := order.Parse("", []byte(written))
	if err != nil || JSON(o.Overrides.Env) != JSON(env) || JSON(o.Agent.Args) != JSON(texts) {
		t.Errorf("%v: got %q and %q from\n%s", err, o.Overrides.Env, o.Agent.Args, written)
	}
}

func TestRetriesAreShown(t *testing.T) {
	t.Parallel()
	broken := listen(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	s := serve(t, broken)
	r := s.Submit(AdminToken, Script("", "true", Order{"workspaceSource": Order{"type": "url", "url": "http://" + broken + "/a.tar"}}))
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/runs/" + r.ID)
	b.see("Retries", "502 Bad Gateway")
	s.Ended(AdminToken, r.ID, run.Error)
	events := s.Do(AdminToken, "GET /v1/runs/"+r.ID+"/events", "")
	if retries := strings.Count(events.Body, "event: retrying\n"); retries != 2 {
		t.Errorf("%d retries were announced", retries)
	}
	b.inspect("run-retried")
}
