package bench_test

import (
	"os"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// BenchmarkTargets prints the table in docs/internals/performance.md. Run it with -benchtime 1x: it takes its own samples.
func BenchmarkTargets(b *testing.B) {
	var t table
	defer t.print(b)
	b.Run("10k", func(b *testing.B) { againstTheScript(b, &t, "10k", "") })
	b.Run("npm", func(b *testing.B) { againstTheScript(b, &t, "10k+npm", ", with `node_modules`") })
	b.Run("100k", func(b *testing.B) {
		small, large := hostTree(b, "1k"), hostTree(b, "100k")
		times := race(*samples, warmOn(large.user().Serve(), large), warmOn(small.user().Serve(), small))
		t.within("Warm run, 100,000 files against 1,000", times[0], times[1], 2)
	})
	b.Run("sandbox", func(b *testing.B) { sandboxReady(b, &t) })
	b.Run("idle", func(b *testing.B) { idleWorkspaces(b, &t) })
	b.Run("proxy", func(b *testing.B) { download(b, &t) })
	b.Run("queue", func(b *testing.B) { longQueue(b, &t) })
}

// script is what people do without Drydock. It gives the containers no network, which only makes it faster.
const script = `git clone -q --depth 100 "$1" work; cd work
if [ -f package-lock.json ]; then npm ci --prefer-offline --no-audit --no-fund --cache "$2" >/dev/null; fi
docker run --rm --network none -v "$PWD:/workspace" -w /workspace "$3" sh -c "$4"
docker run --rm --network none -v "$PWD:/workspace" -w /workspace "$3" true
git diff | grep -q '^+more'; cd ..; rm -rf work`

func (p *project) passes(s *Server) {
	if r := s.Ended(AdminToken, s.Submit(AdminToken, p.order()).ID, run.Passed); len(r.ChangedFiles) != 1 {
		p.b.Fatal(r)
	}
}

// warmOn has the server build the snapshot first.
func warmOn(s *Server, p *project) side {
	p.passes(s)
	return side{run: func() { p.passes(s) }}
}

func againstTheScript(b *testing.B, t *table, tree, suffix string) {
	need.Program(b, "docker")
	p, engine, dir := hostTree(b, tree), dockertest.Start(b), b.TempDir()
	b.Setenv("DOCKER_HOST", engine.Host)
	// Neither side pays for writing out the other's files.
	usual := side{syscall.Sync, func() { Sh(b, dir, script, p.url, dir+"/cache", dockertest.Busybox, edit) }}

	var s *Server
	fresh := func() {
		if s != nil {
			s.Stop(syscall.SIGTERM)
		}
		s = p.user().Serve()
		syscall.Sync()
	}
	times := race(*samples/2, side{fresh, func() { p.passes(s) }}, side{func() { _ = os.RemoveAll(dir + "/cache"); syscall.Sync() }, usual.run})
	t.within("First run, cold caches"+suffix, times[0], times[1], 1.2)

	times = race(*samples/2, side{func() { p.commit(); syscall.Sync() }, func() { p.passes(s) }}, usual)
	t.faster("A new commit, lock files unchanged"+suffix, times[0], times[1], 5)

	u := p.user()
	command := func() { u.Run(p.order()).Want(run.Passed, "") }
	command()
	sides := []side{usual, {syscall.Sync, warmOn(s, p).run}, {run: command}}
	if !p.installs {
		sides = append(sides, warmOn(p.user("DRYDOCK_PROVIDER=docker", "DRYDOCK_IMAGE="+dockertest.Busybox).Serve(), p))
	}
	times = race(*samples, sides...)
	t.faster("Warm run on a server"+suffix, times[1], times[0], 30)
	t.faster("Warm run as one `drydock run`"+suffix, times[2], times[0], 10)
	if !p.installs {
		t.faster("Warm run on the `docker` provider", times[3], times[0], 3)
	}
}
