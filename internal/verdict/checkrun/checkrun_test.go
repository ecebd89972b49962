package checkrun

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func withRunner(t *testing.T, use func(context.Context, Runner)) {
	b := jobtest.New(t)
	_, err := b.InBox(b.Task(run.Execute, b.Source("a", "1"), ""), func(ctx context.Context, j *job.Job, box *boxes.Box) error {
		use(ctx, Runner{Job: j, Box: box})
		return nil
	})
	statetest.Must(t, err)
}

func TestACheckGetsItsFilesAndVariablesAndIsReadForTests(t *testing.T) {
	withRunner(t, func(ctx context.Context, r Runner) {
		script := order.File{Path: "hidden.sh", Mode: 0o644, Source: order.FileSource{Kind: order.FileInline, Content: `printf 'TAP version 13\n1..2\nok 1 - one\nnot ok 2 - %s\n' $NAME; exit 3`}}
		result, err := r.Run(ctx, order.Check{Command: order.Shell("sh hidden.sh"), Files: []order.File{script}}, []string{"NAME=two"})
		if tests := result.Report.Tests; err != nil || result.ExitCode != 3 || len(tests) != 2 || !strings.Contains(tests[0].Name+tests[1].Name, "two") {
			t.Errorf("%v: %+v", err, result)
		}
	})
}

func TestWhatFailsACheckInPlace(t *testing.T) {
	const leave = `mkdir $DRYDOCK_ARTIFACT_DIR/verifier; cd $DRYDOCK_ARTIFACT_DIR/verifier; `
	withRunner(t, func(ctx context.Context, r Runner) {
		for _, c := range []struct {
			script  string
			reward  bool
			timeout time.Duration
			want    string
		}{
			{script: "true"},
			{script: "exit 2", want: "it exited with 2"},
			{script: "sleep 1000", timeout: time.Millisecond, want: "it took longer than inPlace.checkTimeout"},
			{script: leave + "echo 1 >reward.txt; exit 2", reward: true},
			{script: "true", reward: true, want: "it exited with 0, and left no reward that is a number"}, // The last check's is gone.
			{script: leave + "echo NaN >reward.txt", reward: true, want: "it exited with 0, and left no reward that is a number"},
			{script: leave + `echo '{"a": 1, "b": 0}' >reward.json`, reward: true, want: "its reward is 0.5"},
			{script: leave + `echo '{"reward": 1, "b": 0}' >reward.json`, reward: true},
		} {
			r.Timeout = order.Duration(c.timeout)
			verdict, err := r.JudgeInPlace(ctx, []order.Check{{Name: "c", Command: order.Shell(c.script), Reward: c.reward}}, &check.Conduct{})
			if err != nil || verdict.Checks[0].Message != c.want || (verdict.Status == run.Passed) != (c.want == "") {
				t.Errorf("%s: %v, %+v", c.script, err, verdict)
			}
		}
	})
}
