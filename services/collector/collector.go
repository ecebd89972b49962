// Package collector ends a run: it joins its logs, lists its artifacts, signs its receipt and opens its pull request.
package collector

import (
	"bytes"
	"context"

	"github.com/drydock/drydock/internal/forge/publish"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/receipt"
	"github.com/drydock/drydock/pkg/run"
)

// Serve starts the service in g.
func Serve(g *bus.Group, w *job.Worker) { w.Serve(g, run.Collect, collect) }

func collect(ctx context.Context, j *job.Job) error {
	saving, cancel := job.Saving(ctx) // A canceled run keeps what it has.
	defer cancel()
	if patch := j.Work.Change.Patch; patch.SHA256 != "" {
		j.Result.Files = append(j.Result.Files, run.Artifact{Name: run.PatchFile, Ref: patch})
	}
	// A bootstrap's snapshot is one run's alone. What stays, as when it is in use, goes as the cache fills.
	if j.Order.Bootstrap != nil && j.Prepared.Snapshot != "" && j.Order.Keep != order.KeepAlways && (j.Order.Keep == order.KeepNever || j.Draft.Status.ExitCode() == 0) {
		_ = j.Snapshots.Evict(j.Prepared.Snapshot)
	}
	if err := joinParts(saving, j); err != nil {
		return err
	}
	if err := sign(saving, j); err != nil || !publish.Wanted(j.Task) {
		return err
	}
	return publish.Publish(ctx, j)
}

// joinParts makes one artifact of the parts that share a name, such as each iteration's agent.log.
func joinParts(ctx context.Context, j *job.Job) error {
	var names []string
	parts := map[string][]run.Artifact{}
	for _, part := range j.Parts {
		if parts[part.Name] == nil {
			names = append(names, part.Name)
		}
		parts[part.Name] = append(parts[part.Name], part)
	}
	for _, name := range names {
		if len(parts[name]) == 1 {
			j.Result.Files = append(j.Result.Files, parts[name][0])
			continue
		}
		joined, err := j.Temp()
		if err != nil {
			return err
		}
		for _, part := range parts[name] {
			if err := blob.Copy(ctx, j.Blobs, part.SHA256, joined); err != nil {
				return err
			}
		}
		if err := j.Save(ctx, name, joined); err != nil {
			return err
		}
	}
	return nil
}

// sign adds the run's receipt. A run that never reached its agent has no change to speak of.
func sign(ctx context.Context, j *job.Job) error {
	if j.Work.Change.Patch.SHA256 == "" {
		return nil
	}
	key, err := bus.Signer.AskUntilAnswered(ctx, j.Bus, j.Requester)
	if err != nil {
		return err
	}
	signed, err := receipt.Sign(ctx, key, receipt.For(*j.Draft, j.Order, j.Prepared, j.Work.Change.Patch))
	if err != nil {
		return err
	}
	return j.Save(ctx, run.ReceiptFile, bytes.NewReader(signed))
}
