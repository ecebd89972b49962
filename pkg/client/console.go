package client

import (
	"context"
	"fmt"
	"net/http"

	"github.com/drydock/drydock/pkg/api"
)

// SignInLink makes a link that signs one browser in to the console, with the client's rights.
func (c *Client) SignInLink(ctx context.Context) (api.SignInLink, error) {
	return call[api.SignInLink](ctx, c, http.MethodPost, path("session", "links"), nil)
}

// Overview returns the project's queue, and sums over its runs for each of the last so many days, in UTC.
func (c *Client) Overview(ctx context.Context, days int) (api.Overview, error) {
	return call[api.Overview](ctx, c, http.MethodGet, fmt.Sprintf("%s?periods=%d", path("overview"), days), nil)
}
