// Package gittest makes real repositories for tests, and serves them on loopback.
package gittest

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/git"
)

// Repo is a repository with a work tree. Its methods end the test on any failure.
type Repo struct {
	T   testing.TB
	Dir string
}

// Init makes a repository in dir, on the branch trunk so that nothing can assume a name.
func Init(t testing.TB, dir string, options ...string) Repo {
	t.Helper()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	r := Repo{t, dir}
	r.Git(append([]string{"init", "--quiet", "--initial-branch=trunk"}, options...)...)
	r.Git("config", "uploadpack.allowFilter", "true")
	return r
}

// Git runs a command and returns its output, trimmed.
func (r Repo) Git(args ...string) string {
	r.T.Helper()
	out, err := git.Repo{WorkTree: r.Dir}.Output(r.T.Context(), nil, args...)
	if err != nil {
		r.T.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

// Write writes files, given as a name, its content, the next name, and so on.
func (r Repo) Write(files ...string) {
	r.T.Helper()
	for i := 0; i < len(files); i += 2 {
		file := filepath.Join(r.Dir, files[i])
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			r.T.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(files[i+1]), 0o644); err != nil {
			r.T.Fatal(err)
		}
	}
}

// Commit writes files, commits them with whatever is staged, and returns the commit.
func (r Repo) Commit(files ...string) string {
	r.T.Helper()
	r.Write(files...)
	for i := 0; i < len(files); i += 2 {
		r.Git("add", "--force", "--", files[i])
	}
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change")
	return r.Git("rev-parse", "HEAD")
}

// Home gives the test a home of its own, with this .gitconfig, and returns it.
func Home(t testing.TB, config string) string {
	t.Helper()
	home := t.TempDir()
	Repo{t, home}.Write(".gitconfig", config)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_COUNT", "0")
	for _, name := range []string{"GIT_ASKPASS", "SSH_ASKPASS", "GIT_SSL_CAINFO", "GIT_SSH_COMMAND"} {
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	return home
}

// Handler serves the repositories below root through git http-backend, pushes included.
func Handler(t testing.TB, root string) http.Handler {
	t.Helper()
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test", "GIT_CONFIG_NOSYSTEM=1"},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // CGI has no chunked requests
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	})
}

// Serve runs a server until the test ends, and returns its URL.
func Serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// Private lets only one user through to next.
func Private(user, password string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u, p, ok := r.BasicAuth(); !ok || u != user || p != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
