//go:build linux

// Package providers_test runs orders and workspaces on a real Docker engine and a real Kubernetes API server.
package providers_test

import (
	"flag"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	sandboxtest.Main()
	// Defaults only: the command line is parsed after this.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "3")
	Main(m)
}

func inline(path, content string) Order {
	return Order{"path": path, "source": Order{"kind": "inline", "content": content}}
}

// file writes a document for a command to read.
func file(t *testing.T, name string, document Order) string {
	return Write(t, t.TempDir(), Files{name: JSON(document)}) + "/" + name
}

// workspaceLives takes a workspace of a template through a restart of its server, a fork and its deletion.
func workspaceLives(t *testing.T, s *Server, template string, lose func()) {
	u := s.Remote(AdminToken)
	sh := func(name, script string) string {
		t.Helper()
		return strings.TrimSpace(u.Must("workspace", "exec", name, "--", "sh", "-ec", script))
	}
	u.Must("workspace", "create", "--template", template, "--name", "w")
	sh("w", `echo 2 >>a.txt; echo kept >~/note`)
	Contains(t, sh("w", `cat .state/HEAD; ls .state/refs/heads`), "refs/heads/main")
	lose()
	u = s.Restart().Remote(AdminToken)
	Contains(t, sh("w", `cat a.txt ~/note; echo 3 >b.txt`), "1\n2\nkept")
	u.Must("workspace", "fork", "w", "--name", "twin")
	sh("w", `rm b.txt`)
	Contains(t, sh("twin", `cat a.txt b.txt`), "1\n2\n3")
	Contains(t, u.Must("workspace", "log", "w"), "echo 2", "echo 3", "rm b.txt")
	u.Must("workspace", "delete", "w")
	u.Must("workspace", "delete", "twin")
}
