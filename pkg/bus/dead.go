package bus

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/drydock/drydock/pkg/input"
)

const reasonHeader = "Drydock-Reason"

// bury keeps a message that can never be handled, with the reason.
func (b *Bus) bury(ctx context.Context, subject string, header nats.Header, body []byte, reason error) error {
	return b.Publish(ctx, Message{
		Subject: deadSubject + strings.TrimPrefix(subject, "drydock."), Body: body,
		Header: map[string]string{reasonHeader: input.Clip(strings.Join(strings.Fields(reason.Error()), " ")), "traceparent": header.Get("traceparent")},
	})
}
