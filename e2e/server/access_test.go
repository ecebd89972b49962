package server_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// TestEveryRouteIsGuarded walks the API's own description, so a new route cannot be forgotten.
func TestEveryRouteIsGuarded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var described struct {
		Paths map[string]map[string]struct{ Security []map[string][]string }
	}
	if err := json.Unmarshal([]byte(want(t, s.Do("", "GET /openapi.json", ""), 200).Body), &described); err != nil {
		t.Fatal(err)
	}
	owner, stranger := s.Token("owner", "admin"), s.Token("stranger", "admin")
	below := map[string]string{"submit": s.Token("owner", "read"), "admin": s.Token("owner", "submit"), "operator": owner}
	mine := s.Ended(owner, s.Submit(owner, s.order("echo two >>file")).ID, run.Passed)
	tokens, _ := s.Client(owner).Tokens(t.Context())
	want(t, s.Do(owner, "PUT /v1/secrets/mine", "value"), 204)
	want(t, s.Do(owner, "PUT /v1/documents/mine", "text"), 200)
	want(t, s.Do(owner, "PUT /v1/templates/mine", "{}"), 200)
	want(t, s.Do(owner, "POST /v1/workspaces", `{"template": "mine", "name": "mine"}`), 201)
	want(t, s.Do(owner, "PUT /v1/suites/mine", `{"id": "", "name": "mine", "cases": ["a"], "runners": ["r"], "repeat": 1, "createdAt": "2026-01-01T00:00:00Z"}`), 204)
	ids := map[string]string{"suites": "mine", "runs": mine.ID, "tokens": tokens[0].ID, "dead-letters": "1", "workspaces": "mine"}
	public, parameter := []string{"/healthz", "/readyz", "/openapi.json"}, regexp.MustCompile(`\{[^}]*\}`)

	for path, operations := range described.Paths {
		for method, op := range operations {
			if len(op.Security) == 0 {
				if !slices.Contains(public, path) && !strings.HasPrefix(path, "/hooks/") && method+" "+path != "post /v1/session" {
					t.Errorf("%s %s is public", method, path)
				}
				continue
			}
			filled := path
			if parts := strings.Split(path, "/"); len(parts) > 3 {
				filled = strings.NewReplacer("{id}", ids[parts[2]], "{name...}", run.PatchFile, "{digest}", strings.Repeat("0", 64)).Replace(path)
			}
			route, scope := strings.ToUpper(method)+" "+parameter.ReplaceAllString(filled, "mine"), op.Security[0]["bearer"][0]
			t.Run(route, func(t *testing.T) {
				want(t, s.Do("", route, "{}"), 401)
				want(t, s.Do("dd_wrong", route, "{}"), 401)
				if lesser := below[scope]; lesser != "" {
					want(t, s.Do(lesser, route, "{}"), 403)
				}
				switch named := filled != path || strings.Contains(path, "{"); {
				case scope == "operator" || path == "/metrics":
					want(t, s.Do(stranger, route, "{}"), 403)
				case named && (method != "put" || strings.HasPrefix(path, "/v1/workspaces/")): // Putting makes the stranger's own.
					body := cmp.Or(map[string]string{"/v1/runs/{id}/continue": `{"prompt": "More."}`, "/v1/runs/{id}/say": `{"text": "More."}`}[path], "{}")
					want(t, s.Do(stranger, route, body), 404)
				case path == "/v1/live" || path == "/v1/runs/live": // They never end, and have a test of their own.
				case method == "get":
					Lacks(t, want(t, s.Do(stranger, route, ""), 200).Body, mine.ID, "mine", tokens[0].ID)
				}
			})
		}
	}
	want(t, s.Do(stranger, "POST /v1/work-orders", JSON(s.order("true", Order{"secrets": []Order{{"name": "mine"}}}))), 422, "no secret")
	want(t, s.Do(stranger, "POST /v1/tokens", `{"name": "n", "scope": "admin", "project": "owner"}`), 403)
	Lacks(t, want(t, s.Do(owner, "GET /v1/secrets/mine", ""), 200).Body, "value")
}

