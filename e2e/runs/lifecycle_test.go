package runs_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// busy starts a run whose agent has changed a file, and waits for ever with a child that bears marker.
func busy(u *User) (p *Process, marker string) {
	marker = rand.Text()
	p = u.StartRun(Script(Repo(u.T, Files{"a": "a\n"}), `echo b >>a; setsid sh -c 'sleep 1000; : `+marker+`' & echo working; wait`))
	p.Await("working")
	return p, marker
}

func wantNothingLeft(t *testing.T, u *User, marker string) {
	t.Helper()
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range commands {
		if command, _ := os.ReadFile(file); strings.Contains(string(command), marker) {
			t.Errorf("still running: %q", command)
		}
	}
	if left := leftovers(u); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func wantWorkSaved(t *testing.T, r Result) {
	t.Helper()
	Contains(t, r.Files()[run.PatchFile], "+b")
	Contains(t, r.Files()["agent.log"], "working")
}

func TestInterruptCancels(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		u := NewUser(t)
		p, marker := busy(u)
		if err := p.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		r := p.Wait().Want(run.Canceled, "")
		wantNothingLeft(t, u, marker)
		wantWorkSaved(t, r)
	}
}

func TestInterruptDuringSetupLeavesNoSnapshot(t *testing.T) {
	t.Parallel()
	u, marker := NewUser(t), rand.Text()
	p := u.StartRun(Script(Repo(t, nil), "true", Order{"setup": []string{"echo install''ing; sleep 1000; : " + marker}}))
	p.Await("installing")
	_ = p.Process.Signal(syscall.SIGINT)
	p.Wait().Want(run.Canceled, "")
	wantNothingLeft(t, u, marker)
}

func TestAnotherCommandFollowsAndCancels(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	p, marker := busy(u)
	Contains(t, u.Must("runs"), "executing")
	Contains(t, u.Must("logs", "last"), "working")
	follower := u.Start("", "logs", "-f", "last")
	follower.Await("working")
	Contains(t, u.Must("cancel", "last"), "canceled")
	wantWorkSaved(t, p.Wait().Want(run.Canceled, ""))
	if r := follower.Wait(); r.Code != 0 {
		t.Errorf("logs -f: %v", r)
	}
	wantNothingLeft(t, u, marker)
}

func TestKilledCommandIsSweptUp(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	p, marker := busy(u)
	_ = p.Process.Kill()
	p.Wait()
	r := u.Drydock("show", "last", "--json")
	if r.Status != run.Error || !strings.Contains(r.Message, "killed") {
		t.Fatal(r)
	}
	wantNothingLeft(t, u, marker)
	wantWorkSaved(t, r)
}

func TestKilledDuringSetupIsSweptUp(t *testing.T) {
	t.Parallel()
	u, marker := NewUser(t), rand.Text()
	p := u.StartRun(Script(Repo(t, nil), "true", Order{"setup": []string{"echo install''ing; sleep 1000; : " + marker}}))
	p.Await("installing")
	follower := u.Start("", "logs", "-f", "last")
	follower.Await("installing")
	_ = p.Process.Kill()
	if r := follower.Wait(); r.Code != 0 {
		t.Errorf("logs -f: %v", r)
	}
	Contains(t, u.Must("runs"), "error")
	wantNothingLeft(t, u, marker)
}

// echoBus repeats every message that the services of a running command send each other.
func echoBus(t *testing.T, u *User) (repeated func() map[string]int) {
	files, _ := filepath.Glob(filepath.Join(u.Data("processes"), "*", "bus.json"))
	var address struct{ URL, Token string }
	if err := json.Unmarshal([]byte(ReadTree(t, filepath.Dir(files[0]))["bus.json"]), &address); err != nil {
		t.Fatal(err)
	}
	conn, err := nats.Connect(address.URL, nats.Token(address.Token), nats.NoEcho(), nats.NoReconnect())
	if err != nil {
		t.Fatal(err)
	}
	seen := make(chan string, 1000)
	_, err = conn.Subscribe("drydock.>", func(msg *nats.Msg) {
		if !strings.HasPrefix(msg.Subject, "drydock.output.") {
			_ = conn.PublishMsg(&nats.Msg{Subject: msg.Subject, Reply: nats.NewInbox(), Header: msg.Header, Data: msg.Data})
			seen <- msg.Subject
		}
	})
	if err != nil || conn.Flush() != nil {
		t.Fatal(err)
	}
	return func() map[string]int {
		conn.Close()
		counts := map[string]int{}
		for len(seen) > 0 {
			counts[<-seen]++
		}
		return counts
	}
}

