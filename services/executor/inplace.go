package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// rewardDir, below the artifact directory, is where a check leaves its reward.
const rewardDir = "verifier"

var errTimeUp = errors.New("its time is up")

func within(ctx context.Context, limit order.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, time.Duration(limit), errTimeUp)
}

// workInPlace runs the agent and then the checks in one box, for a task that changes more than its
// workspace. The checks' files arrive only when the agent has ended, and after its change is recorded.
func (it *iteration) workInPlace(ctx context.Context) (err error) {
	limited, cancel := within(ctx, it.Order.InPlace.AgentTimeout)
	defer cancel()
	err = it.runAgent(limited)
	if fault, ok := errors.AsType[*run.Fault](err); errors.Is(err, errTimeUp) || ok && fault.Reason == run.ReasonAgent {
		it.Log.Printf("the agent stopped, and its work is checked as it stands: %v", err)
	} else if err != nil {
		saveErr := save(ctx, it.box)
		transcriptErr := saveTranscript(ctx, it.Job)
		return errorToReport(err, cmp.Or(saveErr, transcriptErr))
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
	verdict := &run.Verdict{Outcome: run.Outcome{Status: run.Passed}}
	for _, c := range it.Order.Checks {
		result, err := it.checkInPlace(ctx, c, &conduct)
		if err != nil {
			return err
		}
		verdict.Checks = append(verdict.Checks, result)
		if result.Status == run.Failed && verdict.Status == run.Passed {
			verdict.Outcome = run.Fail(run.ReasonChecks, "the check %s failed: %s", c.Name, result.Message).Outcome
		}
	}
	it.Result.Verdict, it.Result.Paid = verdict, true
	saving, done := job.Saving(ctx) // A worker that is shut down now must not lose the verdict.
	defer done()
	if err := it.box.KillAll(saving); err != nil {
		return attributeToAgent(saving, it.box, err)
	}
	return attributeToAgent(saving, it.box, it.box.KeepArtifacts(saving))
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

func (it *iteration) checkInPlace(ctx context.Context, c order.Check, conduct *check.Conduct) (run.Check, error) {
	result := run.Check{Name: c.Name, Command: clip.After(c.Command.String(), 160), Status: run.Passed}
	broken := conduct.Breaks(c.Transcript)
	if !c.Command.IsZero() {
		if err := it.box.Remove(ctx, sandbox.Artifacts, []string{rewardDir}); err != nil {
			return result, err
		}
		if err := it.box.Write(ctx, c.Files); err != nil {
			return result, err
		}
		it.Log.Printf("\nchecking: %s", c.Name)
		limited, cancel := within(ctx, it.Order.InPlace.CheckTimeout)
		defer cancel()
		started := time.Now()
		code, err := it.box.Exec(limited, "the check "+c.Name, sandbox.Command{Argv: c.Command.Argv(), Dir: it.Order.InPlace.Dir, Stdout: it.Log, Stderr: it.Log})
		result.ExitCode, result.DurationMs = code, time.Since(started).Milliseconds()
		switch {
		case errors.Is(err, errTimeUp):
			broken = append(broken, "it took longer than inPlace.checkTimeout")
		case err != nil:
			return result, err
		case c.Reward:
			if reward, err := readReward(ctx, it.box); err != nil {
				broken = append(broken, fmt.Sprintf("it exited with %d, and left no reward that is a number", code))
			} else if result.Reward = &reward; reward < 1 {
				broken = append(broken, fmt.Sprintf("its reward is %g", reward))
			}
		case code != 0:
			broken = append(broken, fmt.Sprintf("it exited with %d", code))
		}
	}
	if len(broken) > 0 {
		result.Status, result.Message = run.Failed, check.Some(broken)
	}
	return result, nil
}

// readReward reads reward.json, or else reward.txt. Of several figures, "reward" counts, or else their mean.
func readReward(ctx context.Context, box *boxes.Box) (reward float64, err error) {
	if data, missing := box.ReadFile(ctx, sandbox.Artifacts, rewardDir+"/reward.json", 1<<20); missing == nil {
		var figures map[string]float64
		err = json.Unmarshal(data, &figures)
		for _, figure := range figures {
			reward += figure
		}
		reward /= float64(len(figures))
		if len(figures) > 1 {
			if named, ok := figures["reward"]; ok {
				reward = named
			}
		}
	} else if data, err = box.ReadFile(ctx, sandbox.Artifacts, rewardDir+"/reward.txt", 1<<10); err == nil {
		reward, err = strconv.ParseFloat(strings.TrimSpace(string(data)), 64)
	}
	if err == nil && (math.IsNaN(reward) || math.IsInf(reward, 0)) {
		err = strconv.ErrRange
	}
	return reward, err
}
