package gateway

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

type health struct {
	Status string `json:"status" enum:"ok"`
}

func (g *Gateway) healthRoutes() {
	route(g, access.Public, "GET /healthz", huma.Operation{OperationID: "health", Summary: "Whether the process is alive"},
		func(context.Context, string, *none) (*body[health], error) { return reply(health{"ok"}, nil) })
	route(g, access.Public, "GET /readyz", huma.Operation{OperationID: "ready", Summary: "Whether it reaches its database, blob store and bus, has disk space, and is not shutting down"},
		func(ctx context.Context, _ string, _ *none) (*body[health], error) {
			if err := g.Ready(ctx); err != nil {
				slog.WarnContext(ctx, "not ready", "error", err) // The cause may name hosts, and anyone can ask.
				return nil, problem.New(http.StatusServiceUnavailable, "not ready; the server's log says why")
			}
			return reply(health{"ok"}, nil)
		})
	route(g, access.Public, "GET /openapi.json", huma.Operation{OperationID: "describe", Summary: "This document"},
		func(context.Context, string, *none) (*body[any], error) { return reply[any](g.api.OpenAPI(), nil) })
	route(g, access.Read, "GET /metrics", huma.Operation{OperationID: "metrics", Summary: "Prometheus metrics, for a token of the default project"},
		func(_ context.Context, project string, _ *none) (*huma.StreamResponse, error) {
			if project != access.DefaultProject { // They name every project.
				return nil, problem.New(http.StatusForbidden, "this needs a token of the project %q", access.DefaultProject)
			}
			return &huma.StreamResponse{Body: func(hc huma.Context) {
				r, w := humago.Unwrap(hc)
				g.Metrics.ServeHTTP(w, r)
			}}, nil
		})
}
