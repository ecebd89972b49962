package collector

import (
	"context"
	"crypto/ed25519"
	"maps"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/receipt"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func TestARunGetsItsLogsJoinedAndItsReceiptSigned(t *testing.T) {
	b := jobtest.New(t)
	public, private, err := ed25519.GenerateKey(nil)
	statetest.Must(t, err)
	scheduler := b.Bus.Group()
	defer scheduler.Stop()
	bus.Signer.Answer(scheduler, func(context.Context, bus.Requester) (ed25519.PrivateKey, error) { return private, nil })
	part := func(name, text string) run.Artifact {
		ref, err := blob.Save(t.Context(), b.Worker.Blobs, strings.NewReader(text))
		statetest.Must(t, err)
		return run.Artifact{Name: name, Ref: ref}
	}
	task := b.Task(run.Collect, b.Source("a", "1"), "")
	task.Draft = &run.Run{ID: task.Run, Outcome: run.Outcome{Status: run.Failed}}
	task.Parts = []run.Artifact{part("agent.log", "one\n"), part("verify.log", "checked\n"), part("agent.log", "two\n")}
	files := func() map[string]string {
		result, err := b.Do(task, collect)
		statetest.Must(t, err)
		all := map[string]string{}
		for _, f := range result.Files {
			all[f.Name] = b.Read(f.Ref)
		}
		return all
	}

	if got := files(); !maps.Equal(got, map[string]string{"agent.log": "one\ntwo\n", "verify.log": "checked\n"}) {
		t.Errorf("a run with no change has %q", got)
	}
	task.Work.Change.Patch = part("", "a patch").Ref
	got := files()
	signed, err := receipt.Open(t.Context(), public, []byte(got[run.ReceiptFile]))
	statetest.Must(t, err)
	statetest.Must(t, signed.Supports(receipt.For(*task.Draft, task.Order, task.Prepared, task.Work.Change.Patch)))
	if got[run.PatchFile] != "a patch" || signed.Predicate.Status != run.Failed {
		t.Errorf("%q, %+v", got[run.PatchFile], signed)
	}
}
