//go:build linux

package sandboxtest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing/iotest"

	"github.com/drydock/drydock/internal/sandbox"
)

var execTests = []func(*Fixture){
	exitCodes, streams, environmentAndDirectory, outputIsComplete, backgroundChildLivesOn, cancelStopsTheGroup,
	cancelKillsTheStubborn, brokenStreams, terminal, killAllLeavesNothing, orphansAreReaped, manyAtOnce, closeEndsCalls,
}

func exitCodes(f *Fixture) {
	b := f.openOn(Files{"plain": "exit 0"})
	b.Sh(`mkdir bin; echo 'exit 9' > bin/mine; chmod +x bin/mine`)
	for _, c := range []struct {
		argv   []string
		code   int
		stderr string
	}{
		{[]string{"true"}, 0, ""},
		{[]string{"sh", "-c", "exit 3"}, 3, ""},
		{[]string{"sh", "-c", "kill -TERM $$"}, 143, ""},
		{[]string{"mine"}, 9, ""},
		{[]string{"no-such-program"}, 127, "no-such-program: command not found\n"},
		{[]string{"./plain"}, 126, "./plain: permission denied\n"},
	} {
		var stderr bytes.Buffer
		code, err := b.Exec(f.Context(), sandbox.Command{Argv: c.argv, Env: []string{"PATH=bin:/usr/bin:/bin"}, Stderr: &stderr})
		f.Equal([]any{code, err, stderr.String()}, []any{c.code, nil, c.stderr})
	}
}

func streams(f *Fixture) {
	b := f.openOn(nil)
	var stdout, stderr bytes.Buffer
	input := strings.Repeat("\x00\xff\n", 1<<20)
	cmd := Script(`cat; echo oops >/dev/stderr`)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	_, err := b.Exec(f.Context(), cmd)
	f.Equal([]any{err, stdout.String() == input, stderr.String()}, []any{nil, true, "oops\n"})

	f.Equal(b.Sh(`cat; for i in 1 2 3; do echo o; echo e >&2; done`), "o\ne\no\ne\no\ne")

	cmd = Script(`true`)
	cmd.Stdin = strings.NewReader(input)
	code, err := b.Exec(f.Context(), cmd)
	f.Equal([]any{code, err}, []any{0, nil})
}

func environmentAndDirectory(f *Fixture) {
	b := f.openOn(Files{"sub/file": ""})
	f.Equal(b.Sh(`echo $PWD $HOME $(id -un) $(id -u) $(umask) "$1"`, "\xff"), "/workspace /home/agent agent 1000 0022 \xff")
	var out bytes.Buffer
	cmd := Script(`echo $PWD $HOME`)
	cmd.Dir, cmd.Env, cmd.Stdout = "sub", []string{"HOME=/tmp"}, &out
	_, err := b.Exec(f.Context(), cmd)
	f.Equal([]any{out.String(), err}, []any{"/workspace/sub /tmp\n", nil})
	cmd.Dir = "missing"
	_, err = b.Exec(f.Context(), cmd)
	f.Equal(err.Error(), "run sh: enter /workspace/missing: no such file or directory")
}

func outputIsComplete(f *Fixture) {
	b := f.openOn(nil)
	for _, size := range []int{1, 65536, 70001, 50_000_000} {
		total := 0
		cmd := Script(`sleep 1000 & head -c $1 /dev/zero`, strconv.Itoa(size))
		cmd.Stdout = onWrite(func(s string) { total += len(s) })
		_, err := b.Exec(f.Context(), cmd)
		f.Equal([]any{total, err}, []any{size, nil})
	}
}

func backgroundChildLivesOn(f *Fixture) {
	b := f.openOn(nil)
	b.Sh(`mkfifo go done; (read x <go; head -c 5000000 /dev/zero; echo alive >done) &`)
	f.Equal(b.Sh(`echo >go; cat done`), "alive")
	// Nor does one that never stops writing keep the command from ending.
	_, err := b.Exec(f.Context(), Script(`yes & head -c 100000 /dev/zero`))
	f.Must(err)
}

