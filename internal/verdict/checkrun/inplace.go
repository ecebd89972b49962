package checkrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// rewardDir, below the artifact directory, is where a check leaves its reward.
const rewardDir = "verifier"

// JudgeInPlace runs every check. The first that fails gives the verdict its message.
func (r Runner) JudgeInPlace(ctx context.Context, checks []order.Check, conduct *check.Conduct) (*run.Verdict, error) {
	verdict := &run.Verdict{Outcome: run.Outcome{Status: run.Passed}}
	for _, c := range checks {
		judged := run.Check{Name: c.Name, Command: clip.After(c.Command.String(), 160), Status: run.Passed}
		broken := conduct.Breaks(c.Transcript)
		if !c.Command.IsZero() {
			failure, err := r.runInPlace(ctx, c, &judged)
			if err != nil {
				return nil, err
			}
			if failure != "" {
				broken = append(broken, failure)
			}
		}
		if len(broken) > 0 {
			judged.Status, judged.Message = run.Failed, check.Some(broken)
		}
		verdict.Checks = append(verdict.Checks, judged)
		if judged.Status == run.Failed && verdict.Status == run.Passed {
			verdict.Outcome = run.Fail(run.ReasonChecks, "the check %s failed: %s", c.Name, judged.Message).Outcome
		}
	}
	return verdict, nil
}

// runInPlace fills in the check's figures, and says why it failed, if it did.
func (r Runner) runInPlace(ctx context.Context, c order.Check, judged *run.Check) (failure string, err error) {
	if err := r.Box.Remove(ctx, sandbox.Artifacts, []string{rewardDir}); err != nil {
		return "", err
	}
	r.Job.Log.Printf("\nchecking: %s", c.Name)
	missed := r.Box.Missed()
	result, err := r.Run(ctx, c, nil)
	judged.ExitCode, judged.DurationMs = result.ExitCode, result.DurationMs
	failure, err = r.failureOf(ctx, c, result, err, judged)
	if failure == "" || err != nil {
		return "", err
	}
	return failure, r.blameNetwork(ctx, c, result, missed)
}

// failureOf says why a check that ended with a result or an error has failed, if it has. It fills in the reward.
func (r Runner) failureOf(ctx context.Context, c order.Check, result check.Result, err error, judged *run.Check) (string, error) {
	switch {
	case errors.Is(err, ErrTimeUp):
		return "it took longer than inPlace.checkTimeout", nil
	case err != nil:
		return "", err
	case c.Reward:
		reward, err := readReward(ctx, r.Box)
		if err != nil {
			return fmt.Sprintf("it exited with %d, and left no reward that is a number", result.ExitCode), nil
		}
		judged.Reward = &reward
		if reward < 1 {
			return fmt.Sprintf("its reward is %g", reward), nil
		}
	case result.ExitCode != 0:
		return fmt.Sprintf("it exited with %d", result.ExitCode), nil
	}
	return "", nil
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
		if named, ok := figures["reward"]; ok {
			reward = named
		}
	} else if data, err = box.ReadFile(ctx, sandbox.Artifacts, rewardDir+"/reward.txt", 1<<10); err == nil {
		reward, err = strconv.ParseFloat(strings.TrimSpace(string(data)), 64)
	}
	if err == nil && (math.IsNaN(reward) || math.IsInf(reward, 0)) {
		err = strconv.ErrRange
	}
	return reward, err
}
