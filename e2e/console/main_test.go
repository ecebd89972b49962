// Package console_test drives the web console in Chromium, or with DRYDOCK_TEST_BROWSER=firefox in Firefox, behind a TLS proxy.
package console_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { Main(m) }

// serve starts a server that may reach some of the test's own.
func serve(t testing.TB, addresses ...string) *Server {
	u := NewUser(t)
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + strings.Join(addresses, ",")}
	return u.Serve()
}

func listen(t testing.TB, handle http.HandlerFunc) (address string) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

// proxyTo passes requests on as a proxy in front of a server should, with their Host.
func proxyTo(t testing.TB, server string) *httputil.ReverseProxy {
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return proxy
}

// gate is an address whose requests wait until open is called.
func gate(t testing.TB) (address string, open func()) {
	opened := make(chan struct{})
	return listen(t, func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-opened:
		case <-r.Context().Done():
		}
	}), func() { close(opened) }
}

func want(t testing.TB, r Response, status int, parts ...string) Response {
	t.Helper()
	if r.Status != status {
		t.Fatalf("got %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	Contains(t, r.Body, parts...)
	return r
}

// seed stores finished runs, for a past that would take too long to make. It returns the last one's id.
func seed(t testing.TB, s *Server, count int, shape func(i int, r *run.Run)) (id string) {
	t.Helper()
	db, err := store.OpenSQLite(t.Context(), s.Host.Data("drydock.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for i := 0; i < count && err == nil; {
		err = db.Transact(t.Context(), func(q store.Queries) error {
			for end := min(i+5000, count); i < end; i++ {
				o := order.Order{TaskPrompt: "Do the task.", Attempts: 1, Limits: order.Limits{Duration: order.Duration(time.Hour)}, Agent: order.Agent{Type: "claude-code"}, WorkspaceSource: order.Source{Type: "git", Repository: "https://git.example.com/shop.git"}}
				r := store.Record{State: run.New("", access.DefaultProject, o, time.Now()), Owner: store.ServerOwner}
				r.Run.Status = run.Passed
				shape(i, &r.Run)
				id, o.Labels = run.DerivedID(r.Run.CreatedAt, run.NewID()), r.Run.Labels
				r.Run.ID, r.Run.FinishedAt = id, r.Run.CreatedAt.Add(time.Duration(r.Run.TimingsMs["total"])*time.Millisecond)
				if err := q.InsertRun(t.Context(), r, o); err != nil {
					return err
				}
				if err := q.SaveRun(t.Context(), r); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return id
}

// artifact stores a file for a seeded run.
func artifact(t testing.TB, s *Server, name, content string) run.Artifact {
	ref, err := blob.Save(t.Context(), blob.Dir(s.Host.Data("blobs")), strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return run.Artifact{Name: name, Ref: ref}
}
