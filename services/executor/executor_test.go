package executor

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func turnOf(b *jobtest.Bench, script string) run.Task {
	task := b.Task(run.Execute, b.Source("a", "1\n"), "checks: []")
	task.Order.Agent.Command, task.Iteration = order.Shell(script), 1
	return b.Prepared(task)
}

func TestTheChangeIsSavedHoweverTheAgentEnds(t *testing.T) {
	b := jobtest.New(t)
	for script, finished := range map[string]bool{"echo $DRYDOCK_PROMPT >prompt": true, "echo $DRYDOCK_PROMPT >prompt; exit 1": false, "echo $DRYDOCK_PROMPT >prompt; kill -9 $$": false} {
		result, err := b.Do(turnOf(b, script), execute)
		if (err == nil) != finished || result.Paid != finished || !strings.Contains(b.Read(result.Change.Patch), "+Test.") {
			t.Errorf("%s: %v, %+v", script, err, result)
		}
	}
}

func TestAnotherIterationGoesOnFromTheChangeWithTheFeedback(t *testing.T) {
	b := jobtest.New(t)
	task := turnOf(b, "echo $DRYDOCK_PROMPT >prompt-$DRYDOCK_ITERATION")
	first, err := b.Do(task, execute)
	statetest.Must(t, err)
	task.Iteration, task.Work = 2, run.Work{Change: *first.Change, Feedback: "A check failed."}
	second, err := b.Do(task, execute)
	statetest.Must(t, err)
	if !slices.Equal(second.Change.Files, []string{"prompt-1", "prompt-2"}) || !strings.Contains(b.Read(second.Change.Patch), "A check failed.") {
		t.Errorf("%s", b.Read(second.Change.Patch))
	}
}

func TestAttemptsDivideTheLimits(t *testing.T) {
	b := budget{limits: order.Limits{Tokens: 100, Steps: 10, Cost: 1}, shares: 2, spent: run.Usage{InputTokens: 40, CostUSD: new(0.25)}}
	for _, c := range []struct {
		usage run.Usage
		want  run.Reason
	}{
		{run.Usage{OutputTokens: 10, Steps: 5, CostUSD: new(0.25)}, ""},
		{run.Usage{OutputTokens: 11}, run.ReasonTokens},
		{run.Usage{Steps: 6}, run.ReasonSteps},
		{run.Usage{CostUSD: new(0.26)}, run.ReasonCost},
	} {
		var got run.Reason
		if fault, ok := errors.AsType[*run.Fault](b.crossed(c.usage)); ok {
			got = fault.Reason
		}
		if got != c.want {
			t.Errorf("%+v: got %q, want %q", c.usage, got, c.want)
		}
	}
	b.spent.InputTokens = 50
	if b.exhausted() == nil {
		t.Error("an attempt with no token left may start another iteration")
	}
}

func TestOnlyALeakOutranksWhatStoppedTheAgent(t *testing.T) {
	stopped, leak, full := run.Fail(run.ReasonAgent, "stopped"), run.Fail(run.ReasonSecret, "leak"), run.Fail(run.ReasonDisk, "full")
	if !errors.Is(errorToReport(stopped, leak), leak) || !errors.Is(errorToReport(stopped, full), stopped) || !errors.Is(errorToReport(nil, full), full) {
		t.Error("the wrong error is reported")
	}
}
