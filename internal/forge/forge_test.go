package forge

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/sandbox/egress"
)

func TestCovers(t *testing.T) {
	hub := Integration{Type: GitHub, URL: "https://github.com", Repositories: []string{"acme/*", "ada/Own"}}
	lab := Integration{Type: GitLab, URL: "https://example.com/lab", Repositories: []string{"web/**", "ops/*"}}
	plain := Integration{Type: Git, URL: "ssh://example.com:2222", Repositories: []string{"srv/Repo"}}
	for _, c := range []struct {
		i             Integration
		address, want string
	}{
		{hub, "https://GitHub.com:443/Acme/Shop.git/", "Acme/Shop"},
		{hub, "git@github.com:ada/own", "ada/own"},
		{hub, "https://github.com/acme/shop.git/info/lfs", "acme/shop"},
		{hub, "http://github.com/acme/shop", ""},
		{hub, "git://github.com/acme/shop", ""},
		{hub, "https://github.com:8443/acme/shop", ""},
		{hub, "https://github.com.example.org/acme/shop", ""},
		{hub, "https://github.com@example.org/acme/shop", ""},
		{hub, "https://github.com/acme-evil/shop", ""},
		{hub, "https://github.com/ada/own2", ""},
		{hub, "https://github.com/acme/..", ""},
		{hub, "https://github.com/acme/a%2F..%2F..%2Fother%2Fb", ""},
		{hub, "https://github.com/acme/%252e%252e", ""},
		{lab, "https://example.com/lab/web/a/b/c.git", "web/a/b/c"},
		{lab, "git@example.com:web/a.git", "web/a"},
		{lab, "https://example.com/web/a", ""},
		{lab, "https://example.com/lab/ops/a/b", ""},
		{lab, "https://example.com/lab/web/../ops/a/b", ""},
		{lab, "https://example.com/lab/web/a/-/raw", ""},
		{plain, "ssh://git@example.com:2222/srv/Repo.git", "srv/Repo"},
		{plain, "ssh://git@example.com:2222/srv/repo.git", ""},
		{plain, "git@example.com:srv/Repo", ""},
	} {
		if got, _ := c.i.Covers(c.address); got != c.want {
			t.Errorf("%s: got %q, want %q", c.address, got, c.want)
		}
	}
	exact := Integration{Name: "exact", Type: GitHub, URL: hub.URL, Repositories: []string{"acme/shop"}}
	if chosen, _, _ := Choose([]Integration{hub, exact, hub}, "https://github.com/acme/shop"); chosen.Name != "exact" {
		t.Errorf("chose %+v", chosen)
	}
}

func FuzzCovers(f *testing.F) {
	f.Add("https://example.com/web/a/../b.git")
	f.Add("https://u:p@example.com/web/a")
	i := Integration{Type: GitLab, URL: "https://example.com", Repositories: []string{"web/**"}}
	f.Fuzz(func(t *testing.T, address string) {
		repository, score := i.Covers(address)
		if score > 0 && (path.Clean(repository) != repository || !strings.HasPrefix(strings.ToLower(repository), "web/")) {
			t.Fatalf("%q is taken for %q", address, repository)
		}
		if u, err := url.Parse(address); score > 0 && err == nil && u.Host != "" && !strings.EqualFold(u.Hostname(), "example.com") {
			t.Fatalf("%q is another host", address)
		}
	})
}

