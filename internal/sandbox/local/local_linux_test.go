package local

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/local/cgroup"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/internal/testkit/testuser"
)

const workerVariable = "LOCALTEST_WORKER_DIR"

var everyLimit = sandbox.Limits{CPU: 2, Memory: 4 << 30, Disk: 10 << 30, Processes: 1024}

func TestMain(m *testing.M) {
	sandboxtest.Main()
	if dir := os.Getenv(workerVariable); dir != "" {
		doomedWorker(dir)
	}
	if os.Getenv(listenerVariable) == "take" {
		panic(takeTheListener())
	}
	// Defaults only: the command line is parsed after this.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "30")
	os.Exit(m.Run())
}

func TestConformance(t *testing.T) { sandboxtest.Run(t, New(Config{})) }

func TestAsOrdinaryUser(t *testing.T) { testuser.Rerun(t, "^Test") }

// doomedWorker runs a box until the test kills it.
func doomedWorker(dir string) {
	box, err := sandbox.Open(context.Background(), New(Config{}), sandbox.Spec{Dir: dir, Limits: everyLimit})
	if err == nil {
		cmd := sandboxtest.Script(`echo kept >file; exec 3<>/artifacts/fifo; echo ready; trap '' TERM HUP; sleep 1000`)
		cmd.Stdout = os.Stdout
		_, err = box.Exec(context.Background(), cmd)
	}
	fmt.Println(err)
	os.Exit(1)
}

