// Package executor lets an agent work on a snapshot, and captures its change.
package executor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/pkg/blob"
	"github.com/drydock/drydock/pkg/bus"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/worker"
)

const (
	boxName = "agent"
	// startedFile marks a box that holds the run's whole change, so that it is worth saving.
	startedFile = "started"
)

// Serve starts the service in g.
func Serve(g *bus.Group, w *worker.Worker) { w.Serve(g, run.Execute, execute) }

func execute(ctx context.Context, j *worker.Job) error {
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
	box, err := j.Resume(ctx, boxName, worker.Access{})
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(j.Scratch, startedFile), nil, 0o600); err != nil {
		return err
	}
	agentErr := runAgent(ctx, j, box)
	return worst(agentErr, save(ctx, box))
}

// salvage saves the work of an agent whose worker was killed.
func salvage(ctx context.Context, j *worker.Job) error {
	if _, err := os.Stat(filepath.Join(j.Scratch, startedFile)); err != nil {
		return context.Cause(ctx)
	}
	saving, cancel := worker.Saving(ctx)
	defer cancel()
	snap, err := j.Snapshots.Open(saving, j.Prepared.Snapshot)
	if err != nil {
		return err
	}
	j.Defer(snap.Close)
	box, err := j.Open(saving, boxName, snap, worker.Access{})
	if err != nil {
		return err
	}
	return save(ctx, box)
}

func save(ctx context.Context, box *worker.Box) error {
	ctx, cancel := worker.Saving(ctx)
	defer cancel()
	captureErr := box.Capture(ctx)
	return cmp.Or(captureErr, box.Keep(ctx))
}

// worst prefers what stopped the agent, which often explains the rest. Only a leak outranks it.
func worst(agentErr, saveErr error) error {
	if fault, ok := errors.AsType[*run.Fault](saveErr); ok && fault.Reason == run.ReasonSecret {
		return saveErr
	}
	return cmp.Or(agentErr, saveErr)
}
