package gateway

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

// Only these answer a caller without a token.
var publicRoutes = []string{"GET /healthz", "GET /openapi.json", "GET /readyz", "POST /hooks/{trigger}", "POST /v1/session"}

func TestEveryRouteRefusesALowerScopeBeforeItDoesAnything(t *testing.T) {
	var caller access.Token
	var g Gateway // It has no store, so a request that got past the guard would panic.
	handler := g.Handler(func(*http.Request) (access.Token, error) {
		if caller.Scope == "" {
			return caller, problem.New(http.StatusUnauthorized, "no token")
		}
		return caller, nil
	})
	below := map[access.Scope]access.Scope{access.Submit: access.Read, access.Admin: access.Submit, access.Operator: access.Admin}
	var public []string
	for path, item := range g.api.OpenAPI().Paths {
		for _, op := range slices.DeleteFunc([]*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete}, func(op *huma.Operation) bool { return op == nil }) {
			if len(op.Security) == 0 {
				public = append(public, op.Method+" "+path)
				continue
			}
			caller = access.Token{Project: "team", Scope: below[access.Scope(op.Security[0][bearer][0])]}
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), op.Method, strings.NewReplacer("{", "", "}", "").Replace(path), nil))
			if answer.Code != http.StatusForbidden && answer.Code != http.StatusUnauthorized {
				t.Errorf("%s %s answers %d to the scope %q", op.Method, path, answer.Code, caller.Scope)
			}
		}
	}
	slices.Sort(public)
	if !slices.Equal(public, publicRoutes) {
		t.Errorf("public: %q", public)
	}
}