// cancelAtOutput runs a script, with more input than it reads, until it prints.
func cancelAtOutput(f *Fixture, b *Box, script string) (output string, exitCode int) {
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(f.Context())
	defer cancel(nil)
	cmd := Script(script)
	cmd.Stdin = bytes.NewReader(make([]byte, 4<<20))
	cmd.Stdout = onWrite(func(s string) { output += s; cancel(cause) })
	exitCode, err := b.Exec(ctx, cmd)
	f.Equal(err, cause)
	return output, exitCode
}

func cancelStopsTheGroup(f *Fixture) {
	b := f.openOn(nil)
	output, code := cancelAtOutput(f, b, `trap 'echo bye; exit 7' TERM; sh -c 'echo $$ >pid; echo hi; exec sleep 1000' & wait`)
	f.Equal([]any{output, code}, []any{"hi\nbye\n", 7})
	b.Refuses(`kill -0 $(cat pid)`)
}

func cancelKillsTheStubborn(f *Fixture) {
	_, code := cancelAtOutput(f, f.openOn(nil), `trap '' TERM; echo hi; sleep 1000`)
	f.Equal(code, 137)
}

func brokenStreams(f *Fixture) {
	b := f.openOn(nil)
	r, w := io.Pipe()
	f.Must(r.Close())
	_, err := b.Exec(f.Context(), sandbox.Command{Argv: []string{"yes"}, Stdout: w})
	f.Equal(errors.Is(err, io.ErrClosedPipe), true)
	_, err = b.Exec(f.Context(), sandbox.Command{Argv: []string{"cat"}, Stdin: iotest.ErrReader(io.ErrNoProgress)})
	f.Equal(errors.Is(err, io.ErrNoProgress), true)
	b.Sh(`true`)
}

func terminal(f *Fixture) {
	resize := make(chan sandbox.Size, 1)
	var output string
	cmd := Script(`trap 'stty size; exit' WINCH; read name; sleep 1000 & echo $name $(stty size </dev/tty); wait`)
	cmd.Terminal = &sandbox.Terminal{Rows: 24, Cols: 80, Resize: resize}
	cmd.Stdin = strings.NewReader("ada\n")
	cmd.Stdout = onWrite(func(s string) {
		if output += s; strings.HasSuffix(output, "24 80\r\n") {
			resize <- sandbox.Size{Rows: 50, Cols: 132}
		}
	})
	_, err := f.openOn(nil).Exec(f.Context(), cmd)
	f.Equal([]any{output, err}, []any{"ada\r\nada 24 80\r\n50 132\r\n", nil})
}

const listProcesses = `cd /proc; set -- [0-9]*; echo $#`

func killAllLeavesNothing(f *Fixture) {
	b := f.openOn(nil)
	b.Sh(`echo x >/dev/shm/x; trap '' TERM; sleep 1000 & (while :; do sleep 1 & wait; done) &`)
	f.Must(b.KillAll(f.Context()))
	f.Equal(b.Sh(`ls /dev/shm; `+listProcesses), "2")
}

func orphansAreReaped(f *Fixture) {
	// A zombie would answer for ever.
	f.openOn(nil).Sh(`pid=$(true & echo $!); while kill -0 $pid 2>/dev/null; do :; done`)
}

func manyAtOnce(f *Fixture) {
	b := f.openOn(nil)
	var running sync.WaitGroup
	for i := range 100 {
		running.Go(func() {
			want := strconv.Itoa(i)
			if output, code, err := b.Try(`echo $1; exit $1`, want); output != want || code != i || err != nil {
				f.Errorf("command %d: %q, exit %d, %v", i, output, code, err)
			}
		})
	}
	running.Wait()
}

func closeEndsCalls(f *Fixture) {
	b := f.openOn(nil)
	cmd := Script(`echo; sleep 1000`)
	cmd.Stdout = onWrite(func(string) { f.Must(b.Close()) })
	_, err := b.Exec(f.Context(), cmd)
	f.Equal(errors.Is(err, sandbox.ErrClosed), true)
	f.Equal(errors.Is(b.KillAll(f.Context()), sandbox.ErrClosed), true)
}
