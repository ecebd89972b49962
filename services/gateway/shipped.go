package gateway

import (
	"context"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/template"
)

func (g *Gateway) shippedRoute() {
	route(g, access.Read, "GET /v1/built-in-templates", huma.Operation{OperationID: "listBuiltInTemplates", Summary: "List the ids of the templates that are Drydock's and not the project's"},
		func(ctx context.Context, project string, _ *none) (*body[[]string], error) {
			own, err := catalog.Templates.Values(ctx, g.Store.Queries, project)
			ids := []string{}
			for _, shipped := range template.Shipped() {
				if !slices.ContainsFunc(own, func(t template.Template) bool { return t.ID == shipped.ID }) {
					ids = append(ids, shipped.ID)
				}
			}
			return reply(ids, err)
		})
}
