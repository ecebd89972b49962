package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/gitea"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

func TestEveryPatternGetsARepositoryOrIsNamed(t *testing.T) {
	var listed []map[string]string
	for n := range 2 * maxMatches {
		listed = append(listed, map[string]string{"full_name": fmt.Sprint("large/", n)})
	}
	listed = append(listed, map[string]string{"full_name": "small/one"}, map[string]string{"full_name": "other/one"})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(listed) }))
	defer server.Close()
	guard, _ := egress.NewGuard([]string{server.Listener.Addr().String()})
	a := Access{Guard: guard, Integration: forge.Integration{
		Type: gitea.Type, URL: server.URL, API: server.URL, Token: "t", Repositories: []string{"large/*", "small/*", "typo/*", "LARGE/0"},
	}}
	c, err := a.expand(t.Context(), "repository", nil)
	if err != nil || !c.more || fmt.Sprint(c.named, c.unmatched) != "[LARGE/0] [typo/*]" {
		t.Fatalf("got %+v, %v", c, err)
	}
	if len(c.matched) != maxMatches+1 || !slices.Contains(c.matched, "small/one") || slices.Contains(c.matched, "large/0") {
		t.Errorf("got %q", c.matched)
	}
}

func TestAWebhookIsOutOfDateOnlyIfItWouldDiffer(t *testing.T) {
	first := trigger.Trigger{Kind: gitea.Type, Hook: "/hooks/p.t", Secret: "one", Events: []string{driver.IssueLabeled}}
	w := Wiring{Server: "https://example.com"}
	w.Made = map[string]string{"a/b": w.digest(first)}
	filtered, rekeyed, widened := first, first, first
	filtered.Filter, rekeyed.Secret, widened.Events = "true", "two", nil
	for changed, want := range map[*trigger.Trigger]bool{&filtered: false, &rekeyed: true, &widened: true} {
		if got := w.Describe(*changed, nil).Repositories[0].Problem; (got != "") != want {
			t.Errorf("%+v: got %q", changed, got)
		}
	}
}
