package collector

import (
	"bytes"
	"context"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/receipt"
	"github.com/drydock/drydock/pkg/run"
)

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
