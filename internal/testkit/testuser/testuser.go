// Package testuser runs tests a second time as an ordinary user. Root passes
// every permission check and may create cgroups, so a suite that ran only as
// root would miss the paths that most users take. It works by executing a copy
// of the test binary under another uid.
package testuser

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/drydock/drydock/internal/testkit/need"
)

// ID is the uid and gid of the second run. It needs no passwd entry.
const ID = 54321

// Rerun runs the tests that match pattern (as for -test.run) as an ordinary
// user, and fails t if they fail. It skips t when the caller is not root, so
// the pattern may match the calling test. The second run has an empty home, as
// its working directory too, and env (KEY=VALUE) added to its environment.
func Rerun(t *testing.T, pattern string, env ...string) {
	need.Time(t)
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("already running as an ordinary user")
	}
	// Not t.TempDir: only root can enter its parent.
	dir, err := os.MkdirTemp("", "testuser")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	home, tmp, binary := filepath.Join(dir, "home"), filepath.Join(dir, "tmp"), filepath.Join(dir, "test")
	for _, d := range []string{home, tmp} {
		must(t, os.Mkdir(d, 0o700))
		must(t, os.Chown(d, ID, ID))
	}
	copySelf(t, binary)

	args := []string{"-test.run", pattern, "-test.v"}
	if testing.Short() {
		args = append(args, "-test.short")
	}
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Dir = home
	cmd.Env = append([]string{
		"HOME=" + home, "TMPDIR=" + tmp, "PATH=" + sharedPath(),
		"DRYDOCK_TEST_ALL=" + os.Getenv("DRYDOCK_TEST_ALL"),
	}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ID, Gid: ID}}
	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("as uid %d: %v\n%s", ID, err, out)
	case !bytes.Contains(out, []byte("--- PASS")):
		t.Fatalf("as uid %d: no test matching %q passed\n%s", ID, pattern, out)
	}
	t.Logf("as uid %d:\n%s", ID, out)
}

func copySelf(t *testing.T, path string) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	in, err := os.Open(self)
	must(t, err)
	defer in.Close()
	// A child forked by a parallel test would keep the file open for writing,
	// and executing it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out, err := os.Create(path)
	must(t, err)
	_, err = io.Copy(out, in)
	must(t, err)
	must(t, out.Chmod(0o755))
	must(t, out.Close())
}

// sharedPath is PATH without the entries in root's home.
func sharedPath() string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !strings.HasPrefix(dir, os.Getenv("HOME")+"/") {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
