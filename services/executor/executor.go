// Package executor lets an agent work on a snapshot, and captures its change.
//
// Each iteration has a fresh box: the snapshot, the change so far, and the agent's saved conversation.
// Package agent says how to start the agent and what its output means; here that output goes to the log
// and the transcript, and is held to the run's budget. However the agent ends, its change is saved.
package executor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/verdict/baseline"
	"github.com/drydock/drydock/pkg/run"
)

const (
	boxName = "agent"
	// startedFile marks a box that holds the run's whole change, so that it is worth saving.
	startedFile = "started"
)

// Serve starts the service in g.
func Serve(g *bus.Group, w *job.Worker) { w.Serve(g, run.Execute, execute) }

func execute(ctx context.Context, j *job.Job) error {
	if j.Work.Change.Patch.SHA256 == "" { // However this ends, the run has a patch.
		empty, err := blob.Save(context.WithoutCancel(ctx), j.Blobs, strings.NewReader(""))
		if err != nil {
			return err
		}
		j.Result.Change = &run.Change{Patch: empty}
	}
	if j.Stop != nil {
		return salvage(ctx, j)
	}
	plan, err := j.Agent(ctx)
	if err != nil {
		return err
	}
	snap, err := build.Snapshot(ctx, j)
	if err != nil {
		return err
	}
	caches, err := baseline.CachesForAgent(ctx, j, snap)
	if err != nil {
		return err
	}
	box, err := boxes.Open(ctx, j, boxName, snap, boxes.Access{
		Caches:   caches.Dir(),
		Programs: slices.Concat(plan.Programs, plan.ServerPrograms), TakesKits: plan.Kit() != nil,
		Allow: plan.Hosts, Credentials: plan.Credentials, Private: plan.Private, Models: plan.Models,
	})
	if err != nil {
		return err
	}
	it := &iteration{Job: j, box: box, plan: plan, brief: briefOf(j, snap)}
	releaseMeter := it.startMeter()
	if err := box.Continue(ctx); err != nil {
		return err
	}
	if err := it.bringPersonal(ctx, snap); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(j.Scratch, startedFile), nil, 0o600); err != nil {
		return err
	}
	if j.Order.InPlace != nil {
		return it.workInPlace(ctx, releaseMeter)
	}
	shutWindow := openWindow(j, box)
	agentErr := it.runAgent(ctx)
	shutWindow()
	return errorToReport(agentErr, it.saveTurn(ctx, agentErr))
}

// saveTurn saves all that the agent's turn has left. A turn that was finished has been paid for, and is
// had again only if its box is lost, with the work in it.
func (it *iteration) saveTurn(ctx context.Context, agentErr error) error {
	saveErr := save(ctx, it.box) // This ends the agent's processes, so its conversation is at rest.
	it.Result.Paid = agentErr == nil && (saveErr == nil || answers(ctx, it.box))
	if it.Result.Paid && maySaveAgain(ctx, saveErr) {
		it.Log.Printf(savingAgain, saveErr)
		saveErr = save(ctx, it.box)
	}
	it.saveSession(ctx)
	transcriptErr := saveTranscript(ctx, it.Job)
	return cmp.Or(saveErr, transcriptErr)
}

const savingAgain = "saving the agent's work again, since that failed: %v"

// maySaveAgain reports whether saving failed for a reason that may pass.
func maySaveAgain(ctx context.Context, saveErr error) bool {
	_, lasting := errors.AsType[*run.Fault](saveErr)
	return saveErr != nil && !lasting && ctx.Err() == nil
}

// answers reports whether the box is still there. It ends what runs in it.
func answers(ctx context.Context, box *boxes.Box) bool {
	ctx, cancel := job.Saving(ctx)
	defer cancel()
	return box.KillAll(ctx) == nil
}

// salvage saves the work of an agent whose worker was killed.
func salvage(ctx context.Context, j *job.Job) error {
	if _, err := os.Stat(filepath.Join(j.Scratch, startedFile)); err != nil {
		return context.Cause(ctx)
	}
	if f, err := openTranscript(j); err == nil { // Saving the transcript reports the error.
		j.Result.Answer = agent.RecordedAnswer(f)
		f.Close()
	}
	if j.InContainer() { // It went with its worker.
		err := saveTranscript(ctx, j)
		return cmp.Or(err, context.Cause(ctx))
	}
	saving, cancel := job.Saving(ctx)
	defer cancel()
	snap, err := j.Snapshots.Open(saving, j.Prepared.Snapshot)
	if err != nil {
		return err
	}
	j.Defer(snap.Close)
	box, err := boxes.Open(saving, j, boxName, snap, boxes.Access{})
	if err != nil {
		return err
	}
	return saveWithTranscript(ctx, j, box)
}

// saveWithTranscript saves the transcript even if the box cannot be saved.
func saveWithTranscript(ctx context.Context, j *job.Job, box *boxes.Box) error {
	saveErr := save(ctx, box)
	transcriptErr := saveTranscript(ctx, j)
	return cmp.Or(saveErr, transcriptErr)
}

func save(ctx context.Context, box *boxes.Box) error {
	ctx, cancel := job.Saving(ctx)
	defer cancel()
	captureErr := box.Capture(ctx)
	keepErr := box.KeepArtifacts(ctx)
	showErr := box.ShowToWitness(ctx)
	return attributeToAgent(ctx, box, cmp.Or(captureErr, keepErr, showErr))
}

// attributeToAgent turns a failure to save into the agent's own, if its box still answers and yet cannot list what
// it wrote. Otherwise an agent could have an error, and another try, in place of a verdict.
func attributeToAgent(ctx context.Context, box *boxes.Box, err error) error {
	if _, known := errors.AsType[*run.Fault](err); err == nil || known {
		return err
	}
	for _, root := range []string{sandbox.Workspace, sandbox.Artifacts} {
		if _, unlisted := box.Written(ctx, root); unlisted != nil && box.KillAll(ctx) == nil {
			return run.Fail(run.ReasonDisk, "the agent left files that cannot be saved: %v", unlisted)
		}
	}
	return err
}

func saveTranscript(ctx context.Context, j *job.Job) error {
	ctx, cancel := job.Saving(ctx)
	defer cancel()
	f, err := openTranscript(j)
	if err != nil {
		return err
	}
	defer f.Close()
	return j.AddLog(ctx, run.TranscriptFile, f)
}

// openTranscript opens the file by a fixed name, under which it outlives a worker that is killed.
func openTranscript(j *job.Job) (*os.File, error) {
	return os.OpenFile(filepath.Join(j.Scratch, run.TranscriptFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
}

// errorToReport prefers what stopped the agent, which often explains the rest. Only a leak outranks it.
func errorToReport(agentErr, saveErr error) error {
	if fault, ok := errors.AsType[*run.Fault](saveErr); ok && fault.Reason == run.ReasonSecret {
		return saveErr
	}
	return cmp.Or(agentErr, saveErr)
}
