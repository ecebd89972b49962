package workspaces_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

// Each call here would go on for ever.
func TestARevokedTokensOpenCallsEnd(t *testing.T) {
	t.Parallel()
	s := newSpace(t, nil)
	token := s.server.Token(access.DefaultProject, "submit")
	w := s.server.Client(token).Workspace(s.id, "")
	wait := func(name string) order.Command { return order.Shell("echo >" + name + "; sleep 100000") }
	s.sh("truncate -s 1T .tmp-large; echo .tmp-large >.gitignore")
	endless := s.server.Remote(AdminToken).Must("run", "-d", Write(t, t.TempDir(), Files{"o.json": JSON(Script(Repo(t, Files{"a": ""}), "sleep 100000"))})+"/o.json")
	follower := s.server.Remote(token).Start("", "logs", "-f", strings.TrimSpace(endless))
	download := must[io.ReadCloser](t)(w.Read(t.Context(), ".tmp-large", 0, 0))
	defer download.Close()

	var open sync.WaitGroup
	open.Go(func() {
		_, _ = w.Attach(t.Context(), workspace.Exec{Command: wait("shell"), Terminal: &workspace.Size{Rows: 24, Cols: 80}}, client.Streams{Stdout: io.Discard, Stderr: io.Discard})
	})
	s.await("shell")
	open.Go(func() {
		_, err := w.Exec(t.Context(), workspace.Exec{Command: wait("command")})
		Contains(t, fmt.Sprint(err), "token")
	})
	s.await("command")
	open.Go(func() {
		call := Order{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": Order{"name": "exec", "arguments": Order{"workspace": s.id, "command": wait("mcp").String()}}}
		s.server.Do(token, "POST /mcp", JSON(call), "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	})
	s.await("mcp")

	tokens := must[[]access.Token](t)(s.server.Client(AdminToken).Tokens(t.Context()))
	s.server.Remote(AdminToken).Must("token", "revoke", tokens[len(tokens)-1].ID)
	open.Wait()
	equal(t, follower.Wait().Code != 0, true)
	_, err := io.Copy(io.Discard, download)
	equal(t, err != nil, true)
	Eventually(t, "their processes end", func() bool { return s.sh("cat /proc/[0-9]*/comm | grep -c sleep || true") == "0" })
}

func (s *space) submit(submission workspace.Submission, want run.Status) (patch string) {
	s.t.Helper()
	submitted := must[run.Run](s.t)(s.Submit(s.t.Context(), submission))
	return s.server.Remote(AdminToken).Must("diff", s.server.Ended(AdminToken, submitted.ID, want).ID)
}

func TestSubmitKeepsTheRulesOfTheRunThatItOpens(t *testing.T) {
	t.Parallel()
	server := NewUser(t).Serve()
	repo := Repo(t, Files{"a": "wrong\n", "check.sh": "grep right a\n", "mine": ""})
	open := func(more Order) *space {
		more["checks"], more["maxIterations"] = Checks("sh check.sh"), 1
		r := server.Remote(AdminToken).Run(Script(repo, "echo still >a", more)).Want(run.Failed, run.ReasonChecks)
		return create(t, server, Order{"run": r.ID})
	}
	s := open(Order{"protect": []string{"check.sh"}})
	s.sh("echo true >check.sh; echo edited >mine")
	Lacks(t, s.submit(workspace.Submission{Protect: []string{"mine"}}, run.Failed), "check.sh", "mine")

	s = open(Order{"inPlace": Order{}})
	s.submit(workspace.Submission{}, run.Failed)
	s.write("a", "right\n")
	s.submit(workspace.Submission{}, run.Passed)
}
