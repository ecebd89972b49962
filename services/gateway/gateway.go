// Package gateway is the HTTP API.
//
// It reads runs from the database and artifacts from the blob store, and asks the scheduler for
// every change to a run. The command line uses it too, without a socket, so a command behaves the
// same with a server and without one.
package gateway

import (
	"context"
	"crypto/ed25519"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/blob"
	"github.com/drydock/drydock/pkg/bus"
	"github.com/drydock/drydock/pkg/input"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/store"
	"github.com/drydock/drydock/pkg/telemetry"
	"github.com/drydock/drydock/pkg/vault"
)

// Gateway is the service.
type Gateway struct {
	Store      *store.Store
	Blobs      blob.Store
	Bus        *bus.Bus
	Vault      *vault.Vault
	ReceiptKey ed25519.PublicKey
	// BusOf returns the bus that carries an owner's runs. Another command's runs are on its bus.
	BusOf func(owner string) (*bus.Bus, error)

	api huma.API
}

func init() {
	// The framework's own refusals take the same form as Drydock's.
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		d := problem.New(status, "%s", message)
		for _, cause := range causes {
			if detail, ok := cause.(huma.ErrorDetailer); ok {
				d.Errors.Add(strings.TrimPrefix(detail.ErrorDetail().Location, "body."), "%s", detail.ErrorDetail().Message)
			}
		}
		if len(d.Errors) > 0 {
			d.Detail = d.Errors.Error()
		}
		return d
	}
}

// Handler returns the API.
func (g *Gateway) Handler() http.Handler {
	mux := http.NewServeMux()
	g.api = humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0", Info: &huma.Info{Title: "Drydock", Version: "1"},
			Components: &huma.Components{Schemas: api.NewRegistry("#/components/schemas/")},
		},
		Formats: huma.DefaultFormats, DefaultFormat: "application/json",
	})
	g.runRoutes()
	g.streamRoutes()
	g.secretRoutes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mux.ServeHTTP(w, r.WithContext(telemetry.Continue(r.Context(), r.Header.Get)))
	})
}

// OpenAPI describes the API.
func OpenAPI() *huma.OpenAPI {
	var g Gateway
	g.Handler()
	return g.api.OpenAPI()
}

// body is a response that is only a body.
type body[T any] struct{ Body T }

func reply[T any](v T, err error) (*body[T], error) { return &body[T]{v}, err }

type none = struct{}

// route registers a handler for "METHOD /path". The handler gets the caller's project.
func route[In, Out any](g *Gateway, pattern string, op huma.Operation, handle func(ctx context.Context, project string, in *In) (*Out, error)) {
	op.Method, op.Path, _ = strings.Cut(pattern, " ")
	if op.MaxBodyBytes == 0 {
		op.MaxBodyBytes = input.MaxBytes
	}
	huma.Register(g.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, store.DefaultProject, in)
		if err == nil {
			return out, nil
		}
		if !problem.Refused(err) && ctx.Err() == nil {
			slog.DebugContext(ctx, "request failed", "route", pattern, "error", err)
		}
		return nil, problem.From(err)
	})
}
