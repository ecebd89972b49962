package bus

import (
	"context"
	"time"

	"github.com/drydock/drydock/pkg/run"
)

// AwaitBaseline returns a claim's standing once no worker is measuring its run's baseline.
func (b *Bus) AwaitBaseline(ctx context.Context, claim run.Claim) (Standing, error) {
	pokes, unwatch, err := b.Watch(PokeSubject(claim.Run))
	if err != nil {
		return Standing{}, err
	}
	defer unwatch()
	for {
		// The scheduler may be restarting. A claim that is lost, or a run that stops, ends ctx.
		standing, err := Heartbeat.askWithRetries(ctx, b, run.Beat{Claim: claim}, run.Lease)
		if err == nil && standing.Held && standing.Stop == nil && standing.Measuring != run.BaselineUnderWay {
			return standing, nil
		}
		select {
		case <-ctx.Done():
			return standing, context.Cause(ctx)
		case <-pokes:
		case <-time.After(run.Lease / 6):
		}
	}
}