func TestBoxDiesWithItsWorker(t *testing.T) {
	f := sandboxtest.NewFixture(t, New(Config{}))
	dir := f.NewDir()
	first := f.Open(sandbox.Spec{Dir: dir})
	first.Sh(`mkfifo /artifacts/fifo`)
	f.Must(first.Close())

	worker := exec.CommandContext(t.Context(), "/proc/self/exe")
	worker.Env = append(os.Environ(), workerVariable+"="+dir)
	out, err := worker.StdoutPipe()
	f.Must(err)
	f.Must(worker.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	f.Equal(line, "ready\n")
	fifo, err := os.Open(filepath.Join(dir, stateDir, "artifacts/fifo"))
	f.Must(err)
	defer fifo.Close()
	groups, _ := os.ReadFile(filepath.Join(dir, cgroupsFile))

	f.Must(worker.Process.Kill())
	_ = worker.Wait()
	_, err = io.ReadAll(fifo) // Ends when the last process that holds it is dead.
	f.Must(err)
	f.Must(f.Provider.Reap(t.Context(), dir, ""))
	for group := range strings.FieldsSeq(string(groups)) {
		_, err := os.Stat(group)
		f.Equal(errors.Is(err, fs.ErrNotExist), true)
	}
	f.Equal(f.Open(sandbox.Spec{Dir: dir}).Sh(`cat file`), "kept")
	f.Must(f.Provider.Reap(t.Context(), filepath.Join(dir, "missing"), ""))
}

// Needs no controller, so it runs where v1 has them all too.
func TestCommandsStartInTheirOwnV2Group(t *testing.T) {
	own := cgroup.Own("")
	if own == "" {
		t.Skip("this user has no cgroup v2 group")
	}
	p := New(Config{})
	p.parents = func() cgroup.Parents { return cgroup.Parents{V2: own} }
	f := sandboxtest.NewFixture(t, p)
	b := f.Open(sandbox.Spec{Limits: everyLimit})
	f.Equal(b.Sh(`for p in 1 self; do basename $(grep ^0:: /proc/$p/cgroup); done`), "runtime\ncommands")
}

func TestBoxIsNotRootOnTheHost(t *testing.T) {
	f := sandboxtest.NewFixture(t, New(Config{}))
	bin := filepath.Join(t.TempDir(), "bin")
	f.Must(os.Mkdir(bin, 0o755))
	f.Must(os.WriteFile(filepath.Join(bin, "private"), nil, 0o660))
	t.Setenv("PATH", bin)
	dir := f.NewDir()
	b := f.Open(sandbox.Spec{Dir: dir})
	b.Sh(`touch /tmp/mine; test -e "$1/private"`, bin)
	info, err := os.Stat(filepath.Join(dir, stateDir, "tmp/mine"))
	f.Must(err)
	f.Equal(info.Sys().(*syscall.Stat_t).Uid == 0, false)
	if os.Geteuid() == 0 {
		b.Refuses(`cat "$1/private"`, bin)
	}
}

func TestDataDirectoryInsideAToolchainIsHidden(t *testing.T) {
	bin := filepath.Join(t.TempDir(), "bin")
	data := filepath.Join(bin, "data")
	f := sandboxtest.NewFixture(t, New(Config{Hide: []string{data}}))
	f.Must(os.MkdirAll(data, 0o755))
	f.Must(os.WriteFile(filepath.Join(data, "drydock.db"), nil, 0o644))
	t.Setenv("PATH", bin)
	f.Equal(f.Open(sandbox.Spec{}).Sh(`cd "$1"; find .`, bin), ".\n./data")
}

func TestToolchainsWork(t *testing.T) {
	for program, script := range map[string]string{
		"go":      `echo 'package p' >p.go; go mod init p; go list`,
		"node":    `node -e 'fs.renameSync("dir", "new"); dns.lookup("a.test", {family: 4, hints: dns.ADDRCONFIG}, e => { if (e) throw e })'`,
		"python3": `python3 -c 'import os, ssl, multiprocessing; os.rename("dir", "new"); multiprocessing.Lock(); os.openpty()'`,
		"cargo":   `cargo new -q --vcs none p; cd p; cargo run -q --offline`,
		"mvn":     `mvn -v`,
	} {
		t.Run(program, func(t *testing.T) {
			// No project needs all of these, so none is required.
			if _, err := exec.LookPath(program); err != nil || testing.Short() {
				t.Skip("not installed, or -short")
			}
			f := sandboxtest.NewFixture(t, New(Config{}))
			f.Open(sandbox.Spec{Snapshot: f.Snapshot(sandboxtest.Files{"dir/a": ""}), Limits: everyLimit}).Sh(script)
		})
	}
}

func TestCurlUsesTheProxy(t *testing.T) {
	need.Program(t, "curl")
	f := sandboxtest.NewFixture(t, New(Config{}))
	b := f.Open(sandbox.Spec{Network: sandboxtest.Network(func(conn net.Conn, target string) {
		line, _ := bufio.NewReader(conn).ReadString('\r')
		fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n[%s] %s\n", target, strings.TrimSpace(line))
	})})
	f.Equal(b.Sh(`curl -sS http://a.test/; curl -sS --noproxy '*' http://a.test/`),
		"[] GET http://a.test/ HTTP/1.1\n[a.test:80] GET / HTTP/1.1")
}

func TestAdoptFollowsNoSymlink(t *testing.T) {
	f := sandboxtest.NewFixture(t, New(Config{}))
	outside := f.NewDir()
	f.Snapshot(sandboxtest.Files{"link": "->" + outside})
	info, err := os.Stat(outside)
	f.Must(err)
	f.Equal(int(info.Sys().(*syscall.Stat_t).Uid), os.Geteuid())
}

func TestStartErrorsSayWhatIsWrong(t *testing.T) {
	f := sandboxtest.NewFixture(t, New(Config{}))
	for want, spec := range map[string]sandbox.Spec{
		"open the snapshot":            {Snapshot: filepath.Join(f.Dir, "missing")},
		"it is not an executable file": {Programs: []string{"/no/such/program"}},
	} {
		spec.Dir = f.NewDir()
		if _, err := sandbox.Open(t.Context(), f.Provider, spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDiagnose(t *testing.T) {
	data := t.TempDir()
	findings := New(Config{Hide: []string{data}}).Diagnose(t.Context())
	if len(findings) != 7 || slices.ContainsFunc(findings, func(f Finding) bool { return !f.OK }) {
		t.Errorf("findings: %+v", findings)
	}
	if left, _ := os.ReadDir(data); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func BenchmarkOpenAndClose(b *testing.B) { openAndClose(b, sandboxtest.NewFixture(b, New(Config{}))) }

func openAndClose(b *testing.B, f *sandboxtest.Fixture) {
	snapshot := f.Snapshot(nil)
	for b.Loop() {
		box, err := sandbox.Open(b.Context(), f.Provider, sandbox.Spec{Dir: f.NewDir(), Snapshot: snapshot, Limits: everyLimit})
		f.Must(err)
		f.Must(box.Close())
	}
}

func BenchmarkFingerprint(b *testing.B) {
	for p := New(Config{}); b.Loop(); {
		_, _ = p.Fingerprint(b.Context())
	}
}

func BenchmarkInBox(b *testing.B) {
	const size = 1 << 30
	files := sandboxtest.Files{}
	for i := range 10_000 {
		files[fmt.Sprintf("%d/%d", i/100, i)] = ""
	}
	f := sandboxtest.NewFixture(b, New(Config{}))
	box := f.Open(sandbox.Spec{
		Snapshot: f.Snapshot(files), Limits: everyLimit,
		Network: sandboxtest.Network(func(conn net.Conn, _ string) {
			for chunk, sent := make([]byte, 32<<10), 0; sent < size; sent += len(chunk) {
				_, _ = conn.Write(chunk)
			}
		}),
	})
	box.Sh(`echo edit >7/700`)
	for _, c := range []struct {
		name  string
		bytes int64
		cmd   sandbox.Command
	}{
		{"Exec", 0, sandbox.Command{Argv: []string{"true"}}},
		{"Output", size, sandboxtest.Script(`head -c $1 /dev/zero`, strconv.Itoa(size))},
		{"Download", size, sandboxtest.Script(`$PROBE dial a.test:443 >/dev/null`)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(c.bytes)
			for b.Loop() {
				if code, err := box.Exec(b.Context(), c.cmd); code != 0 || err != nil {
					b.Fatal(code, err)
				}
			}
		})
	}
	b.Run("Changed", func(b *testing.B) {
		for b.Loop() {
			if changed, err := box.Changed(b.Context(), sandbox.Workspace); len(changed) != 1 {
				b.Fatal(changed, err)
			}
		}
	})
}
