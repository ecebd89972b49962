// Package gateway is the HTTP API.
//
// It reads runs from the database and artifacts from the blob store, and asks the scheduler for
// every change to a run. The command line uses it too, without a socket, so a command behaves the
// same with a server and without one.
package gateway

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/validation"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/stall"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/score"
	"github.com/drydock/drydock/services/gateway/schema"
)

// Gateway is the service.
type Gateway struct {
	Store      *store.Store
	Blobs      blob.Store
	Bus        *bus.Bus
	Vault      *vault.Vault
	Guard      *egress.Guard // The address rules for forges.
	ReceiptKey ed25519.PublicKey
	// BusOf returns the bus that carries an owner's runs. Another command's runs are on its bus.
	BusOf func(owner string) (*bus.Bus, error)

	Workspaces    Workspaces
	WorkspaceRoot string // The root path of the provider that always exists.
	Personal      bool   // Its only caller is the owner of the data directory.

	// These answer /mcp, /metrics and /readyz. Only a server has them.
	MCP     http.Handler
	Metrics http.Handler
	Ready   func(context.Context) error

	api     huma.API
	streams map[string]bool // The patterns of the routes that send events.
	apps    forge.Apps
}

func init() {
	// The framework's own refusals take the same form as Drydock's.
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		d := problem.New(status, "%s", message)
		for _, cause := range causes {
			if detail, ok := cause.(huma.ErrorDetailer); ok {
				field, message := inOwnWords(detail.ErrorDetail())
				d.Errors.Add(field, "%s", message)
			}
		}
		if len(d.Errors) > 0 {
			d.Detail = d.Errors.Error()
		}
		return d
	}
}

// inOwnWords names the field as its sender wrote it. The framework starts with "body", and blames a missing field on its parent.
func inOwnWords(detail *huma.ErrorDetail) (field, message string) {
	field, message = detail.Location, detail.Message
	var missing string
	if _, err := fmt.Sscanf(message, validation.MsgExpectedRequiredProperty, &missing); err == nil {
		field, message = field+"."+missing, "required"
	}
	if field == "body" {
		return "", message
	}
	return strings.TrimPrefix(field, "body."), message
}

var boundedJSON = huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: func(data []byte, v any) error {
	if err := checkValues(data); err != nil {
		return err
	}
	return bounded.JSON(data, v)
}}

// maxValues bounds a JSON body, of which the largest names the cases of a suite. It is decoded several times, and each wrong value makes an error of its own.
const maxValues = score.MaxExecutions + 10_000

func checkValues(data []byte) error {
	if shape := bounded.ShapeOf(data); shape.Members+shape.Items > maxValues {
		return fmt.Errorf("it has more than %d values", maxValues)
	}
	return bounded.CheckJSON(data, nil)
}

// Handler returns the API. identify says who sent a request.
func (g *Gateway) Handler(identify func(*http.Request) (access.Token, error)) http.Handler {
	mux := http.NewServeMux()
	g.api = humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0", Info: &huma.Info{Title: "Drydock", Version: "1"},
			Components: &huma.Components{
				Schemas:         schema.NewRegistry("#/components/schemas/"),
				SecuritySchemes: map[string]*huma.SecurityScheme{bearer: {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats: map[string]huma.Format{"application/json": boundedJSON, "json": boundedJSON}, DefaultFormat: "application/json",
	})
	g.api.UseMiddleware(guard(identify), g.watchUpload)
	g.runRoutes()
	g.streamRoutes()
	g.liveRoute(mux)
	g.underWayRoutes()
	g.uploadRoutes()
	g.secretRoutes()
	g.integrationRoutes()
	g.triggerRoutes()
	g.tokenRoutes()
	g.deadLetterRoutes()
	g.libraryRoutes()
	g.workspaceRoutes()
	g.toolRoutes()
	g.changeRoutes()
	g.repositoryRoutes()
	g.overviewRoutes()
	g.suiteRoutes()
	g.attachmentRoutes()
	g.sessionRoutes()
	g.mcpRoute()
	g.healthRoutes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			problem.Write(w, noRoute(mux, w, r))
			return
		}
		mux.ServeHTTP(w, r.WithContext(telemetry.Continue(r.Context(), r.Header.Get)))
	})
}

// watchUpload holds a body that may take any time to keep coming. Commands on the data directory have no limit.
func (g *Gateway) watchUpload(hc huma.Context, next func(huma.Context)) {
	if !g.Personal && hc.Operation().BodyReadTimeout < 0 {
		r, w := humago.Unwrap(hc)
		done := stall.Upload(w, r)
		defer done()
	}
	next(hc)
}

// noRoute tells a wrong method from a wrong path.
func noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) error {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); pattern != "" {
			w.Header().Add("Allow", method)
		}
	}
	if allowed := w.Header().Values("Allow"); allowed != nil {
		return problem.New(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, " or "))
	}
	return problem.New(http.StatusNotFound, "there is no such route; see /openapi.json")
}

// OpenAPI describes the API.
func OpenAPI() *huma.OpenAPI {
	var g Gateway
	g.Handler(nil)
	return g.api.OpenAPI()
}

// body is a response that is only a body.
type body[T any] struct{ Body T }

func reply[T any](v T, err error) (*body[T], error) { return &body[T]{v}, err }

type none = struct{}

// route registers a handler for "METHOD /path", for callers with a scope. The handler gets the
// caller's project, and must look at nothing of another.
func route[In, Out any](g *Gateway, scope access.Scope, pattern string, op huma.Operation, handle func(ctx context.Context, project string, in *In) (*Out, error)) {
	op.Method, op.Path, _ = strings.Cut(pattern, " ")
	op.MaxBodyBytes, op.BodyReadTimeout = cmp.Or(op.MaxBodyBytes, input.MaxBytes), cmp.Or(op.BodyReadTimeout, time.Minute)
	if _, streamed := any(new(In)).(interface{ readsOwnBody() }); streamed {
		op.BodyReadTimeout = -1
	}
	if scope != access.Public {
		op.Security = []map[string][]string{{bearer: {string(scope)}}}
	}
	// The framework reads any body that has a schema, so a Stream's is described only once it has looked.
	if _, streamed := any(new(In)).(huma.Resolver); streamed && op.RequestBody != nil {
		described := *op.RequestBody
		op.RequestBody = &huma.RequestBody{}
		defer func() { *op.RequestBody = described }()
	}
	huma.Register(g.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, caller(ctx).Project, in)
		if err == nil {
			return out, nil
		}
		details := problem.From(err)
		if details.Status >= http.StatusInternalServerError && ctx.Err() == nil {
			slog.WarnContext(ctx, "request failed", "route", pattern, "error", err)
		}
		if details.Status == http.StatusTooManyRequests || details.Status == http.StatusServiceUnavailable {
			return nil, huma.ErrorWithHeaders(details, http.Header{"Retry-After": {"10"}})
		}
		return nil, details
	})
}
