package verifier

import (
	"context"
	"slices"

	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/order"
)

// conduct reads the transcripts that the executor wrote outside the agent's box, if a check is about them.
func (v *verifier) conduct(ctx context.Context) (*check.Conduct, error) {
	var conduct check.Conduct
	if !slices.ContainsFunc(v.checks, func(c order.Check) bool { return c.Transcript != order.Assertion{} }) {
		return &conduct, nil
	}
	for _, ref := range v.Work.Transcripts {
		transcript, err := blob.Read(ctx, v.Blobs, ref.SHA256)
		if err != nil {
			return nil, err
		}
		err = conduct.Read(transcript)
		_ = transcript.Close()
		if err != nil {
			return nil, err
		}
	}
	return &conduct, nil
}
