package boxes_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

// work runs a script in a box that has the task's change, and saves what it wrote.
func work(b *jobtest.Bench, task run.Task, script string) (run.Result, error) {
	return b.Do(task, func(ctx context.Context, j *job.Job) error {
		snap, _, err := (&build.Builder{Job: j}).Prepare(ctx)
		if err != nil {
			return err
		}
		box, err := boxes.Open(ctx, j, "test", snap, boxes.Access{})
		if err != nil {
			return err
		}
		if err := box.Continue(ctx); err != nil {
			return err
		}
		if err := box.SetUp(ctx, []order.Command{order.Shell(script)}); err != nil {
			return err
		}
		if err := box.KeepArtifacts(ctx); err != nil {
			return err
		}
		return box.Capture(ctx)
	})
}

func TestAChangeGoesFromOneBoxToTheNext(t *testing.T) {
	b := jobtest.New(t)
	task := b.Task(run.Execute, b.Source("kept", "1", "gone", "2", "guarded", "3"), "protect: [guarded]")
	first, err := work(b, task, "echo new >added; rm gone; echo 4 >guarded")
	statetest.Must(t, err)
	if c := first.Change; !slices.Equal(c.Files, []string{"added", "gone"}) || len(c.LeftOut) != 1 || c.LeftOut[0].Path != "guarded" {
		t.Fatalf("%+v", c)
	}
	task.Work.Change = *first.Change
	second, err := work(b, task, "grep new added && test ! -e gone && grep 3 guarded")
	if err != nil || second.Change.Patch != first.Change.Patch {
		t.Errorf("%v, %+v", err, second.Change)
	}
}

func TestASecretLeavesABoxNowhere(t *testing.T) {
	const value = "a-value-that-must-stay-inside"
	b := jobtest.New(t)
	b.SetSecret("KEY", value)
	task := b.Task(run.Execute, b.Source("a", "1"), "secrets: [{name: KEY}]")
	for script, want := range map[string]string{
		"echo $KEY >leak": "the secret KEY turned up in leak",
		"echo $KEY >" + sandbox.Artifacts + "/leak": "the secret KEY turned up in the artifact leak",
		"echo $KEY; exit 1":                         "exited with 1",
	} {
		result, err := work(b, task, script)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("%s: got %v", script, err)
		}
		left := err.Error()
		for _, a := range slices.Concat(result.Logs, result.Files) {
			left += b.Read(a.Ref)
		}
		if result.Change != nil {
			left += b.Read(result.Change.Patch)
		}
		if strings.Contains(left, value) {
			t.Errorf("%s: %s", script, left)
		}
	}
}

func TestAnArtifactCannotTakeTheNameOfOneOfOurs(t *testing.T) {
	b := jobtest.New(t)
	result, err := work(b, b.Task(run.Execute, b.Source("a", "1"), ""), "echo forged >"+sandbox.Artifacts+"/"+run.ReceiptFile)
	if err != nil || len(result.Files) != 1 || result.Files[0].Name != "files/"+run.ReceiptFile {
		t.Errorf("%v, %+v", err, result.Files)
	}
}
