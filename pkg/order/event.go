package order

import (
	"cmp"
	"encoding/json"

	"github.com/drydock/drydock/internal/base/input"
)

// Message is an order as it was published: plain, or as a CloudEvent in either mode.
type Message struct {
	Order
	Project     string // From the header Drydock-Project, or the event's extension "project".
	TraceParent string
}

// ParseMessage reads a published order. header looks one up in any letter case. The message's or the
// event's id is the order's idempotency key, unless it has its own.
func ParseMessage(header func(string) string, body []byte) (m Message, err error) {
	var event struct {
		SpecVersion string          `json:"specversion"`
		ID          string          `json:"id"`
		Source      string          `json:"source"`
		Project     string          `json:"project"`
		TraceParent string          `json:"traceparent"`
		Data        json.RawMessage `json:"data"`
		DataBase64  []byte          `json:"data_base64"`
	}
	envelopeErr := json.Unmarshal(body, &event)
	if event.SpecVersion == "" {
		event.ID, event.Source, event.Project, event.TraceParent = header("ce-id"), header("ce-source"), header("ce-project"), header("ce-traceparent")
	} else {
		var text string
		body = event.Data
		switch {
		case envelopeErr != nil || event.ID == "" || event.Source == "" || len(event.Data)+len(event.DataBase64) == 0:
			return m, input.Refuse("", "a CloudEvent needs an id and a source, both text, and the order as its data")
		case event.DataBase64 != nil:
			body = event.DataBase64
		case json.Unmarshal(event.Data, &text) == nil:
			body = []byte(text)
		}
	}
	m.Project, m.TraceParent = cmp.Or(header("Drydock-Project"), event.Project), event.TraceParent
	if m.Order, err = Parse("", body); err != nil {
		return m, err
	}
	if event.ID != "" {
		event.ID = event.Source + " " + event.ID
	}
	m.IdempotencyKey = cmp.Or(m.IdempotencyKey, header("Idempotency-Key"), header("Nats-Msg-Id"), event.ID)
	return m, nil
}
