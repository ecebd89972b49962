package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// firstGiven picks the order's list, else the repository's, else the detected one. An empty list is
// given; only a nil one is not.
func firstGiven[T any](lists ...[]T) []T {
	for _, list := range lists {
		if list != nil {
			return list
		}
	}
	return nil
}

// Checks returns what the run must pass. It depends only on the order and the base commit, so it is
// fixed before the agent starts.
func (j *Job) Checks(snap *snapshot.Snapshot) []order.Check {
	return firstGiven(j.Order.Checks, snap.Defaults.Checks, snap.Detected.Checks)
}

// KnownFailures returns the tests that may go on failing.
func (j *Job) KnownFailures(snap *snapshot.Snapshot) order.KnownFailures {
	return firstGiven(j.Order.KnownFailures, snap.Defaults.KnownFailures)
}

// Proving returns how far to go in proving the change.
func (j *Job) Proving(snap *snapshot.Snapshot) order.Proving {
	return j.Order.ProvingOver(snap.Defaults.Proving)
}

// Reuses reports whether the checks may build on earlier runs' baselines: their results, and what they compiled.
func (j *Job) Reuses(snap *snapshot.Snapshot) bool {
	allowed := cmp.Or(j.Order.Reuse, snap.Defaults.Reuse)
	return !j.Afresh && (allowed == nil || *allowed)
}

// Reused notes work that the job has not had to do, for the run to tell of.
func (j *Job) Reused(what string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Contains(j.Result.Reused, what) {
		j.Result.Reused = append(j.Result.Reused, what)
	}
}

// BoxLimits returns an order's limits, for a box that has no services to share them with.
func BoxLimits(limits order.Limits) sandbox.Limits {
	return sandbox.Limits{CPU: float64(limits.CPU), Memory: int64(limits.Memory), Disk: int64(limits.Disk), Processes: limits.Processes}
}

// ChecksAreDetected reports whether neither the order nor the repository names the checks.
func (j *Job) ChecksAreDetected(snap *snapshot.Snapshot) bool {
	return j.Order.Checks == nil && snap.Defaults.Checks == nil
}

// LogDetection says what the detected checks leave out, if they are the run's.
func (j *Job) LogDetection(snap *snapshot.Snapshot) {
	if j.ChecksAreDetected(snap) {
		for _, note := range snap.Detected.Notes {
			j.Log.Printf("%s", note)
		}
	}
}

// Protected returns the globs of the paths that are never part of the change.
func (j *Job) Protected(snap *snapshot.Snapshot) []string {
	if j.Order.Question {
		return []string{"**"}
	}
	globs := slices.Concat(j.Order.Protect, snap.Defaults.Protect)
	for _, f := range j.Order.Overrides.Files {
		if isSecret(f) && !strings.HasPrefix(f.Path, order.HomePrefix) {
			globs = append(globs, order.Literal(f.Path))
		}
	}
	return globs
}

// SetupCommands returns the order's, else the repository's, else those that were detected.
func (j *Job) SetupCommands(s *snapshot.Snapshot, detected ecosystem.Plan) []order.Command {
	return firstGiven(j.Order.Setup, s.Defaults.Setup, detected.Setup)
}

// Agent returns how to run the order's agent. A program or a credential that is missing is the run's fault.
func (j *Job) Agent(ctx context.Context) (*agent.Plan, error) {
	plan, err := j.Agents.Plan(ctx, j.Order, j.Lookup)
	if problems, ok := errors.AsType[input.Problems](err); ok {
		return nil, run.Abort(run.ReasonSetup, "%v", problems)
	}
	return plan, err
}
