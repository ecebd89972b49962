package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// maxMends is how often an agent is asked, as for the iterations of a run.
const maxMends = 3

// orderHere returns an order on the current directory, for one turn of an agent.
func orderHere(task string) (order.Order, error) {
	o := order.Order{TaskPrompt: task, WorkspaceSource: order.Source{Type: order.SourceLocal, Path: "."}, MaxIterations: 1, Keep: order.KeepNever}
	err := o.WorkspaceSource.Anchor(".")
	return o, err
}

func (in *initializer) carryOut(ctx context.Context, o order.Order) (run.Run, error) {
	if err := o.Complete().Err(); err != nil {
		return run.Run{}, err
	}
	r, err := in.submit(ctx, o)
	if err != nil {
		return r, err
	}
	if r, err = in.awaitRun(ctx, r); err == nil && r.Status == run.Canceled {
		in.err.line("%s is written, and has not been shown to work", order.DefaultsFile)
		err = exitWith(r.Status.ExitCode())
	}
	return r, err
}

// try runs the file that was just written, with an agent that does nothing. The order repeats it, since
// a file that git ignores does not reach a sandbox.
func (in *initializer) try(ctx context.Context, content []byte) (t ciconfig.Trial, err error) {
	d, err := order.ParseDefaults(content)
	if err != nil {
		return t, err
	}
	o, err := orderHere("Try " + order.DefaultsFile)
	if err != nil {
		return t, err
	}
	o.Agent = order.Agent{Type: order.AgentCommand, Command: order.Shell(":")}
	o.Setup, o.Checks, o.Services, o.KnownFailures = d.Setup, ciconfig.Bounded(d), d.Services, d.KnownFailures
	o.Limits.Duration = order.RepositoryCeilings.Duration
	in.err.line("\ntrying %s", order.DefaultsFile)
	if t.Run, err = in.carryOut(ctx, o); err != nil {
		return t, err
	}
	t.Failures, err = in.failuresOf(ctx, t.Run)
	return t, err
}

func hasArtifact(r run.Run, name string) bool {
	return slices.ContainsFunc(r.Artifacts, func(a run.Artifact) bool { return a.Name == name })
}

// failuresOf returns every failed test, of which the run itself names only the first few.
func (in *initializer) failuresOf(ctx context.Context, r run.Run) (map[string][]string, error) {
	if !hasArtifact(r, run.TestsFile) {
		return nil, nil
	}
	content, err := in.client.Artifact(ctx, r.ID, run.TestsFile)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var file struct{ Checks []check.Listing }
	if err := json.NewDecoder(content).Decode(&file); err != nil {
		return nil, fmt.Errorf("read %s of %s: %w", run.TestsFile, r.ID, err)
	}
	failures := map[string][]string{}
	for _, c := range file.Checks {
		for _, test := range c.Tests {
			if test.Status == testreport.Failed {
				failures[c.Name] = append(failures[c.Name], test.Name)
			}
		}
	}
	return failures, nil
}

// mendingOrder has no setup and no services, since they may be what is broken.
func (in *initializer) mendingOrder(ctx context.Context, problem string) (order.Order, error) {
	o, err := orderHere(ciconfig.MendingTask(problem))
	if err != nil {
		return o, err
	}
	o.Setup, o.Checks, o.Services, o.Artifacts = []order.Command{}, []order.Check{}, []order.Service{}, []string{order.DefaultsFile}
	if err := in.chooseAgent(ctx, &o, in.agent); err != nil {
		return o, err
	}
	err = o.Complete().Err()
	return o, err
}

// mend has the agent edit the file until a trial works. If none does, the file is put back as it was.
func (in *initializer) mend(ctx context.Context, original []byte, first ciconfig.Trial) ([]byte, ciconfig.Trial, error) {
	problem := first.Problem()
	for range maxMends {
		content, err := in.askAgent(ctx, problem)
		if err != nil {
			return nil, first, err
		}
		if content == nil {
			break
		}
		if d, err := order.ParseDefaults(content); err != nil || len(d.Checks) == 0 {
			problem = fmt.Sprintf("your last edit was dropped, since the file must be valid and have checks (%v); before that: %s", err, first.Problem())
			continue
		}
		content, trial, err := in.tryMended(ctx, content)
		if err != nil || trial.Works() {
			in.err.line("the agent wrote %s; read it before you commit it", order.DefaultsFile)
			return content, trial, err
		}
		problem = trial.Problem()
	}
	in.err.line("the agent did not get it to work, so its edits are dropped: %s", brief(problem))
	return original, first, in.write(original)
}

// askAgent returns the file as the agent left it, or nil if the agent failed.
func (in *initializer) askAgent(ctx context.Context, problem string) ([]byte, error) {
	o, err := in.mendingOrder(ctx, problem)
	if err != nil {
		return nil, err
	}
	in.err.line("\nasking the agent to mend %s", order.DefaultsFile)
	r, err := in.carryOut(ctx, o)
	if err != nil {
		return nil, err
	}
	if r.Status == run.Error || !hasArtifact(r, order.DefaultsFile) {
		in.err.line("the agent left no %s: %s", order.DefaultsFile, oneLine(r.Message))
		return nil, nil
	}
	content, err := in.client.Artifact(ctx, r.ID, order.DefaultsFile)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, input.MaxBytes+1))
}

// tryMended tries the agent's file, and once more with the tests that fail as known, if that is all that it lacks.
func (in *initializer) tryMended(ctx context.Context, content []byte) (_ []byte, trial ciconfig.Trial, err error) {
	for {
		if err := in.write(content); err != nil {
			return nil, trial, err
		}
		if trial, err = in.try(ctx, content); err != nil || len(trial.KnownFailures()) == 0 {
			return content, trial, err
		}
		recorded := ciconfig.WithKnownFailures(content, trial.KnownFailures())
		if _, invalid := order.ParseDefaults(recorded); invalid != nil { // It has the field already, which also ends this loop.
			return content, trial, nil //nolint:nilerr // The trial says what is wrong.
		}
		content = recorded
	}
}
