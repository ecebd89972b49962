package workspaces_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestCommandsNeedNoServer(t *testing.T) {
	t.Parallel()
	u := localUser(t)
	u.Dir = Repo(t, Files{"a": "one\n"})
	u.Must("workspace", "create", "--source", ".", "--name", "w")
	equal(t, u.Pipe("two\n", "workspace", "exec", "w", "--", "sh", "-c", "cat >>a; cat a; exit 7").Code, 7)
	u.Must("workspace", "exec", "w", "--", "echo three >>a")
	Contains(t, u.Must("workspace", "diff", "w"), "+three")
	Contains(t, u.Must("workspace", "list"), "running")

	u.Must("workspace", "fork", "w", "--name", "f")
	u.Must("workspace", "restore", "w", "HEAD~1")
	equal(t, u.Must("workspace", "cp", "w:a", "-")+u.Must("workspace", "cp", "f:a", "-"), "one\ntwo\none\ntwo\nthree\n")
	Contains(t, u.Must("workspace", "log", "w"), "restore to", "exec echo three >>a")

	r := u.Drydock("workspace", "submit", "f", "Count on.", "--check", "grep three a", "--json").Want(run.Passed, "")
	u.Must("apply", r.ID)
	equal(t, ReadTree(t, u.Dir)["a"], "one\ntwo\nthree\n")
	u.Drydock("workspace", "submit", "w", "--check", "grep three a", "--json").Want(run.Failed, run.ReasonChecks)

	// With every workspace suspended nothing runs, and the cache cannot take their snapshot.
	u.Must("workspace", "suspend", "w")
	u.Must("workspace", "suspend", "f")
	AwaitKeeper(u)
	u.Must("gc", "--all", "--older-than", "1ms")
	equal(t, u.Must("workspace", "exec", "f", "--", "cat", "a"), "one\ntwo\nthree\n")
	u.Must("workspace", "delete", "w")
	u.Must("workspace", "delete", "f")
	u.Must("gc", "--all")
	equal(t, len(ReadTree(t, u.Data("workspaces")))+len(ReadTree(t, u.Data("snapshots"))), 0)
}

func TestCommandCopiesInAndOut(t *testing.T) {
	t.Parallel()
	u := localUser(t)
	u.Must("workspace", "create", "--source", Repo(t, Files{"docs/old": ""}), "--name", "w")
	Sh(t, Write(t, u.Dir, Files{"d/run.sh": "#!/bin/sh\n", "d/sub/x": "x", "one": "1"}), "ln -s sub/x d/link")
	u.Must("workspace", "cp", "d", "w:docs")
	u.Must("workspace", "cp", "one", "w:new/uno")
	u.Pipe("piped", "workspace", "cp", "-", "w:p")
	outside := t.TempDir()
	u.Must("workspace", "exec", "w", "--", "set -e; docs/d/run.sh; cat new/uno p docs/d/link; ln -s "+outside+" docs/out")
	u.Must("workspace", "cp", "w:/workspace", "all")
	u.Must("workspace", "exec", "w", "--", "rm docs/out; mkdir docs/out; echo evil >docs/out/x")
	u.Must("workspace", "cp", "w:docs", "all")
	equal(t, Sh(t, u.Dir, "cd all; docs/d/run.sh; cat docs/d/link new/uno p docs/out/x; ls -A"), "x1pipedevil\ndocs\nnew\np")
	equal(t, len(ReadTree(t, outside)), 0)
	equal(t, u.Drydock("workspace", "cp", "one", "w:.state/x").Code, 2)

	Write(t, u.Dir, Files{"docs": "a file"})
	for _, clash := range [][2]string{{"d", "w:p"}, {"docs", "w:"}, {"w:docs", "one"}} {
		Contains(t, u.Drydock("workspace", "cp", clash[0], clash[1]).Stderr, "delete it first")
	}
	equal(t, u.Must("workspace", "exec", "w", "--", "cat p docs/old")+Sh(t, u.Dir, "cat one"), "piped1")
}

func TestCommandFreesTheNameOfAnInterruptedCreation(t *testing.T) {
	t.Parallel()
	u := localUser(t)
	u.Pipe("{id: slow, initCommands: [sleep 1000]}", "template", "add", "-")
	creation := u.Start("", "workspace", "create", "--template", "slow", "--name", "w")
	Eventually(t, "it is being created", func() bool { return strings.Contains(u.Must("workspace", "list"), "pending") })
	_ = creation.Process.Signal(syscall.SIGINT)
	creation.Wait()
	u.Must("workspace", "create", "--source", Repo(t, nil), "--name", "w")
}

func TestCommandOpensAShell(t *testing.T) {
	t.Parallel()
	u := localUser(t)
	u.Must("workspace", "create", "--source", Repo(t, nil), "--name", "w")
	u.Env = []string{"TERM=xterm"}
	shell := u.Command("workspace", "shell", "w")
	terminal := must[*os.File](t)(pty.StartWithSize(shell, &pty.Winsize{Rows: 33, Cols: 111}))
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	expect := func(typed, want string) {
		t.Helper()
		fmt.Fprint(terminal, typed)
		for seen := ""; !strings.Contains(seen, want); {
			b, err := screen.ReadByte()
			if seen += string(b); err != nil {
				t.Fatalf("after %q the screen has %q, not %q", typed, seen, want)
			}
		}
	}
	expect("stty size; echo typed >file\n", "33 111")
	_ = pty.Setsize(terminal, &pty.Winsize{Rows: 40, Cols: 90})
	expect("until stty size | grep -q 90; do :; done; echo re''sized; sleep 1000\n", "resized")
	u.Must("workspace", "exec", "w", "--", "echo beside >other")
	fmt.Fprint(terminal, "\x03")
	expect("", "^C")
	fmt.Fprint(terminal, "exit 3\n")
	_, _ = io.Copy(io.Discard, screen)
	_ = shell.Wait()
	equal(t, shell.ProcessState.ExitCode(), 3)
	log := u.Must("workspace", "exec", "w", "--", "git -C .state log -2 --format='%(trailers:key=Operation,valueonly,separator=)' --name-only")
	equal(t, strings.Join(strings.Fields(log), " "), "exec other shell file")
}

func TestCommandForwardsAPortOfABackgroundProcess(t *testing.T) {
	need.Program(t, "node")
	t.Parallel()
	u := localUser(t)
	u.Must("workspace", "create", "--source", Repo(t, nil), "--name", "w", "--idle", "200ms")
	process := strings.TrimSpace(u.Must("workspace", "exec", "w", "-d", "--", "node", "-e",
		`require("http").createServer((q, r) => q.pipe(r)).listen(3000, "localhost", () => console.log("listening"))`))
	u.Must("workspace", "exec", "w", "--", "until grep -qs listening .tmp/direct/*; do sleep 0.05; done")
	forward := u.Start("", "workspace", "forward", "w", "0:3000")
	address := regexp.MustCompile(`127\S+`).FindString(forward.Await("leads to"))
	body := strings.Repeat("0123456789", 300_000)
	response, err := http.Post("http://"+address, "", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	equal(t, text(response.Body, nil) == body, true)
	_ = forward.Process.Signal(syscall.SIGINT)
	forward.Wait()
	Contains(t, u.Must("workspace", "ps", "w"), process, "running")
	u.Must("workspace", "stop", "w", process)
	Eventually(t, "it suspends by itself", func() bool { return strings.Contains(u.Must("workspace", "list"), "suspended") })
}
