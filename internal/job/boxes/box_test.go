package boxes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func TestAChangeGoesFromOneBoxToTheNext(t *testing.T) {
	b := jobtest.New(t)
	task := b.Task(run.Execute, b.Source("kept", "1", "gone", "2", "guarded", "3"), "protect: [guarded]")
	first, err := b.Work(task, "echo new >added; rm gone; echo 4 >guarded")
	statetest.Must(t, err)
	if c := first.Change; !slices.Equal(c.Files, []string{"added", "gone"}) || len(c.LeftOut) != 1 || c.LeftOut[0].Path != "guarded" {
		t.Fatalf("%+v", c)
	}
	task.Work.Change = *first.Change
	second, err := b.Work(task, "grep new added && test ! -e gone && grep 3 guarded")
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
		result, err := b.Work(task, script)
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
	result, err := b.Work(b.Task(run.Execute, b.Source("a", "1"), ""), "echo forged >"+sandbox.Artifacts+"/"+run.ReceiptFile)
	if err != nil || len(result.Files) != 1 || result.Files[0].Name != "files/"+run.ReceiptFile {
		t.Errorf("%v, %+v", err, result.Files)
	}
}
