package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/pkg/api"
)

// AddTrigger stores a trigger. Unless replace is set, its name must be new. If a secret was made for
// it, the reply has that, and it cannot be read again.
func (c *Client) AddTrigger(ctx context.Context, t api.Trigger, replace bool) (api.Trigger, error) {
	if replace {
		return call[api.Trigger](ctx, c, http.MethodPut, path("triggers", t.Name), t)
	}
	return call[api.Trigger](ctx, c, http.MethodPost, path("triggers"), t)
}

// Triggers lists the project's triggers.
func (c *Client) Triggers(ctx context.Context) ([]api.Trigger, error) {
	return call[[]api.Trigger](ctx, c, http.MethodGet, path("triggers"), nil)
}

// Trigger reads a trigger.
func (c *Client) Trigger(ctx context.Context, name string) (api.Trigger, error) {
	return call[api.Trigger](ctx, c, http.MethodGet, path("triggers", name), nil)
}

// DeleteTrigger removes a trigger and its deliveries.
func (c *Client) DeleteTrigger(ctx context.Context, name string) error {
	return send(ctx, c, http.MethodDelete, path("triggers", name), nil)
}

// TestTrigger says what a payload would start. event is the forge's name for it.
func (c *Client) TestTrigger(ctx context.Context, name, event string, payload []byte) (api.Decision, error) {
	return call[api.Decision](ctx, c, http.MethodPost, path("triggers", name, "test")+"?event="+url.QueryEscape(event), payload)
}

// Deliveries lists what became of a trigger's last deliveries, newest first.
func (c *Client) Deliveries(ctx context.Context, name string, limit int) ([]api.Delivery, error) {
	return call[[]api.Delivery](ctx, c, http.MethodGet, fmt.Sprintf("%s?limit=%d", path("triggers", name, "deliveries"), limit), nil)
}

// Webhook says what a trigger's webhook must send, and where Drydock made it.
func (c *Client) Webhook(ctx context.Context, name string) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, http.MethodGet, path("triggers", name, "webhook"), nil)
}

// MakeWebhook makes a trigger's webhook on its forge, or brings it up to date. A repository where that
// fails has a Problem in the reply.
func (c *Client) MakeWebhook(ctx context.Context, name string, w api.Wiring) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, http.MethodPost, path("triggers", name, "webhook"), w)
}

// ReplaceTriggerSecret gives a trigger a new secret, which only the reply has, and puts it in the webhooks that Drydock made.
func (c *Client) ReplaceTriggerSecret(ctx context.Context, name string) (api.Webhook, error) {
	return call[api.Webhook](ctx, c, http.MethodPost, path("triggers", name, "secret"), nil)
}
