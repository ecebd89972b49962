// Package git runs the git program.
//
// A Repo is hermetic: what git does depends on the repository and the arguments, never on the
// machine's or the user's configuration, and it reaches no network. A Remote adds exactly what one
// address needs: a way out that the address rules guard, and credentials.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Repo is a repository to run commands in. With only WorkTree set, git finds the repository from
// there. With neither path set, commands run outside any repository.
type Repo struct {
	GitDir   string
	WorkTree string
	// Env holds NAME=value pairs, which win over the hermetic defaults. A bare NAME unsets one.
	Env []string
}

// Error is a git command that failed.
type Error struct {
	Command  string // the subcommand, such as "fetch"
	ExitCode int    // -1 if git did not exit by itself
	Stderr   string // with credentials removed
	Err      error
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: %v", e.Command, e.Err)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

func (e *Error) Unwrap() error { return e.Err }

// ExitCode returns the status that git exited with, or -1 if err is not such a failure.
func ExitCode(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.ExitCode
	}
	return -1
}

// settings are given on the command line, where they win over the repository's own. Filters need
// no entry: an attribute can only name a filter that some configuration defines.
var settings = []string{
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.fsmonitor=false",
	"-c", "core.attributesFile=" + os.DevNull,
	"-c", "core.excludesFile=" + os.DevNull,
	"-c", "core.quotePath=false",
	"-c", "safe.directory=*",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
	"-c", "init.defaultBranch=main",
	"-c", "user.name=Drydock",
	"-c", "user.email=drydock@localhost",
}

var hermetic = []string{
	"LC_ALL=C",
	"TZ=UTC",
	"HOME=" + os.DevNull, // unset, curl would still find the user's .netrc
	"GIT_CONFIG_NOSYSTEM=1",
	"GIT_CONFIG_GLOBAL=" + os.DevNull,
	"GIT_ATTR_NOSYSTEM=1",
	"GIT_TEMPLATE_DIR=",
	"GIT_TERMINAL_PROMPT=0",
	"GIT_OPTIONAL_LOCKS=0",
	"GIT_NO_REPLACE_OBJECTS=1",
	"GIT_NO_LAZY_FETCH=1",
	"GIT_ALLOW_PROTOCOL=file",
}

// Run runs git with args. Either stream may be nil. When ctx ends, git and its children are killed.
func (r Repo) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	return r.run(ctx, stdin, stdout, nil, args)
}

// run is Run with a watch, which may be nil. That runs beside the command, and ends it by returning an error.
func (r Repo) run(ctx context.Context, stdin io.Reader, stdout io.Writer, watch func(ctx context.Context, pid int) error, args []string) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd, err := r.command(ctx, args)
	if err != nil {
		return &Error{Command: subcommand(args), ExitCode: -1, Err: err}
	}
	var stderr tail
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr

	// The parent-death signal follows the thread that started the child, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = cmd.Start()
	if err == nil {
		pid := cmd.Process.Pid
		if watch != nil {
			watching.Go(func() { stop(watch(ctx, pid)) })
		}
		err = cmd.Wait()
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return &Error{Command: subcommand(args), ExitCode: -1, Err: context.Cause(ctx)}
	case errors.Is(err, exec.ErrWaitDelay):
		return nil // git succeeded, and left a daemon (a credential cache, an ssh master) holding stderr
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("the git program is not on PATH; install it: %w", err)
	}
	return &Error{
		Command:  subcommand(args),
		ExitCode: cmd.ProcessState.ExitCode(),
		Stderr:   Redact(strings.TrimSpace(string(stderr))),
		Err:      err,
	}
}

// Output is Run, returning what git wrote to standard output.
func (r Repo) Output(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := r.Run(ctx, stdin, &out, args...)
	return out.Bytes(), err
}

// Line is Output for a command that answers with one line, returned without its newline.
func (r Repo) Line(ctx context.Context, args ...string) (string, error) {
	out, err := r.Output(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// With returns r with more NAME=value pairs in its environment.
func (r Repo) With(env ...string) Repo {
	r.Env = slices.Concat(r.Env, env)
	return r
}

func (r Repo) command(ctx context.Context, args []string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(settings, args)...)
	cmd.Dir = "/"
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}, hermetic...)
	if r.WorkTree != "" {
		dir, err := filepath.Abs(r.WorkTree)
		if err != nil {
			return nil, err
		}
		cmd.Dir = dir
	}
	if r.GitDir != "" {
		dir, err := filepath.Abs(r.GitDir)
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, "GIT_DIR="+dir)
		if r.WorkTree != "" {
			cmd.Env = append(cmd.Env, "GIT_WORK_TREE="+cmd.Dir)
		}
	}
	for _, pair := range r.Env {
		if strings.Contains(pair, "=") {
			cmd.Env = append(cmd.Env, pair)
		} else {
			cmd.Env = slices.DeleteFunc(cmd.Env, func(set string) bool { return strings.HasPrefix(set, pair+"=") })
		}
	}
	// A session of its own makes one group to kill, and leaves ssh no terminal to prompt on.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd, nil
}

func subcommand(args []string) string {
	for len(args) > 2 && (args[0] == "-c" || args[0] == "-C") {
		args = args[2:]
	}
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			return arg
		}
	}
	return ""
}

var userinfo = regexp.MustCompile(`(?i)(https?://)[^/\s]*@|([a-z]://[^/\s:@]*):[^/\s]*(@)`)

// Redact removes the credentials from every URL in text. In an HTTP URL the user name goes too,
// because tokens are often written there.
func Redact(text string) string { return userinfo.ReplaceAllString(text, "$1$2$3") }

// tail keeps the end of a stream, which is where git says why it failed.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const limit = 8 << 10
	*t = append(*t, p...)
	if extra := len(*t) - limit; extra > 0 {
		// Whole lines go, so that no URL is cut in a way that Redact would miss.
		_, rest, _ := bytes.Cut((*t)[extra:], []byte("\n"))
		*t = append((*t)[:0], rest...)
	}
	return len(p), nil
}

// SplitZ returns the fields of what a command printed with -z.
func SplitZ(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}
