package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/gitguard"
	"github.com/drydock/drydock/pkg/run"
)

// maxDiffLines is how much of a diff follows the verdict. "drydock diff" has it all.
const maxDiffLines = 1000

// awaitRun shows a run's progress, and returns it once it has ended. If ctx ends first, the run is
// canceled, and awaitRun still waits for it, so that its work is saved and nothing is left running.
func (a *app) awaitRun(ctx context.Context, r run.Run) (run.Run, error) {
	a.err.line("%s", a.err.paint(dim, r.ID))
	waiting, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	const canceling = "canceling; press Ctrl-C again to stop waiting"
	inPlace, view := a.err.terminal && !a.verbose, newStageView(time.Now())
	defer context.AfterFunc(ctx, func() {
		if inPlace {
			view.note(canceling)
		} else {
			a.err.line("\n" + canceling)
		}
		if _, err := a.client.Cancel(waiting, r.ID); err != nil {
			giveUp(fmt.Errorf("cancel %s: %w", r.ID, err))
		}
	})()
	// Progress is a courtesy: if it cannot be shown, the verdict still can.
	if inPlace {
		return a.followInPlace(waiting, view, r.ID)
	}
	_ = a.follow(waiting, &progress{to: a.err, reminds: true}, r.ID, true)
	return a.client.Wait(waiting, r.ID)
}

// awaitAndReport waits for a run, prints its verdict and diff, and copies its artifacts to out, if that is given.
func (a *app) awaitAndReport(ctx context.Context, r run.Run, out string) error {
	r, err := a.awaitRun(ctx, r)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	copyErr := a.copyArtifacts(ctx, r, out)
	if a.json {
		err = a.out.json(r)
	} else {
		a.err.line("")
		a.summary(r)
		if r.ChangedFileCount > 0 {
			a.out.line("")
			err = a.showDiff(ctx, r, maxDiffLines)
		}
		a.nextSteps(r)
	}
	if copyErr != nil {
		a.json = false // The run is the one JSON value on standard output.
		return copyErr
	}
	// The verdict's exit code outranks a reader that hung up.
	return errors.Join(exitWith(r.Status.ExitCode()), err)
}

// prepareOut finds out before the run, not after it, that the artifacts have nowhere to go.
func prepareOut(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return input.Refuse("--out", "%v", err)
	}
	return nil
}

func (a *app) copyArtifacts(ctx context.Context, r run.Run, dir string) error {
	if dir == "" {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, artifact := range r.Artifacts {
		if copyErr := a.copyArtifact(ctx, r.ID, root, artifact.Name); copyErr != nil {
			err = errors.Join(err, fmt.Errorf("copy the artifact %s of %s: %w", artifact.Name, r.ID, copyErr))
		}
	}
	return err
}

func (a *app) copyArtifact(ctx context.Context, id string, root *os.Root, name string) error {
	content, err := a.client.Artifact(ctx, id, name)
	if err != nil {
		return err
	}
	defer content.Close()
	name = gitguard.HarmlessName(name)
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	return atomicfile.WriteIn(root, name, 0o666, atomicfile.Reader(content))
}
