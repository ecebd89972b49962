package executor

import (
	"cmp"
	"context"
	"errors"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/checkrun"
	"github.com/drydock/drydock/pkg/run"
)

// workInPlace runs the agent and then the checks in one box, for a task that changes more than its
// workspace. The checks' files arrive only when the agent has ended, and after its change is recorded.
func (it *iteration) workInPlace(ctx context.Context, releaseMeter func()) (err error) {
	apart, err := it.providerApart(ctx)
	if err != nil {
		return err
	}
	limited, cancel := checkrun.Within(ctx, it.Order.InPlace.AgentTimeout)
	defer cancel()
	shutWindow := openWindow(it.Job, it.box)
	err = it.runAgent(limited)
	shutWindow()
	if fault, ok := errors.AsType[*run.Fault](err); errors.Is(err, checkrun.ErrTimeUp) || ok && fault.Reason == run.ReasonAgent {
		it.Log.Printf("the agent stopped, and its work is checked as it stands: %v", err)
	} else if err != nil {
		return errorToReport(err, saveWithTranscript(ctx, it.Job, it.box))
	}
	saveErr := it.recordInPlace(ctx)
	if maySaveAgain(ctx, saveErr) {
		it.Log.Printf(savingAgain, saveErr)
		saveErr = it.recordInPlace(ctx)
	}
	transcriptErr := saveTranscript(ctx, it.Job)
	if err := cmp.Or(saveErr, transcriptErr); err != nil {
		it.Result.Paid = answers(ctx, it.box)
		return err
	}
	transcript, err := openTranscript(it.Job)
	if err != nil {
		return err
	}
	defer transcript.Close()
	var conduct check.Conduct
	if err := conduct.Read(transcript); err != nil {
		return err
	}
	releaseMeter() // What the checks spend is not the agent's.
	runner := checkrun.Runner{Job: it.Job, Box: it.box, Dir: it.Order.InPlace.Dir, Timeout: it.Order.InPlace.CheckTimeout}
	if apart != nil {
		if runner.Box, err = it.openApart(ctx, apart); err != nil {
			return err
		}
		runner.Dir = it.Order.InPlace.Apart.Dir
	}
	if network := it.Order.InPlace.CheckNetwork; network != nil {
		runner.Box.Reach(*network)
	}
	verdict, err := runner.JudgeInPlace(ctx, it.Order.Checks, &conduct)
	if err != nil {
		return err
	}
	if verdict.Status == run.Passed && it.Result.Change.Count > 0 {
		verdict.Proof = run.NewProof(run.Skipped, "checks in place cannot run without the change")
	}
	it.Result.Verdict, it.Result.Paid = verdict, true
	saving, done := job.Saving(ctx) // A worker that is shut down now must not lose the verdict.
	defer done()
	if err := runner.Box.KillAll(saving); err != nil {
		return attributeToAgent(saving, runner.Box, err)
	}
	return attributeToAgent(saving, runner.Box, runner.Box.KeepArtifacts(saving))
}

// recordInPlace saves the agent's change, before the checks add theirs.
func (it *iteration) recordInPlace(ctx context.Context) error {
	ctx, cancel := job.Saving(ctx)
	defer cancel()
	record := it.box.Capture
	if it.Order.InPlace.KeepRunning {
		record = it.box.Record
	}
	recordErr := record(ctx)
	showErr := it.box.ShowToWitness(ctx)
	return attributeToAgent(ctx, it.box, cmp.Or(recordErr, showErr))
}