func TestProjectsShareNoSnapshotAndNoUpload(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a, b := s.Token("a", "submit"), s.Token("b", "submit")
	o := Script(Repo(t, Files{"private": "a's own"}), "cat private", Order{"setup": []string{": build"}})
	first := s.Remote(a).Run(o).Want(run.Unchanged, "")
	stored := want(t, s.Do(a, "GET /v1/runs/"+first.ID+"/order", ""), 200).Body
	want(t, s.Do(b, "POST /v1/work-orders", stored), 422, "workspaceSource")
	Contains(t, s.Remote(b).Run(o).Want(run.Unchanged, "").Stderr, "$ : build")
	Lacks(t, s.Remote(a).Run(o).Want(run.Unchanged, "").Stderr, "$ : build")
	want(t, s.Do(b, "PUT /v1/blobs/"+first.Artifacts[0].SHA256, "other content"), 422, "digest")
}

func TestAnOrderCannotUseTheServersOwn(t *testing.T) {
	t.Parallel()
	s, repo := newSite(t), Repo(t, nil)
	for _, source := range []Order{{"type": "local", "path": repo}, {"type": "git", "repository": repo}, {"type": "git", "repository": "file://" + repo}} {
		want(t, s.Do(AdminToken, "POST /v1/work-orders", JSON(s.order("true", Order{"workspaceSource": source}))), 422, "own disk")
	}
	unlisted, _ := HostRepo(t, nil)
	r := s.Ended(AdminToken, s.Submit(AdminToken, s.order("true", Order{"workspaceSource": unlisted})).ID, run.Error)
	Contains(t, r.Message, "DRYDOCK_ALLOW_PRIVATE")
}

func TestTokens(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Env = []string{"DRYDOCK_ADMIN_TOKEN="}
	s := u.Serve()
	first := regexp.MustCompile(`dd_\w+`).FindString(s.Await("DRYDOCK_TOKEN="))
	var made struct{ ID, Token string }
	_ = json.Unmarshal([]byte(s.Remote(first).Must("token", "create", "ci", "--json")), &made)
	want(t, s.Do(made.Token, "GET /v1/runs", ""), 200)
	u.Must("token", "revoke", made.ID) // Whoever has the data directory needs no token.
	want(t, s.Do(made.Token, "GET /v1/runs", ""), 401)
	want(t, s.Do(strings.TrimSpace(u.Must("token", "create", "brief", "--expires-in", "1ms")), "GET /v1/runs", ""), 401)
	if second := u.Drydock("serve", "--listen=127.0.0.1:0", "--nats-listen=127.0.0.1:0"); second.Code != 2 {
		t.Errorf("a second server on one data directory: %v", second)
	}
	Lacks(t, s.Stop(syscall.SIGTERM).Stderr+JSON(ReadTree(t, u.Home)), first, made.Token)
	if again := s.Restart().Stop(syscall.SIGTERM); again.Stdout != "" || again.Code != 0 {
		t.Errorf("the second start: %v", again)
	}
}

func TestBadBodiesAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	post := func(route, body string) Response { return s.Do(AdminToken, route, body, "Expect", "100-continue") }
	for _, route := range []string{"POST /v1/work-orders", "POST /v1/tokens", "PUT /v1/projects/p"} {
		want(t, post(route, strings.Repeat(" ", 5<<20)), http.StatusRequestEntityTooLarge)
		for _, body := range []string{strings.Repeat("[", 1<<20), strings.Repeat(`{"a":`, 1e5) + "1" + strings.Repeat("}", 1e5), "\x00\xff", ""} {
			if r := post(route, body); r.Status != 400 && r.Status != 422 || len(r.Body) > 4096 {
				t.Errorf("%s with %.20q: %d, %.300s", route, body, r.Status, r.Body)
			}
		}
	}
	want(t, post("POST /v1/work-orders", "taskPromt: x"), 422, `"field":"taskPromt"`, `"line":1`, "taskPrompt")
	want(t, s.Do(AdminToken, "GET /v1/runs?status=done", ""), 422, "status")
	want(t, s.Do(AdminToken, "GET /v1/nothing", ""), 404)
}
