package trigger

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/callback"
	"github.com/drydock/drydock/pkg/problem"
)

const maxDepth = 64

// Occasion is a webhook that was accepted, or a scheduled time.
type Occasion struct {
	// Identity is the same when it comes again. It is made only of what is signed.
	Identity string    `json:"identity"`
	Time     time.Time `json:"time"`
	Name     string    `json:"name,omitempty"` // The forge's name for the event.
	Body     []byte    `json:"body,omitempty"`
}

// Scheduled returns the occasion of a cron trigger's time.
func Scheduled(at time.Time) Occasion {
	return Occasion{Identity: at.UTC().Format(time.RFC3339), Time: at}
}

// Accept checks that a webhook is the trigger's. Nothing of the body is parsed before that.
func (t Trigger) Accept(header http.Header, body []byte, now time.Time) (Occasion, error) {
	f := forge.Of(t.Kind)
	identity, genuine := body, false // A forge does not sign its delivery's id, so a replay could have a new one.
	if t.Kind == Standard || f.StandardWebhooks && header.Get(webhooks.HeaderWebhookSignature) != "" {
		signer, err := callback.Signer([]byte(t.Secret))
		genuine = err == nil && t.Secret != "" && signer.Verify(body, header) == nil
		if t.Kind == Standard {
			identity = []byte(header.Get(webhooks.HeaderWebhookID))
		}
	} else {
		genuine = f.Signed != nil && t.Secret != "" && f.Signed(header, body, t.Secret)
	}
	if !genuine {
		return Occasion{}, problem.New(http.StatusUnauthorized, "the signature is missing, wrong or too old; give the webhook this trigger's secret")
	}
	sum := sha256.Sum256(identity)
	o := Occasion{Identity: hex.EncodeToString(sum[:]), Time: now, Body: body}
	for _, name := range f.EventHeaders {
		o.Name = cmp.Or(o.Name, input.Clip(header.Get(name)))
	}
	_, err := o.payload()
	return o, err
}

func (o Occasion) payload() (map[string]any, error) {
	payload := map[string]any{}
	if len(o.Body) == 0 {
		return payload, nil
	}
	if bounded.ShapeOf(o.Body).Depth > maxDepth {
		return nil, input.Refuse("", "the payload is nested more than %d deep", maxDepth)
	}
	if err := bounded.CheckJSON(o.Body, nil); err != nil {
		return nil, input.Refuse("", "the payload cannot be read: %v", err)
	}
	if json.Unmarshal(o.Body, &payload) != nil {
		return nil, input.Refuse("", "the payload is not a JSON object; set the webhook's content type to application/json")
	}
	return payload, nil
}
