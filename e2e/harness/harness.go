// Package harness drives the drydock binary as a user would: each test has its own data directory,
// and sees only exit codes, output and files.
package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/base/tree"
	_ "github.com/drydock/drydock/internal/cli" // So that a change to the binary is a change to every test, for go test's cache.
	"github.com/drydock/drydock/internal/testkit/testuser"
	"github.com/drydock/drydock/pkg/run"
)

// AsOrdinaryUser runs the tests that match pattern again, not as root. It skips t unless it is root.
func AsOrdinaryUser(t *testing.T, pattern string) {
	t.Helper()
	testuser.Rerun(t, pattern, binaryVariable+"="+Binary)
}

// TempDir is t.TempDir for a directory that will hold read-only directories, as snapshots do.
func TempDir(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		if err := tree.Remove(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// Environ is this process's environment without Drydock's settings and without credentials for
// models, so that no test can reach a real installation or spend a real key.
func Environ() (env []string) {
	for _, variable := range os.Environ() {
		keep := true
		for _, prefix := range []string{"DRYDOCK_", "ANTHROPIC_", "CLAUDE", "OPENAI_", "CODEX_", "GEMINI_", "GOOGLE_", "OPENCODE_", "OPENROUTER_", "CODE_ASSIST_", "OTEL_", "GITHUB_", "GH_", "GITLAB_"} {
			keep = keep && !strings.HasPrefix(variable, prefix)
		}
		if keep {
			env = append(env, variable)
		}
	}
	return env
}

// User is someone with drydock and an empty data directory.
type User struct {
	T    testing.TB
	Home string   // DRYDOCK_HOME.
	Dir  string   // Where commands run.
	Env  []string // Added to Environ.
}

// NewUser returns a user whose data directory has an awkward name, as real ones do.
func NewUser(t testing.TB) *User {
	return &User{T: t, Home: filepath.Join(TempDir(t), "my data, a:b"), Dir: TempDir(t)}
}

// Data names something in the data directory.
func (u *User) Data(parts ...string) string {
	return filepath.Join(u.Home, "data", filepath.Join(parts...))
}

// Command returns a drydock command that has not started. It is stopped if it outlives the test.
func (u *User) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.T.Context(), Binary, args...)
	cmd.Dir, cmd.Env = u.Dir, append(Environ(), "DRYDOCK_HOME="+u.Home)
	// HOME has to stay, for its toolchains. These keep the agents' logins in it out of reach.
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME"} {
		cmd.Env = append(cmd.Env, name+"="+filepath.Join(u.Home, "no-logins"))
	}
	cmd.Env = append(cmd.Env, u.Env...)
	// Killed at once, it would leave its sandboxes' cgroups for a next command that never comes.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Minute
	return cmd
}

// Result is how a command ended. Run is set if it printed one as JSON.
type Result struct {
	run.Run
	Code           int
	Stdout, Stderr string
	user           *User
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\n--- stdout\n%s--- stderr\n%s", r.Code, clip(r.Stdout), clip(r.Stderr))
}

func clip(text string) string {
	if len(text) > 8000 {
		return text[:3000] + "\n…\n" + text[len(text)-5000:]
	}
	return text
}

// Drydock runs a command to its end.
func (u *User) Drydock(args ...string) Result { return u.Pipe("", args...) }

// Pipe runs a command with this standard input.
func (u *User) Pipe(stdin string, args ...string) Result {
	u.T.Helper()
	return u.Start(stdin, args...).Wait()
}

// Must runs a command that has to succeed, and returns its standard output.
func (u *User) Must(args ...string) string {
	u.T.Helper()
	r := u.Drydock(args...)
	if r.Code != 0 {
		u.T.Fatalf("drydock %s: %v", strings.Join(args, " "), r)
	}
	return r.Stdout
}

// Order is a work order, as its JSON.
type Order = map[string]any

// Script returns an order whose agent is a shell script, on a local directory, with one try and the
// check "true". Each of more is laid over it; a nil value removes a field.
func Script(dir, script string, more ...Order) Order {
	o := Order{
		"taskPrompt": "Do the task.", "workspaceSource": Order{"type": "local", "path": dir},
		"agent": Order{"type": "command", "command": script}, "checks": Checks("true"), "maxIterations": 1,
	}
	for _, fields := range more {
		maps.Copy(o, fields)
	}
	maps.DeleteFunc(o, func(_ string, v any) bool { return v == nil })
	return o
}

// Checks returns one check for each command.
func Checks(commands ...string) []Order {
	checks := []Order{}
	for _, command := range commands {
		checks = append(checks, Order{"command": command})
	}
	return checks
}

// JSON encodes v, which is plain data.
func JSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Run carries out an order.
func (u *User) Run(o Order, flags ...string) Result {
	u.T.Helper()
	return u.StartRun(o, flags...).Wait()
}

// StartRun starts carrying out an order.
func (u *User) StartRun(o Order, flags ...string) *Process {
	u.T.Helper()
	return u.Start(JSON(o), append([]string{"run", "-", "--json"}, flags...)...)
}

// Want fails the test unless the run ended so, with the exit code that goes with it.
func (r Result) Want(status run.Status, reason run.Reason) Result {
	r.user.T.Helper()
	if r.Status != status || r.Reason != reason || r.Code != status.ExitCode() {
		r.user.T.Fatalf("got %s (%s), want %s (%s): %v", r.Status, r.Reason, status, reason, r)
	}
	return r
}

// Files returns the run's artifacts by name.
func (r Result) Files() map[string]string {
	r.user.T.Helper()
	dir := r.user.T.TempDir()
	r.user.Must("show", r.ID, "--out", dir)
	return ReadTree(r.user.T, dir)
}
