package collector

import (
	"bytes"
	"context"

	"github.com/drydock/drydock/pkg/receipt"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/worker"
)

// sign adds the run's receipt. A run that never reached its agent has no change to speak of.
func (c *Collector) sign(ctx context.Context, j *worker.Job) error {
	if j.Work.Change.Patch.SHA256 == "" {
		return nil
	}
	signed, err := receipt.Sign(ctx, c.Signer, receipt.For(*j.Draft, j.Order, j.Prepared, j.Work.Change.Patch))
	if err != nil {
		return err
	}
	return j.Save(ctx, run.ReceiptFile, bytes.NewReader(signed))
}
