package workspaces_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

func TestFiles(t *testing.T) {
	t.Parallel()
	s, ctx := newSpace(t, Files{"src/a.txt": "alpha\nbeta\nbeta\n", "crlf": "one\r\ntwo\r\n", "only/file": ""}), t.Context()
	written, lines := must[workspace.Written](t), must[workspace.Lines](t)
	s.sh("ln -s src link; ln -s /workspace/src/a.txt abs; ln -s /etc out; printf '#!/bin/sh\n' >x.sh; chmod +x x.sh; mkdir -p node_modules/m; echo beta >node_modules/m/i")
	equal(t, text(s.Read(ctx, "/workspace/abs", 6, 4)), "beta")
	Contains(t, text(s.Read(ctx, "abs", 999, 1)), "past the end of the file")
	Contains(t, text(s.Read(ctx, "out/passwd", 0, 0))+text(s.Read(ctx, "../etc/passwd", 0, 0))+text(s.Read(ctx, "none", 0, 0)), `"out/passwd" leads outside`, `"../etc/passwd" leads outside`, "no file")
	s.write("link/new/b.txt", "through a link")
	s.write("x.sh", "#!/bin/sh\necho still runs")
	equal(t, s.sh("./x.sh; cat src/new/b.txt; test -L link"), "still runs\nthrough a link")

	_, err := s.Edit(ctx, "src/a.txt", workspace.Edit{Old: "beta", New: "gamma"})
	Contains(t, fmt.Sprint(err), "2 times")
	written(s.Edit(ctx, "crlf", workspace.Edit{Old: "one\ntwo", New: "1\n2"}))
	equal(t, text(s.Read(ctx, "crlf", 0, 0)), "1\r\n2\r\n")
	written(s.Move(ctx, "src", "lib/src"))
	written(s.Remove(ctx, "only/file"))
	equal(t, fmt.Sprint(must[[]workspace.File](t)(s.List(ctx, "lib/src"))), "[{lib/src/a.txt file 16 false} {lib/src/new directory 0 false}]")
	equal(t, fmt.Sprint(must[[]workspace.File](t)(s.List(ctx, "only"))), "[]")
	equal(t, fmt.Sprint(lines(s.Glob(ctx, "**/*.txt")).Lines), "[lib/src/a.txt lib/src/new/b.txt]")
	equal(t, fmt.Sprint(lines(s.Grep(ctx, "^b.ta", "")).Lines), "[lib/src/a.txt:2:beta lib/src/a.txt:3:beta]")
	equal(t, lines(s.Grep(ctx, "beta", "node_modules/**")).Count, 1)

	s.sh("chmod 600 crlf")
	s.write("crlf", "private")
	equal(t, s.sh("stat -c %a crlf"), "600")

	large := strings.Repeat("0123456789abcdef", 1<<20)
	s.write("large", large)
	equal(t, text(s.Read(ctx, "large", 0, 0)) == large, true)
}

func TestFilesOfTheWorkspacesOwnCannotBeChanged(t *testing.T) {
	t.Parallel()
	s, ctx := newSpace(t, Files{"a": "a"}), t.Context()
	s.sh("mkdir -p .tmp/x d; echo kept >.tmp/x/f; ln -s .tmp t; ln -s /workspace/.state s; ln -s ../.tmp/x/f d/f; ln .tmp/x/f hard; ln -s . here")
	for _, path := range []string{".tmp/x/f", "./.tmp//x/f", "d/../.tmp/new", "/workspace/.state/HEAD", "t/x/f", "s/config", "d/f", "here/here/.tmp/y", ".state"} {
		_, writeErr := s.Write(ctx, path, strings.NewReader("x"))
		_, moveErr := s.Move(ctx, "a", strings.Replace(path, "d/f", "t/f", 1))
		if !problem.Is(writeErr, 403) || !problem.Is(moveErr, 403) {
			t.Errorf("%s: %v, and %v", path, writeErr, moveErr)
		}
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	_, _, _ = w.WriteHeader(&tar.Header{Name: "first"}), w.WriteHeader(&tar.Header{Name: "d/../.tmp/x/f"}), w.Close()
	_, copyErr := s.CopyIn(ctx, ".", &archive)
	_, editErr := s.Edit(ctx, "d/f", workspace.Edit{Old: "kept", New: "x"})
	_, removeErr := s.Remove(ctx, "t/x")
	_, moveErr := s.Move(ctx, ".tmp", "free")
	for _, err := range []error{copyErr, editErr, removeErr, moveErr} {
		equal(t, problem.Is(err, 403), true)
	}
	s.write("hard", "replaced")
	equal(t, s.sh("cat .tmp/x/f; test ! -e first"), "kept")
}

func TestLongOutputIsCutAndKeptForTheSession(t *testing.T) {
	t.Parallel()
	direct, ctx := newSpace(t, nil), t.Context()
	s := direct.session("talker")
	exit := must[workspace.Exit](t)(s.Exec(ctx, workspace.Exec{Command: order.Shell("seq 100000 | tee n; cat >&2"), Stdin: "short"}))
	if !strings.HasPrefix(exit.Stdout, "1\n2\n") || !strings.HasSuffix(exit.Stdout, "\n100000\n") || len(exit.Stdout) > workspace.OutputLimit+200 || exit.Stderr != "short" {
		t.Fatalf("%d bytes, and %q", len(exit.Stdout), exit.Stderr)
	}
	found := must[workspace.Lines](t)(s.Grep(ctx, ".", "n"))
	equal(t, direct.sh("cmp n "+exit.StdoutFile+"; wc -l <"+found.File), fmt.Sprint(found.Count))
	id := strings.Split(exit.StdoutFile, "/")[1]
	equal(t, direct.EndSession(ctx, id), nil)
	direct.sh("test ! -e .tmp/" + id)
	_, err := s.Exec(ctx, workspace.Exec{Command: order.Shell("true")})
	Contains(t, fmt.Sprint(err), "no session")
	equal(t, problem.Is(err, 404), true)
}

func TestLimitsStopACommandAndNotTheWorkspace(t *testing.T) {
	t.Parallel()
	s := create(t, newSpace(t, nil).server, Order{"template": "t", "limits": Order{"memory": "64Mi", "disk": "20MB"}})
	stopped := func(e workspace.Exec, want string) {
		t.Helper()
		exit := must[workspace.Exit](t)(s.Exec(t.Context(), e))
		if Contains(t, exit.Error, want); exit.ExitCode == 0 {
			t.Errorf("%+v", exit)
		}
	}
	stopped(workspace.Exec{Command: order.Shell("echo half >half; sleep 1000"), Timeout: order.Duration(time.Second)}, "after 1s")
	equal(t, fmt.Sprint(s.log()[0].Files), "[half]")
	stopped(workspace.Exec{Command: order.Shell("head -c 1000000000 /dev/zero | tail")}, "memory")
	stopped(workspace.Exec{Command: order.Shell("head -c 200000000 /dev/zero >/tmp/fill")}, "disk")
	_, err := s.Write(t.Context(), "big", strings.NewReader(strings.Repeat("x", 2<<20)))
	equal(t, problem.Is(err, 413), true)
	s.sh("rm /tmp/fill")
	s.write("big", strings.Repeat("x", 2<<20))
}
