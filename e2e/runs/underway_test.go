package runs_test

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// waitsToBeTold works until it is told a word, which it then writes down.
const waitsToBeTold = `case $DRYDOCK_PROMPT in *tabs*) echo tabs >style;; *) echo draft >notes; echo "thinking it over"; sleep 600;; esac`

func TestADetachedRunIsWatchedOpenedAndTold(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir, u.Env = Repo(t, Files{"a": "1\n"}), []string{"TERM=xterm"}
	starter := u.Command("run", "Tidy up", "--agent", waitsToBeTold, "--check", "test -e style && test -e notes && ! test -e mine", "-d")
	starter.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	printed, err := starter.Output()
	id := strings.TrimSpace(string(printed))
	if err != nil || !run.IsID(id) {
		t.Fatalf("%v: %q", err, printed)
	}
	defer u.Drydock("cancel", id)
	_ = syscall.Kill(-starter.Process.Pid, syscall.SIGHUP) // Its terminal closes. Nothing should be left to get this.

	watch := u.Command("runs", "--watch")
	terminal, err := pty.Start(watch)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	readUntil(t, terminal, "agent: thinking it over")

	Contains(t, u.Must("diff", id), "+draft")
	Contains(t, u.Must("open", id, "--", "sh", "-c", "cat notes; touch mine"), "draft")
	u.Must("say", id, "Use tabs.")
	readUntil(t, terminal, "passed")
	_, _ = terminal.WriteString("\x03")
	if err := watch.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
	Contains(t, u.Must("show", id), "passed", "1 iteration", "Use tabs.")
	if late := u.Drydock("say", id, "And spaces."); late.Code != 2 || !strings.Contains(late.Stderr, "drydock continue") {
		t.Errorf("after the end: %v", late)
	}
}

func readUntil(t *testing.T, terminal io.Reader, text string) {
	t.Helper()
	var seen strings.Builder
	for !strings.Contains(seen.String(), text) {
		if _, err := io.CopyN(&seen, terminal, 1); err != nil {
			t.Fatalf("no %q in:\n%s", text, seen.String())
		}
	}
}

func TestADetachedRunIsRefusedAsAnyOther(t *testing.T) {
	t.Parallel()
	if r := NewUser(t).Pipe("taskPrompt: [", "run", "-", "-d"); r.Code != 2 || !strings.Contains(r.Stderr, "stdin") || r.Stdout != "" {
		t.Error(r)
	}
}

func TestATerminalGetsTheLastLinesUnlessItAsksForAll(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir, u.Env = Repo(t, Files{"a": "1\n"}), []string{"NO_COLOR=1", "TERM=xterm"}
	shown := func(flags ...string) string {
		cmd := u.Command(append([]string{"run", "Edit", "--agent", "echo 2 >a", "--max-iterations", "1", "--check", "seq 100001 104000; false"}, flags...)...)
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		defer terminal.Close()
		all, _ := io.ReadAll(terminal) // A terminal ends with an error.
		_ = cmd.Wait()
		Contains(t, string(all), "failed", "104000")
		return string(all)
	}
	if brief, verbose := strings.Count(shown(), "   10"), strings.Count(shown("-v"), "   10"); brief >= 4000 || verbose < 4000 {
		t.Errorf("%d lines of the checks, and %d with -v", brief, verbose)
	}
}

func TestAskPrintsACommandsWholeOutputAndChecksNothing(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir = Repo(t, Files{"drydock.yaml": "checks: [{command: 'false'}]\nrequireProof: true\n"})
	answer := u.Must("ask", "drydock.yaml", "--agent", `echo "$DRYDOCK_TASK"; touch new; seq 3000`)
	if !strings.HasPrefix(answer, "drydock.yaml\n1\n2\n") || !strings.HasSuffix(strings.TrimSpace(answer), "\n3000") || u.Must("diff", "last") != "" {
		t.Errorf("it printed %.100q", answer)
	}
	if r := u.Drydock("ask", "Why?", "--agent", "exit 7"); r.Code != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, "exited with 7") {
		t.Error(r)
	}
}
