package gateway

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/input"
)

func (g *Gateway) mcpRoute() {
	route(g, access.Read, "POST /mcp", huma.Operation{OperationID: "mcp", Summary: "The Model Context Protocol, over streamable HTTP. Each tool needs the scope of its route"},
		func(_ context.Context, _ string, in *struct{ Stream }) (*huma.StreamResponse, error) {
			return &huma.StreamResponse{Body: func(huma.Context) { http.MaxBytesHandler(g.MCP, input.MaxBytes).ServeHTTP(in.writer, in.request) }}, nil
		})
}
