package server_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestNothingStoredByNameIsOverwrittenUnseen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	suite := func(name string) string {
		return JSON(Order{"id": "", "name": name, "cases": []string{"a"}, "runners": []string{"r"}, "repeat": 1, "createdAt": "2026-01-01T00:00:00Z"})
	}
	trigger := func(schedule string) string {
		return JSON(Order{"kind": "cron", "schedule": schedule, "order": s.order("true")})
	}
	forge := func(pattern string) string {
		return JSON(Order{"type": "git", "url": "https://git.example.com", "token": "made-up", "repositories": []string{pattern}})
	}
	provider := func() string { return JSON(Order{"id": "p", "type": "local", "rootPath": t.TempDir()}) }
	for _, kind := range []struct{ path, write, first, second string }{
		{"/v1/secrets/S", "PUT /v1/secrets/S", "one", "two"},
		{"/v1/documents/d", "PUT /v1/documents/d", "one", "two"},
		{"/v1/templates/t", "POST /v1/templates", `{"id": "t"}`, `{"id": "t", "name": "Two"}`},
		{"/v1/templates/u", "PUT /v1/templates/u", `{}`, `{"name": "Two"}`},
		{"/v1/providers/p", "POST /v1/providers", provider(), provider()},
		{"/v1/integrations/i", "PUT /v1/integrations/i", forge("a/*"), forge("b/*")},
		{"/v1/triggers/t", "PUT /v1/triggers/t", trigger("0 0 29 2 *"), trigger("0 1 29 2 *")},
		{"/v1/suites/s", "PUT /v1/suites/s", suite("one"), suite("two")},
		{"/v1/projects/p", "PUT /v1/projects/p", `{"queue": 1}`, `{"queue": 2}`},
	} {
		t.Run(kind.write, func(t *testing.T) {
			succeeds := func(r Response) { want(t, r, min(r.Status, 204)) }
			tag := func() string { return want(t, s.Do(AdminToken, "GET "+kind.path, ""), 200).Header.Get("ETag") }
			succeeds(s.Do(AdminToken, kind.write, kind.first, "If-None-Match", "*"))
			first := tag()
			want(t, s.Do(AdminToken, kind.write, kind.second, "If-None-Match", "*"), 412, "exists already")
			succeeds(s.Do(AdminToken, kind.write, kind.second, "If-Match", first))
			second := tag()
			want(t, s.Do(AdminToken, kind.write, kind.first, "If-Match", first), 412, "has been changed")
			if kind.path == "/v1/projects/p" { // A project cannot be deleted.
				return
			}
			want(t, s.Do(AdminToken, "DELETE "+kind.path, "", "If-Match", first), 412)
			succeeds(s.Do(AdminToken, "DELETE "+kind.path, "", "If-Match", second))
			want(t, s.Do(AdminToken, kind.write, kind.first, "If-Match", second), 412, "has been deleted")
		})
	}
}

func TestEveryWayToStartARunTakesAKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.Ended(AdminToken, s.Submit(AdminToken, s.order("echo two >>file")).ID, run.Passed)
	want(t, s.Do(AdminToken, "PUT /v1/templates/t", JSON(Order{"checks": Checks("true")})), 200)
	want(t, s.Do(AdminToken, "POST /v1/workspaces", `{"template": "t", "name": "w"}`), 201)
	base := "POST /v1/runs/" + first.ID
	for route, body := range map[string]string{base + "/again": "", base + "/verify": "", base + "/continue": `{"prompt": "More."}`, "POST /v1/workspaces/w/submit": ""} {
		for range 2 {
			want(t, s.Do(AdminToken, route, body, "Idempotency-Key", route, "Content-Type", "application/json"), 202)
		}
	}
	var page struct{ Runs []run.Run }
	decode(t, s.Do(AdminToken, "GET /v1/runs", ""), &page)
	if len(page.Runs) != 5 {
		t.Errorf("there are %d runs", len(page.Runs))
	}
	Lacks(t, want(t, s.Do(AdminToken, base+"/say", "{}", "Content-Type", "application/json"), 422, `"field":"text"`).Body, "body")
}
