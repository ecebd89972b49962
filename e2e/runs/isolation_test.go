package runs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestIsolationOfEveryStage(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	home := Write(t, t.TempDir(), Files{".ssh/id": "key"})
	u.Env = []string{"HOME=" + home, "HOST_ONLY=leak"}
	repo := Repo(t, Files{"a": "a\n"})
	probe := fmt.Sprintf(`set -ex; test ! -e '%s'; test ! -e '%s'; test ! -e '%s'; test -z "$HOST_ONLY"
		test "$(cat /proc/[0-9]*/environ 2>/dev/null | grep -c 'HOST_ONLY=lea[k]')" = 0
		test "$(cat /proc/[0-9]*/cmdline | tr '\0' ' ' | grep -c 'run - --jso[n]')" = 0
		test "$(id -u)" != 0; if touch /usr/x 2>/dev/null; then exit 1; fi`, home, u.Home, repo)
	u.Run(Script(repo, probe+"; echo b >>a", Order{"setup": []string{probe}, "checks": Checks(probe)})).Want(run.Passed, "")
	if status := Sh(t, repo, "git status --porcelain"); status != "" {
		t.Errorf("the source was written to: %s", status)
	}
}

func TestIsolationOfTheVerifierAndOfLaterRuns(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, Files{".gitignore": "deps\n"})
	clean := `grep -qx setup deps && grep -qx setup ~/cache && test ! -e /tmp/x && test "$(cat /proc/[0-9]*/comm | grep -c sleep)" = 0`
	o := Order{"setup": []string{"echo setup >deps; echo setup >~/cache"}, "checks": Checks(clean)}
	u.Run(Script(repo, `echo agent >deps; echo agent >~/cache; echo agent >/tmp/x; sleep 1000 &`, o)).Want(run.Unchanged, "")
	u.Run(Script(repo, clean, o)).Want(run.Unchanged, "")
}

func TestLimitsAreNamed(t *testing.T) {
	for reason, c := range map[run.Reason]struct {
		limits Order
		script string
	}{
		run.ReasonMemory:    {Order{"memory": "64Mi"}, `head -c 1G /dev/zero | tail -c 1G`},
		run.ReasonDisk:      {Order{"disk": "20MB"}, `head -c 200M /dev/zero >/tmp/fill; sleep 1000`},
		run.ReasonProcesses: {Order{"processes": 32}, `for i in $(seq 200); do sleep 1000 & done; wait`},
		run.ReasonTimeout:   {Order{"duration": "12s"}, `trap '' TERM; sleep 1000`},
	} {
		t.Run(string(reason), func(t *testing.T) {
			r := NewUser(t).Run(Script(Repo(t, Files{"a": "a\n"}), "echo so far; echo b >>a; "+c.script, Order{"limits": c.limits})).Want(run.Failed, reason)
			for field := range c.limits {
				Contains(t, r.Message, "limits."+field)
			}
			Contains(t, r.Files()[run.PatchFile], "+b")
			Contains(t, r.Files()["agent.log"], "so far")
		})
	}
}

func serve(t *testing.T, handle http.HandlerFunc) (address string) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

// fetch goes through the proxy even for an address that a box would take for its own.
func fetch(address, flags string) string {
	return fmt.Sprintf(`curl -sS --fail-with-body --noproxy '' %s http://%s/`, flags, address)
}

func TestNetworkNeedsTheOrderAndTheOperator(t *testing.T) {
	need.Program(t, "curl")
	var hits atomic.Int64
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hit ", hits.Add(1)) })
	repo, allow := Repo(t, nil), Order{"network": Order{"allow": []string{address}}}
	refusal := func(r Result) string {
		t.Helper()
		if r.Want(run.Failed, run.ReasonAgent); len(r.Network) != 1 || r.Network[0].Allowed {
			t.Fatalf("decisions: %+v", r.Network)
		}
		return r.Network[0].Fix
	}
	u := NewUser(t)
	Contains(t, refusal(u.Run(Script(repo, fetch(address, ""), allow))), "DRYDOCK_ALLOW_PRIVATE="+address)
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + address}
	Contains(t, refusal(u.Run(Script(repo, fetch(address, "")))), "allow", address)
	Contains(t, u.Must("show", "last"), "refused "+address, "to allow it")
	u.Run(Script(repo, `curl -sS --noproxy '*' http://`+address, allow)).Want(run.Failed, run.ReasonAgent)
	Contains(t, u.Run(Script(repo, fetch(address, ""), allow)).Want(run.Unchanged, "").Stderr, "hit 1")
}

func TestAMadeUpHostIsNotFound(t *testing.T) {
	t.Parallel()
	const script = `! getent hosts nowhere.invalid && getent ahostsv4 db.internal`
	r := NewUser(t).Run(Script(Repo(t, nil), script, Order{"network": Order{"allow": []string{"db.internal:5432"}}})).Want(run.Unchanged, "")
	if len(r.Network) != 1 || r.Network[0].Fix != `network: {allow: ["nowhere.invalid"]}` {
		t.Errorf("decisions: %+v", r.Network)
	}
}

func TestNetworkRulesHoldForDownloadedFiles(t *testing.T) {
	t.Parallel()
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "downloaded") })
	u := NewUser(t)
	o := Script(Repo(t, nil), `grep downloaded ~/f`, Order{
		"overrides": Order{"files": []Order{{"path": "~/f", "source": Order{"kind": "url", "url": "http://" + address + "/?token=hush"}}}},
	})
	r := u.Run(o).Want(run.Error, run.ReasonSetup)
	Contains(t, r.Message, "DRYDOCK_ALLOW_PRIVATE")
	Lacks(t, r.Stdout+r.Stderr, "hush")
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + address}
	u.Run(o).Want(run.Unchanged, "")
}

// leftovers lists what a data directory holds of unfinished work.
func leftovers(u *User) (names []string) {
	for _, dir := range []string{"processes", "snapshots"} {
		entries, _ := os.ReadDir(u.Data(dir))
		for _, e := range entries {
			if dir == "processes" || strings.Contains(e.Name(), ".") {
				names = append(names, dir+"/"+e.Name())
			}
		}
	}
	return names
}
