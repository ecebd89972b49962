// Package cli_test runs the terminal sessions in testdata.
package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/base/tree"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestSessions(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".drydock")
			env.Vars = append(append(env.Vars, harness.GitEnv...), "DRYDOCK_HOME="+home, "ROOT="+root)
			env.Setenv("PATH", filepath.Dir(harness.Binary)+":"+os.Getenv("PATH"))
			env.Defer(func() { _ = tree.Remove(home) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs a command that must end with one exit code: exits 2 drydock run bad.yaml
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = failed.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("%s exited with %d, want %s", strings.Join(args[1:], " "), code, args[0])
	}
}
