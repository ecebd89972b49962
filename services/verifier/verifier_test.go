package verifier

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

// project has one test that fails until answer holds 42, and one that passes while greeting exists.
var project = []string{
	"answer", "0\n", "greeting", "hello\n",
	"tests/answer.sh", "grep -q 42 answer\n", "tests/greeting.sh", "test -e greeting\n",
	"drydock.yaml", `checks: [{name: tap, command: 'echo TAP version 13; for t in tests/*; do if sh $t; then echo ok - $t; else echo not ok - $t; bad=1; fi; done; echo 1..$(ls tests | wc -l); exit $bad'}]`,
}

func TestVerdicts(t *testing.T) {
	b := jobtest.New(t)
	task := b.Prepared(b.Task(run.Baseline, b.Source(project...), ""))
	measured, err := b.Do(task, measure)
	statetest.Must(t, err)
	task.Stage, task.Iteration, task.Baseline = run.Verify, 1, measured.Baseline

	for name, c := range map[string]struct {
		script string
		want   run.Status
	}{
		"a fix":                     {"echo 42 >answer", run.Passed},
		"no progress":               {"echo 41 >answer", run.Failed},
		"a fix that breaks more":    {"echo 42 >answer; rm greeting", run.Failed},
		"an edited test":            {"echo true >tests/answer.sh", run.NeedsReview},
		"checks of the agent's own": {"echo 'checks: [{command: \"true\"}]' >drydock.yaml", run.Failed},
		"a fix that git ignores":    {"echo built >.gitignore; echo 42 >built; ln -sf built answer", run.Failed},
	} {
		worked, err := b.Work(task, c.script)
		statetest.Must(t, err)
		judged := task
		judged.Work.Change = *worked.Change
		result, err := b.Do(judged, verify)
		if err != nil || result.Verdict.Status != c.want {
			t.Errorf("%s: %v, %+v", name, err, result.Verdict)
		}
	}
}

func TestRunsThatStartTogetherShareOneBaseline(t *testing.T) {
	b := jobtest.New(t)
	first := b.Prepared(b.Task(run.Baseline, b.Source(project...), ""))
	var measuring sync.WaitGroup
	var ran atomic.Int64
	baselines := make([]string, 3)
	for i := range baselines {
		task := first
		task.Run = run.NewID()
		measuring.Go(func() {
			result, err := b.Do(task, measure)
			if err != nil {
				t.Error(err)
			}
			baselines[i] = result.Baseline.SHA256
			if len(result.Logs) > 0 && strings.Contains(b.Read(result.Logs[0].Ref), "not ok") {
				ran.Add(1)
			}
		})
	}
	measuring.Wait()
	if ran.Load() != 1 || baselines[0] == "" || len(slices.Compact(baselines)) != 1 {
		t.Errorf("the checks ran %d times, and gave %q", ran.Load(), baselines)
	}
}
