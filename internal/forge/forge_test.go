package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drydock/drydock/internal/forge/bitbucket"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/driver/drivertest"
	"github.com/drydock/drydock/internal/forge/gitea"
	"github.com/drydock/drydock/internal/forge/github"
	"github.com/drydock/drydock/internal/forge/gitlab"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/api"
)

func TestCovers(t *testing.T) {
	hub := Integration{Type: github.Type, URL: "https://github.com", Repositories: []string{"acme/*", "ada/Own"}}
	lab := Integration{Type: gitlab.Type, URL: "https://example.com/lab", Repositories: []string{"web/**", "ops/*"}}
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
	exact := Integration{Name: "exact", Type: github.Type, URL: hub.URL, Repositories: []string{"acme/shop"}}
	if chosen, _, _ := Choose([]Integration{hub, exact, hub}, "https://github.com/acme/shop"); chosen.Name != "exact" {
		t.Errorf("chose %+v", chosen)
	}
}

func FuzzCovers(f *testing.F) {
	f.Add("https://example.com/web/a/../b.git")
	f.Add("https://u:p@example.com/web/a")
	i := Integration{Type: gitlab.Type, URL: "https://example.com", Repositories: []string{"web/**"}}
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
		if err := rest.New(guard, server.URL, "Bearer t").Send(t.Context(), http.MethodPost, route, rest.Object{}); err == nil || Lasting(err) != lasting {
			t.Errorf("%s: %v", route, err)
		}
	}
	closed, _ := egress.NewGuard(nil)
	if _, err := rest.New(closed, elsewhere.URL, "").Get(t.Context(), "/"); !Lasting(err) {
		t.Errorf("a private address that was not opened: %v", err)
	}
}

func FuzzReadEvent(f *testing.F) {
	f.Add("issues", `{"action":[],"issue":{"labels":[1,null],"number":1e99},"pull_request":"x","object_kind":"note","repository":{"archived":{}}}`)
	f.Fuzz(func(t *testing.T, name, payload string) {
		for _, forge := range forges {
			if e := drivertest.Read(forge, name, payload); e.Fork && e.IsPull && e.Type != driver.CIFailed && e.Type != driver.Pushed && strings.HasPrefix(e.Branch, "drydock/") {
				t.Fatalf("%s: a fork's branch passes for the repository's: %+v", forge.Type, e)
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
		old := Integration{Name: "i", Type: gitea.Type, URL: "https://old.example", API: c.oldAPI, Repositories: []string{"o/*"}, Token: "t"}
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

// lagging is a forge that refuses so many pull requests before it sees their branch.
type lagging struct {
	driver.Client
	refusals int
}

func (l *lagging) Create(context.Context, driver.Proposal) (driver.Pull, error) {
	if l.refusals--; l.refusals >= 0 {
		return driver.Pull{}, driver.ErrBranchUnseen
	}
	return driver.Pull{Number: 1}, nil
}

func (*lagging) Find(context.Context, string, string) (driver.Pull, error) { return driver.Pull{}, nil }

func TestAProposalWaitsForItsBranch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if pull, err := Propose(t.Context(), &lagging{refusals: len(branchWaits)}, driver.Proposal{}); pull.Number != 1 {
			t.Errorf("got %v", err)
		}
		if _, err := Propose(t.Context(), &lagging{refusals: 100}, driver.Proposal{}); err == nil || Lasting(err) {
			t.Errorf("it would not be tried again: %v", err)
		}
	})
}

func TestReplacingAnIntegrationKeepsItsKeys(t *testing.T) {
	old := Integration{URL: "https://example.com", SSHKey: "ssh", SigningKey: "signing"}
	for want, i := range map[string]Integration{
		"ssh signing": {URL: old.URL}, "new signing": {URL: old.URL, SSHKey: "new"}, "ssh ": {URL: old.URL, SigningKey: api.NoKey}, " ": {URL: "https://example.org"},
	} {
		i.KeepKeys(old)
		if got := i.SSHKey + " " + i.SigningKey; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBitbucketsTwoNames(t *testing.T) {
	var sent string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		sent, _, _ = r.BasicAuth()
	}))
	defer server.Close()
	guard, _ := egress.NewGuard([]string{server.Listener.Addr().String()})
	for _, c := range []struct{ username, token, want string }{
		{"ada@example.com", "ATATT1", "ada@example.com x-bitbucket-api-token-auth"}, {"ada", "ATATT1", "username: an API token needs the email address"},
		{"", "ATCTT1", " x-token-auth"}, {"ada", "from-oauth", " x-token-auth"},
	} {
		i := Integration{Name: "i", Type: bitbucket.Type, API: server.URL, Repositories: []string{"a/b"}, Username: c.username, Token: c.token}
		err := i.Complete().Err()
		if err == nil {
			_, err = i.Account(t.Context(), guard)
		}
		gitUser, _ := Grant{Type: i.Type, Username: i.Username}.Login(false)
		got := sent + " " + gitUser
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestALogsStorageGetsNoCredential(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.Repeat("x", 100_000), "end", r.Header.Get("Authorization"))
	}))
	defer storage.Close()
	server := httptest.NewServer(http.RedirectHandler(storage.URL, http.StatusFound))
	defer server.Close()
	guard, _ := egress.NewGuard([]string{server.Listener.Addr().String(), storage.Listener.Addr().String()})
	if got, err := rest.New(guard, server.URL, "Bearer t").Tail(t.Context(), "/log", 5); got != "xxend" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBoxes(t *testing.T) {
	for events, want := range map[string]string{
		"gitea issue.labeled": "issue_label", "gitea comment": "issue_comment pull_request_comment", "github issue.opened issue.labeled": "issues",
		"github github.release.published": "release", "gitlab gitlab.release.create review": "releases_events note_events", "bitbucket issue.opened": "",
	} {
		words := strings.Fields(events)
		if got := strings.Join(driver.Hook{Boxes: Of(words[0]).BoxesFor(words[1:]...)}.Names(), " "); got != want {
			t.Errorf("%s: got %q, want %q", events, got, want)
		}
	}
}