func TestEveryMessageTwiceGivesOneResult(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	// The source's download holds the run back until the echo is in place.
	asked, release := make(chan struct{}, 10), make(chan struct{})
	address := serve(t, func(http.ResponseWriter, *http.Request) { asked <- struct{}{}; <-release })
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + address}
	p := u.StartRun(Script(Repo(t, Files{"a": ""}), `echo ran; echo $DRYDOCK_ITERATION >>a`, Order{
		"checks": Checks("grep -q 2 a"), "maxIterations": 3,
		"overrides": Order{"files": []Order{{"path": "~/f", "source": Order{"kind": "url", "url": "http://" + address}}}},
	}))
	<-asked
	repeated := echoBus(t, u)
	close(release)
	r := p.Wait().Want(run.Passed, "")
	counts := repeated()
	for _, subject := range []string{"drydock.tasks.execute", "drydock.tasks.verify", "drydock.results.stage", "drydock.worker.claim"} {
		if counts[subject] < 2 {
			t.Errorf("%s was repeated %d times", subject, counts[subject])
		}
	}
	if log := r.Files()["agent.log"]; r.Iterations != 2 || log != "ran\nran\n" {
		t.Errorf("%d iterations, and the agent printed %q", r.Iterations, log)
	}
	Contains(t, r.Files()[run.PatchFile], "+1\n+2\n")
}

func TestSnapshotIsBuiltOnceForFiftyCommands(t *testing.T) {
	u := NewUser(t)
	o := Script(Repo(t, Files{".gitignore": "stamp"}), "cat stamp", Order{"setup": []string{"cat /proc/sys/kernel/random/uuid >stamp"}})
	var commands []*Process
	for range 50 {
		commands = append(commands, u.StartRun(o))
	}
	stamps, builds := map[string]bool{}, 0
	for _, p := range commands {
		r := p.Wait().Want(run.Unchanged, "")
		log, _ := r.Artifact("agent.log")
		stamps[log.SHA256] = true
		builds += strings.Count(r.Stderr, "$ cat /proc/sys")
	}
	if len(stamps) != 1 || builds != 1 || len(leftovers(u)) > 0 {
		t.Errorf("%d builds gave %d snapshots, and left %q", builds, len(stamps), leftovers(u))
	}
}

func TestSnapshotFollowsItsInputs(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, Files{"v": "1"})
	builds := func(more Order) bool {
		t.Helper()
		o := Script(repo, "cat v", Order{"workspaceSource": Order{"type": "git", "repository": repo, "branch": "main"}, "setup": []string{": build"}}, more)
		return strings.Contains(u.Run(o).Want(run.Unchanged, "").Stderr, "$ : build")
	}
	got := []bool{builds(nil), builds(Order{"taskPrompt": "Another task.", "checks": Checks(":")}), builds(Order{"overrides": Order{"env": Order{"A": "b"}}})}
	Commit(t, repo, Files{"v": "2"})
	got = append(got, builds(nil), builds(nil))
	u.Must("gc", "--all")
	got = append(got, builds(nil))
	if want := "[true false true true false true]"; fmt.Sprint(got) != want {
		t.Errorf("built %v, want %s", got, want)
	}
}

func TestSnapshotCacheKeepsToItsCap(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Env = []string{"DRYDOCK_CACHE_SIZE=3MB"}
	var first Result
	for i := range 3 {
		r := u.Run(Script(Repo(t, Files{"n": fmt.Sprint(i)}), "echo x >x", Order{"setup": []string{"head -c 2M /dev/urandom >~/bulk"}, "keep": "always"})).Want(run.Passed, "")
		if i == 0 {
			first = r
		}
	}
	u.Must("gc")
	if left, _ := os.ReadDir(u.Data("snapshots")); len(left) != 1 {
		t.Errorf("%d snapshots are left, want 1", len(left))
	}
	if got := u.Must("open", first.ID, "--", "cat", "n", "x"); got != "0x\n" {
		t.Errorf("a run whose snapshot was evicted reopens with %q", got)
	}
}
