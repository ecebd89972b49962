package gateway

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

const bearer = "bearer"

type callerKey struct{}

// caller returns who sent the request. On a public route it is nobody, who has no project.
func caller(ctx context.Context) access.Token {
	token, _ := ctx.Value(callerKey{}).(access.Token)
	return token
}

// Bearer identifies a request by its bearer token.
func (g *Gateway) Bearer(r *http.Request) (access.Token, error) {
	return g.Store.Authenticate(r.Context(), BearerToken(r))
}

// BearerToken returns a request's bearer token, or "".
func BearerToken(r *http.Request) string {
	scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, bearer) {
		return ""
	}
	return strings.TrimSpace(value)
}

// guard holds each request to the scope that its route declares, before its body is read.
func guard(identify func(*http.Request) (access.Token, error)) func(huma.Context, func(huma.Context)) {
	return func(hc huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(hc)
		op, started := hc.Operation(), time.Now()
		token, err := authorize(r, op, identify)
		status := 0
		if err == nil {
			if fromBrowser(r) {
				w.Header().Set("Cache-Control", "no-store")
			}
			if len(op.Security) > 0 {
				ctx, done := whileAllowed(w, r, identify)
				defer done()
				hc = huma.WithContext(hc, ctx)
			}
			if token.ID != "" { // The data directory's owner has no token, and no name.
				hc = huma.WithContext(hc, hosting.WithSender(hc.Context(), token.Name))
			}
			next(huma.WithValue(hc, callerKey{}, token))
			status = max(hc.Status(), http.StatusOK)
		} else {
			if status = problem.From(err).Status; status == http.StatusUnauthorized {
				w.Header().Set("WWW-Authenticate", "Bearer")
			}
			problem.Write(w, err)
		}
		telemetry.RequestDone(r.Context(), op.OperationID, status, time.Since(started))
		if r.Method != http.MethodGet {
			slog.InfoContext(r.Context(), "request", "method", r.Method, "path", r.URL.Path, "status", status, "project", token.Project, "token", token.ID)
		}
	}
}

// whileAllowed returns a context that ends soon after a request's token or session does, so that no shell,
// stream or download outlasts it. The caller calls done.
func whileAllowed(w http.ResponseWriter, r *http.Request, identify func(*http.Request) (access.Token, error)) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(r.Context())
	var watcher sync.WaitGroup
	again := r.Clone(ctx)
	watcher.Go(func() {
		for sleep.For(ctx, recheck) {
			if _, err := identify(again); problem.Refused(err) {
				// A download does not look at its context. Others get a moment to say why they ended.
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Second))
				cancel(err)
			}
		}
	})
	return ctx, func() { cancel(nil); watcher.Wait() }
}

func authorize(r *http.Request, op *huma.Operation, identify func(*http.Request) (access.Token, error)) (token access.Token, err error) {
	if len(op.Security) > 0 {
		if token, err = identify(r); err != nil {
			return token, err
		}
		if needed := access.Scope(op.Security[0][bearer][0]); !token.Allows(needed) {
			return token, forbidden(token, needed)
		}
	}
	if op.MaxBodyBytes > 0 && r.ContentLength > op.MaxBodyBytes {
		return token, problem.New(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", op.MaxBodyBytes)
	}
	return token, nil
}

func forbidden(token access.Token, needed access.Scope) error {
	if needed == access.Operator {
		return problem.New(http.StatusForbidden, "this needs an admin token of the project %q", access.DefaultProject)
	}
	return problem.New(http.StatusForbidden, "this needs a token with the scope %s, and yours has %s", needed, token.Scope)
}
