package gateway

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/access"
)

func TestBodiesOfTooManyValuesAreRefused(t *testing.T) {
	g := Gateway{MCP: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) })}
	handler := g.Handler(func(*http.Request) (access.Token, error) { return access.Owner, nil })
	many := `{"cases":[` + strings.Repeat("0,", maxValues) + "0]}"
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"POST", "/mcp", `[{},{}]`, http.StatusAccepted, ""},
		{"POST", "/mcp", "[" + strings.Repeat("{},", maxBatch) + "{}]", http.StatusBadRequest, "a batch can have"},
		{"POST", "/mcp", many, http.StatusBadRequest, "values"},
		{"PUT", "/v1/suites/a", many, http.StatusBadRequest, "values"},
	} {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(c.method, c.path, strings.NewReader(c.body)))
		if answer.Code != c.status || !strings.Contains(answer.Body.String(), c.says) {
			t.Errorf("%s %.30s: %d %.200s", c.path, c.body, answer.Code, answer.Body)
		}
	}
}
