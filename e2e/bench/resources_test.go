package bench_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/local"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// sandboxReady times a box from nothing to the end of a first command, as a running worker starts one.
func sandboxReady(b *testing.B, t *table) {
	bwrap, snapshot, provider := need.Program(b, "bwrap"), TempDir(b), local.New(local.Config{KeepSpares: true})
	defer provider.Close()
	Sh(b, snapshot, `mkdir home; git clone -q "$1" workspace; sync`, hostTree(b, "10k").dir)
	check(provider.Adopt(snapshot))
	var box *sandbox.Box
	var dir string
	tidy := func() {
		if box != nil {
			check(box.Close())
		}
		dir = TempDir(b)
		Sh(b, dir, "mkdir upper work; sleep 0.1") // Neither side is timed while a spare starts, or a box is torn down.
	}
	defer tidy()
	times := race(3**samples, side{tidy, func() {
		box = must(sandbox.Open(b.Context(), provider, sandbox.Spec{Dir: dir, Snapshot: snapshot, Limits: sandbox.Limits{CPU: 2, Memory: 4 << 30, Disk: 10 << 30, Processes: 4096}}))
		must(box.Exec(b.Context(), sandbox.Command{Argv: []string{"true"}}))
	}}, side{tidy, func() {
		bare := exec.Command(bwrap, "--unshare-all", "--ro-bind", "/usr", "/usr", "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64", "--proc", "/proc", "--dev", "/dev",
			"--overlay-src", filepath.Join(snapshot, "workspace"), "--overlay", dir+"/upper", dir+"/work", "/workspace", "/usr/bin/true")
		if said, err := bare.CombinedOutput(); err != nil {
			b.Fatalf("it takes bubblewrap 0.11 or later: %s", said)
		}
	}})
	t.within("Sandbox ready, against bubblewrap with an overlay", times[0], times[1], 2)
}

// kilobytes sums a field of a file in /proc over some processes.
func kilobytes(b *testing.B, file, field string, pids ...string) (sum float64) {
	for _, pid := range pids {
		sum += must(strconv.ParseFloat(Sh(b, "/proc", `awk -v field="$3:" '$1 == field {print $2}' "$1/$2"`, pid, file, field), 64))
	}
	return sum
}

func idleWorkspaces(b *testing.B, t *table) {
	const count = 200
	p := hostTree(b, "10k")
	s := p.user().Serve()
	c, pid := s.Client(AdminToken), fmt.Sprint(s.Process.Process.Pid)
	open := func() {
		made := must(c.CreateWorkspace(b.Context(), workspace.Request{WorkspaceSource: &order.Source{Type: order.SourceGit, Repository: p.url}, Setup: []order.Command{}}))
		must(c.Workspace(made.ID, "").Exec(b.Context(), workspace.Exec{Command: order.Shell(edit)}))
	}
	open()
	disk, server := must(tree.Size(s.Host.Home)), kilobytes(b, "smaps_rollup", "Pss", pid)
	for range count - 1 {
		open()
	}
	each := float64(must(tree.Size(s.Host.Home))-disk) / (count - 1) / 1e6
	t.row("Disk for each open workspace, after a small edit", fmt.Sprintf("%.2f MB", each), "", "", "≤ 1 MB", each <= 1)
	boxes := s.Boxes()
	if len(boxes) != count {
		b.Fatalf("%d sandboxes are running", len(boxes))
	}
	own, servers := kilobytes(b, "smaps_rollup", "Pss", boxes...)*1024/count/1e6, (kilobytes(b, "smaps_rollup", "Pss", pid)-server)*1024/count/1e6
	t.row("Memory (PSS) of each of 200 idle sandboxes", fmt.Sprintf("%.1f MB, and %.1f MB in the server", own, servers), "", "", "≤ 10 MB", own+servers <= 10)
}

