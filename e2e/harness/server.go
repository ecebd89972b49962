package harness

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// AdminToken is every test server's first token.
const AdminToken = "the-admin-token-of-this-test"

// Server is a running drydock serve, on loopback.
type Server struct {
	*Process
	Host    *User // Whose data directory it uses.
	URL     string
	NATSURL string
}

// Serve starts a server on the user's data directory. args follow "serve", and win over its defaults.
func (u *User) Serve(args ...string) *Server {
	u.T.Helper()
	host := *u
	host.Env = append([]string{"DRYDOCK_ADMIN_TOKEN=" + AdminToken}, u.Env...)
	s := &Server{Host: u, Process: host.Start("", append([]string{"serve", "--listen=127.0.0.1:0", "--nats-listen=127.0.0.1:0", "--drain=0s"}, args...)...)}
	for line := range strings.Lines(s.Await(`"version"`)) {
		var ready struct{ Msg, URL, NATS string }
		if json.Unmarshal([]byte(line), &ready) == nil && ready.Msg == "serving" {
			s.URL, s.NATSURL = ready.URL, ready.NATS
		}
	}
	return s
}

// Stop signals the server, and returns how it ended.
func (s *Server) Stop(signal syscall.Signal) Result {
	_ = s.Process.Process.Signal(signal)
	return s.Wait()
}

// Restart starts a stopped server again, at the same addresses.
func (s *Server) Restart(args ...string) *Server {
	s.Host.T.Helper()
	return s.Host.Serve(append([]string{"--listen=" + strings.TrimPrefix(s.URL, "http://"), "--nats-listen=" + strings.TrimPrefix(s.NATSURL, "nats://")}, args...)...)
}

// Remote returns a user on another machine, whose commands talk to the server.
func (s *Server) Remote(token string) *User {
	u := NewUser(s.Host.T)
	u.Env = []string{"DRYDOCK_URL=" + s.URL, "DRYDOCK_TOKEN=" + token}
	return u
}

// Token makes a token, and its project if that is new.
func (s *Server) Token(project, scope string) string {
	s.Host.T.Helper()
	return strings.TrimSpace(s.Remote(AdminToken).Must("token", "create", "test", "--project", project, "--scope", scope))
}

// Client returns the SDK's client for a token.
func (s *Server) Client(token string) *client.Client { return client.New(s.URL, token) }

// Submit starts a run through the SDK.
func (s *Server) Submit(token string, o Order) run.Run {
	s.Host.T.Helper()
	parsed, err := order.Parse("", []byte(JSON(o)))
	if err != nil {
		s.Host.T.Fatal(err)
	}
	r, err := s.Client(token).Submit(s.Host.T.Context(), parsed)
	if err != nil {
		s.Host.T.Fatal(err)
	}
	return r
}

// Ended waits for a run, and fails the test unless it ends with this status.
func (s *Server) Ended(token, id string, want run.Status) run.Run {
	s.Host.T.Helper()
	r, err := s.Client(token).Wait(s.Host.T.Context(), id)
	if err != nil || r.Status != want {
		s.Host.T.Fatalf("%s ended as %+v, want %s: %v", id, r.Outcome, want, err)
	}
	return r
}

// Response is a whole HTTP response.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends a request, given as "METHOD /path". headers are names and values in turn.
func (s *Server) Do(token, route, body string, headers ...string) Response {
	t := s.Host.T
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return Response{response.StatusCode, response.Header, string(content)}
}

// HostRepo serves a new repository over HTTP on loopback. It returns a source that names it, and the
// host:port for DRYDOCK_ALLOW_PRIVATE.
func HostRepo(t testing.TB, files Files) (source Order, address string) {
	t.Helper()
	root := t.TempDir()
	Sh(t, root, `git clone -q --bare "$1" repo.git`, Repo(t, files))
	url := gittest.Serve(t, gittest.Handler(t, root))
	return Order{"type": "git", "repository": url + "/repo.git"}, strings.TrimPrefix(url, "http://")
}
