package client

import (
	"context"
	"net/http"

	"github.com/drydock/drydock/pkg/api"
)

// SetSecret stores a secret, in place of any with that name. Nothing reads it back.
func (c *Client) SetSecret(ctx context.Context, name string, value []byte) error {
	return send(ctx, c, http.MethodPut, path("secrets", name), value)
}

// Secrets lists the project's secrets.
func (c *Client) Secrets(ctx context.Context) ([]api.Secret, error) {
	return call[[]api.Secret](ctx, c, http.MethodGet, path("secrets"), nil)
}

// DeleteSecret removes a secret.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return send(ctx, c, http.MethodDelete, path("secrets", name), nil)
}