// download times curl in a sandbox, through the runtime and the worker's proxy.
func download(b *testing.B, t *table) {
	need.Program(b, "curl")
	piece := make([]byte, 1e6)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "500000000")
		for range 500 {
			_, _ = w.Write(piece)
		}
	}))
	defer origin.Close()
	u, address := NewUser(b), strings.TrimPrefix(origin.URL, "http://")
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + address}
	fetch := fmt.Sprintf(`for i in $(seq %d); do curl -fsS --noproxy '' -o /dev/null -w '%%{speed_download} ' %s; done`, *samples, origin.URL)
	var speeds spread
	for word := range strings.FieldsSeq(u.Run(Script(Repo(b, nil), fetch, Order{"network": Order{"allow": []string{address}}})).Want(run.Unchanged, "").Files()["agent.log"]) {
		speeds = append(speeds, must(strconv.ParseFloat(word, 64))/1e6)
	}
	slices.Sort(speeds)
	t.row("Download through the proxy, on loopback", strings.Replace(speeds.String(), "ms", "MB/s", 1), "", "", "≥ 200 MB/s", speeds.median() >= 200)
}

// longQueue sets a server with 100,000 finished and 100,000 queued runs against an empty one. In both, one
// run that never ends holds the only place.
func longQueue(b *testing.B, t *table) {
	p := hostTree(b, "1k")
	start := func(others int) *Server {
		u := p.user("DRYDOCK_CONCURRENCY=1")
		s := u.Serve()
		done := s.Ended(AdminToken, s.Submit(AdminToken, p.order()).ID, run.Passed)
		blocker := p.order()
		blocker["agent"] = Order{"type": "command", "command": "sleep 100000"}
		s.Submit(AdminToken, blocker)
		queued := s.Submit(AdminToken, p.order())
		s.Stop(syscall.SIGTERM)
		db := must(store.OpenSQLite(b.Context(), u.Data("drydock.db")))
		check(errors.Join(multiply(b, db, done.ID, others), multiply(b, db, queued.ID, others), db.Close()))
		syscall.Sync()
		// A server starts with its hourly collection, which reads every run. That is left to end.
		s = u.Serve()
		ticks := func() string {
			return Sh(b, "/proc", `awk '{print int(($14 + $15) / 20)}' "$1/stat"`, fmt.Sprint(s.Process.Process.Pid))
		}
		for last := ""; last != ticks(); time.Sleep(2 * time.Second) {
			last = ticks()
		}
		return s
	}
	full, empty := start(100_000), start(50)
	compare := func(name string, do func(*Server)) {
		times := race(9**samples, side{run: func() { do(full) }}, side{run: func() { do(empty) }})
		t.within(name+", with 100,000 queued and 100,000 past runs, against 50", times[0], times[1], 2)
	}
	compare("Submit", func(s *Server) { s.Submit(AdminToken, p.order()) })
	compare("List", func(s *Server) { must(s.Client(AdminToken).Runs(b.Context(), client.Query{Limit: 50})) })
	resident := func(s *Server) float64 {
		return kilobytes(b, "status", "VmHWM", fmt.Sprint(s.Process.Process.Pid)) * 1024 / 1e6
	}
	ours, theirs := resident(full), resident(empty)
	t.row("Their servers' peak memory", fmt.Sprintf("%.0f MB", ours), fmt.Sprintf("%.0f MB", theirs), fmt.Sprintf("%.2f×", ours/theirs), "Flat (≤ 1.5×)", ours <= 1.5*theirs)
}

// multiply stores copies of a run.
func multiply(b *testing.B, db *store.Store, id string, count int) error {
	ctx := b.Context()
	r, o := must(db.Run(ctx, id)), must(db.Order(ctx, id))
	return db.Transact(ctx, func(q store.Queries) (err error) {
		for i := 0; i < count && err == nil; i++ {
			r.Run.ID = run.DerivedID(time.Now(), fmt.Sprint(id, i))
			err = errors.Join(q.InsertRun(ctx, r, o), q.SaveRun(ctx, r))
		}
		if r.Run.Status == run.Queued {
			must(q.CountQueued(ctx, r.Project, count))
		}
		return err
	})
}
