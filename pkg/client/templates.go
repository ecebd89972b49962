package client

import (
	"context"
	"io"
	"net/http"

	"github.com/drydock/drydock/pkg/template"
)

// Providers lists the providers.
func (c *Client) Providers(ctx context.Context) ([]template.Provider, error) {
	return call[[]template.Provider](ctx, c, http.MethodGet, path("providers"), nil)
}

// SaveProvider adds a provider, or replaces one.
func (c *Client) SaveProvider(ctx context.Context, p template.Provider) error {
	return send(ctx, c, http.MethodPost, path("providers"), p)
}

// DeleteProvider removes a provider that nothing uses.
func (c *Client) DeleteProvider(ctx context.Context, id string) error {
	return send(ctx, c, http.MethodDelete, path("providers", id), nil)
}

// Templates lists the templates, without their files.
func (c *Client) Templates(ctx context.Context) ([]template.Template, error) {
	return call[[]template.Template](ctx, c, http.MethodGet, path("templates"), nil)
}

// Template reads a template.
func (c *Client) Template(ctx context.Context, id string) (template.Template, error) {
	return call[template.Template](ctx, c, http.MethodGet, path("templates", id), nil)
}

// SaveTemplate adds a template, or replaces one.
func (c *Client) SaveTemplate(ctx context.Context, t template.Template) error {
	return send(ctx, c, http.MethodPost, path("templates"), t)
}

// DeleteTemplate removes a template that no workspace was made from.
func (c *Client) DeleteTemplate(ctx context.Context, id string) error {
	return send(ctx, c, http.MethodDelete, path("templates", id), nil)
}

// Documents lists the documents.
func (c *Client) Documents(ctx context.Context) ([]template.Document, error) {
	return call[[]template.Document](ctx, c, http.MethodGet, path("documents"), nil)
}

// Document opens a document. The caller closes it.
func (c *Client) Document(ctx context.Context, id string) (io.ReadCloser, error) {
	return c.request(ctx, http.MethodGet, path("documents", id), nil)
}

// SaveDocument stores a document, in place of any with that id.
func (c *Client) SaveDocument(ctx context.Context, id string, content []byte) error {
	return send(ctx, c, http.MethodPut, path("documents", id), content)
}

// DeleteDocument removes a document that no template names.
func (c *Client) DeleteDocument(ctx context.Context, id string) error {
	return send(ctx, c, http.MethodDelete, path("documents", id), nil)
}
