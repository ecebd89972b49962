package forges_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
)

// project is a private repository, which Drydock reaches through a proxy that the test can meddle in.
type project struct {
	*Gitea
	t                  *testing.T
	name, front, clone string
	checkout           string // ada's.
	// meddle, if set, sees each request first, and says whether it has answered it.
	meddle atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newProject(t *testing.T, g *Gitea, files Files) *project {
	p := &project{Gitea: g, t: t, checkout: Repo(t, files)}
	p.name = g.Host(t, p.checkout)
	target, _ := url.Parse(g.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if meddle := p.meddle.Load(); meddle == nil || !(*meddle)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	p.front, p.clone = front.URL, front.URL+"/"+p.name+".git"
	return p
}

func (p *project) git(script string, args ...string) string {
	p.t.Helper()
	return Sh(p.t, p.checkout, script, args...)
}

// as calls the repository's API as a user.
func (p *project) as(who, route string, body, reply any) {
	p.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	p.Call(p.t, who, method+" /repos/"+p.name+path, body, reply)
}

type giteaPull struct {
	Number      int
	Title, Body string
	URL         string `json:"html_url"`
	Draft       bool
	Head, Base  struct{ Ref string }
	Labels      []struct{ Name string }
}

// pulls returns the repository's pull requests, newest first, and fails unless there are so many.
func (p *project) pulls(want int) (all []giteaPull) {
	p.t.Helper()
	p.as("ada", "GET /pulls?state=all", nil, &all)
	equal(p.t, "pull requests", len(all), want)
	return all
}

func (p *project) comments(number int) (texts []string) {
	var all []struct{ Body string }
	p.as("ada", fmt.Sprintf("GET /issues/%d/comments", number), nil, &all)
	for _, c := range all {
		texts = append(texts, c.Body)
	}
	return texts
}

func (p *project) serve() *site {
	s := newSite(p.t, p.front)
	s.integrate(p.Tokens["bot"], "--type", "gitea", "--url", p.front, "--repo", p.name)
	return s
}

// hook adds a trigger, and has Drydock make its webhook.
func (p *project) hook(s *site, name string, fields Order) {
	fields["integration"] = "forge"
	s.addTrigger(name, fields)
	s.admin.Must("trigger", "webhook", name, "--create")
}

// isCreate reports whether a request opens a run's pull request. The check before the agent names no branch of Drydock's.
func isCreate(r *http.Request) bool {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/pulls") {
		return false
	}
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte("drydock/"))
}