func TestAVariableIsOnlyForItsHost(t *testing.T) {
	env := map[string]string{"GITHUB_TOKEN": "hub", "GH_HOST": "ghe.example.com", "GITLAB_HOST": "https://lab.example.com", "GITLAB_TOKEN": "lab", "GITEA_TOKEN": "tea"}
	for address, want := range map[string]string{
		"git@github.com:a/b.git": "github hub", "https://ghe.example.com/a/b": "github ", "https://lab.example.com/a/b/c": "gitlab lab",
		"https://gitlab.com/a/b": "gitlab ", "https://codeberg.org/a/b": "gitea ", "http://github.com/a/b": " ", "https://example.org/a/b": " ",
	} {
		if i := fromEnvironment(func(name string) string { return env[name] }, address); i.Type+" "+i.Token != want {
			t.Errorf("%s: got %s %s, want %s", address, i.Type, i.Token, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request went to another origin") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/limited":
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10))
			w.WriteHeader(http.StatusForbidden)
		case "/denied":
			http.Error(w, `{"message": "Resource not accessible"}`, http.StatusForbidden)
		case "/away":
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case "/renamed":
			http.Redirect(w, r, "/", http.StatusMovedPermanently)
		case "/login":
			_, _ = w.Write([]byte("<html>"))
		case "/down":
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()
	guard, _ := egress.NewGuard([]string{server.Listener.Addr().String(), elsewhere.Listener.Addr().String()})
	for route, lasting := range map[string]bool{"/limited": false, "/down": false, "/denied": true, "/away": true, "/renamed": true, "/login": true} {
		if err := newRest(guard, server.URL, "Bearer t").send(t.Context(), http.MethodPost, route, object{}); err == nil || Lasting(err) != lasting {
			t.Errorf("%s: %v", route, err)
		}
	}
	closed, _ := egress.NewGuard(nil)
	if _, err := newRest(closed, elsewhere.URL, "").get(t.Context(), "/"); !Lasting(err) {
		t.Errorf("a private address that was not opened: %v", err)
	}
}

func TestEvents(t *testing.T) {
	for _, c := range []struct{ forge, name, payload, want string }{
		{GitHub, "issues", `{"action":"labeled","label":{"name":"x"},"sender":{"login":"ada"},"issue":{"user":{"login":"eve"}},"repository":{"default_branch":"main"}}`, "issue.labeled ada main x false"},
		{GitHub, "issue_comment", `{"action":"edited"}`, "github.issue_comment.edited    false"},
		{GitHub, "pull_request", `{"action":"opened","pull_request":{"number":4,"head":{"ref":"main","repo":null},"base":{"repo":{"id":1}}}}`, "pull.opened  refs/pull/4/head  true"},
		{GitHub, "workflow_run", `{"action":"completed","repository":{"id":1},"workflow_run":{"conclusion":"failure","head_branch":"main","head_repository":{"id":2}}}`, "ci.failed  main  true"},
		{GitHub, "push", `{"ref":"refs/heads/gone","after":"0000"}`, "github.push    false"},
		{GitLab, "", `{"object_kind":"issue","object_attributes":{"action":"update"},"changes":{"labels":{"previous":[{"title":"a"}],"current":[{"title":"a"},{"title":"b"}]}}}`, "issue.labeled   b false"},
		{GitLab, "", `{"object_kind":"note","object_attributes":{"action":"update"},"issue":{"iid":1}}`, "gitlab.note.update    false"},
		{GitLab, "", `{"object_kind":"push","ref":"refs/heads/a/b","after":"1","user_username":"ada"}`, "push ada a/b  false"},
		{Bitbucket, "repo:push", `{"push":{"changes":[{"new":{"type":"branch","name":"b","target":{"hash":"1"}}}]}}`, "push  b  false"},
	} {
		e := read(c.forge, c.name, c.payload)
		if got := strings.Join([]string{e.Type, e.Sender, e.Branch, strings.Join(e.Added, ","), strconv.FormatBool(e.Fork)}, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.payload, got, c.want)
		}
	}
}

// Without its commit, one failure would be taken for another, or for one of the default branch.
func TestFailedCIHasItsCommit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(map[string]string{"/projects/a/b/merge_requests/7": `{"sha":"head"}`, "/repositories/a/b": `{"mainbranch":{"name":"main"}}`}[r.URL.Path]))
	}))
	defer server.Close()
	guard, _ := egress.NewGuard([]string{server.Listener.Addr().String()})
	for _, c := range []struct{ forge, name, payload, want string }{
		{GitLab, "", `{"object_kind":"pipeline","object_attributes":{"status":"failed","sha":"merged"},"merge_request":{"iid":7,"source_branch":"topic"},
			"builds":[{"name":"unit","status":"failed"},{"name":"lint","status":"failed","allow_failure":true}]}`, "ci.failed unit topic@head"},
		{Bitbucket, "repo:commit_status_updated", `{"commit_status":{"name":"unit","state":"FAILED","links":{"commit":{"href":"https://example.com/a/b/commit/abc"}}}}`, "ci.failed unit @abc"},
	} {
		e := read(c.forge, c.name, c.payload)
		err := dialects[c.forge].open(newRest(guard, server.URL, ""), Grant{Repository: "a/b"}).Complete(t.Context(), &e)
		if got := e.Type + " " + e.Title + " " + e.Branch + "@" + e.Commit; got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.forge, got, err, c.want)
		}
	}
}

func read(forge, name, payload string) Event {
	var decoded any
	_ = json.Unmarshal([]byte(payload), &decoded)
	header := http.Header{}
	header.Set(EventHeader(forge), name)
	return ReadEvent(forge, header, decoded)
}

func FuzzReadEvent(f *testing.F) {
	f.Add("issues", `{"action":[],"issue":{"labels":[1,null],"number":1e99},"pull_request":"x","object_kind":"note","repository":{"archived":{}}}`)
	f.Fuzz(func(t *testing.T, name, payload string) {
		for forge := range dialects {
			if e := read(forge, name, payload); e.Fork && e.IsPull && e.Type != CIFailed && e.Type != Pushed && strings.HasPrefix(e.Branch, "drydock/") {
				t.Fatalf("%s: a fork's branch passes for the repository's: %+v", forge, e)
			}
		}
	})
}

func TestTheAPIsAddressFollowsTheForges(t *testing.T) {
	for _, c := range []struct{ oldAPI, url, api, want string }{
		{"", "https://new.example", "https://old.example/api/v1", "https://new.example/api/v1"},
		{"", "https://new.example", "https://api.new.example", "https://api.new.example"},
		{"https://api.old.example", "https://old.example", "https://api.old.example", "https://api.old.example"},
		{"https://api.old.example", "https://new.example", "", "https://new.example/api/v1"},
		{"https://api.old.example", "https://new.example", "https://api.old.example", "api: is still https://api.old.example"},
	} {
		old := Integration{Name: "i", Type: Gitea, URL: "https://old.example", API: c.oldAPI, Repositories: []string{"o/*"}, Token: "t"}
		next := old
		next.URL, next.API = c.url, c.api
		if ps := append(old.Complete(), next.Complete()...); len(ps) > 0 {
			t.Fatal(ps)
		}
		ps := next.Follow(old)
		got := next.API
		if len(ps) > 0 {
			got = ps.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
