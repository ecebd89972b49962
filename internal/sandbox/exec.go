package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// stopTimeout is how long a cancelled Exec waits for the runtime, which itself
// gives the command two seconds.
const stopTimeout = 10 * time.Second

// Command is a program to run in a box.
type Command struct {
	// Argv[0] is looked up on the command's PATH, inside the box.
	Argv []string
	// Env holds KEY=VALUE pairs, layered over Box.Env.
	Env []string
	// Dir is the working directory, absolute or relative to Workspace.
	Dir string
	// Stdin nil means /dev/null. Exec doesn't wait for a blocked Read.
	Stdin io.Reader
	// Nil discards. If both are the same writer they share one pipe, which
	// keeps their order. They are never written concurrently, or after Exec.
	Stdout, Stderr io.Writer
	// Terminal, if set, runs the command on a pseudo-terminal, whose output
	// goes to Stdout.
	Terminal *Terminal
	// Owner is whose the command and its descendants are, for Activity and Paused.
	Owner string
}

// Terminal describes a command's pseudo-terminal.
type Terminal struct {
	Rows, Cols uint16
	Resize     <-chan Size
}

// Size is a terminal's size in characters.
type Size = wire.Size

// Exec runs a command and returns its exit code: 127 if the program was not
// found, 126 if it can't be run, 128+n if signal n killed it, and -1 with an
// error if it is unknown. It returns when the main process has exited and its
// output so far is written; background children live on, their output dropped.
//
// When ctx ends, the command's process group gets SIGTERM, then SIGKILL after
// two seconds, and the error is context.Cause(ctx). When the box hit a limit
// meanwhile, the error is a *LimitError.
func (b *Box) Exec(ctx context.Context, cmd Command) (exitCode int, err error) {
	if len(cmd.Argv) == 0 {
		return -1, errors.New("run a command: it is empty")
	}
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	if err := b.refreshViews(ctx); err != nil {
		return -1, err
	}
	req := wire.Request{
		Op:       wire.OpExec,
		ID:       b.commands.Add(1),
		Argv:     wire.Strings[wire.Raw](cmd.Argv),
		Env:      wire.Strings[wire.Raw](layerEnv(b.env, cmd.Env)),
		Dir:      wire.Raw(cmp.Or(cmd.Dir, b.workdir())),
		Stdin:    cmd.Stdin != nil,
		Owner:    cmd.Owner,
		Combined: sameWriter(cmd.Stdout, cmd.Stderr),
	}
	var resize <-chan Size
	if t := cmd.Terminal; t != nil {
		req.Terminal, resize = &wire.Size{Rows: t.Rows, Cols: t.Cols}, t.Resize
	}

	// The call outlives ctx, to collect what the command prints as it stops.
	callCtx, endCall := context.WithCancel(context.WithoutCancel(ctx))
	started := make(chan struct{})
	markStarted := sync.OnceFunc(func() { close(started) })
	var relaying sync.WaitGroup
	relaying.Go(func() { b.relayControls(callCtx, req.ID, started, ctx.Done(), resize) })
	relaying.Go(func() { endAfterStopTimeout(callCtx, ctx.Done(), endCall) })
	result, err := b.call(callCtx, req, cmd.Stdin, func(t wire.Type, payload []byte) error {
		switch t {
		case wire.TypeStarted:
			markStarted()
			return nil
		case wire.TypeStdout:
			return writeOutput(cmd.Stdout, payload)
		case wire.TypeStderr:
			return writeOutput(cmd.Stderr, payload)
		}
		return unexpectedFrame(t)
	})
	endCall()
	relaying.Wait()

	if err != nil {
		result.ExitCode = -1
	}
	switch {
	case ctx.Err() != nil:
		return result.ExitCode, context.Cause(ctx)
	case err != nil:
		return result.ExitCode, fmt.Errorf("run %s: %w", cmd.Argv[0], err)
	}
	return result.ExitCode, b.spec.Limits.exceeded(result.Limit)
}

func (b *Box) workdir() string {
	if image := b.link.Image; image != nil && image.Workdir != "" {
		return image.Workdir
	}
	return Workspace
}

// Find returns the path of a program on the PATH that the box's image sets, and not the
// order. The error is fs.ErrNotExist if there is none.
func (b *Box) Find(ctx context.Context, program string) (string, error) {
	result, err := b.call(ctx, wire.Request{Op: wire.OpFind, Argv: raw(program)}, nil, nil)
	return string(result.Path), err
}

// relayControls passes resizes and the order to stop to a started command. They are
// calls of their own, so that unread stdin can't hold them up. Their errors
// don't matter: the command's own call reports a lost runtime.
func (b *Box) relayControls(ctx context.Context, id uint64, started, stop <-chan struct{}, resize <-chan Size) {
	select {
	case <-started:
	case <-ctx.Done():
	}
	for {
		select {
		case size, ok := <-resize:
			if !ok {
				resize = nil
				continue
			}
			_, _ = b.call(ctx, wire.Request{Op: wire.OpResize, ID: id, Terminal: &size}, nil, nil)
		case <-stop:
			_, _ = b.call(ctx, wire.Request{Op: wire.OpStop, ID: id}, nil, nil)
			return
		case <-ctx.Done():
			return
		}
	}
}

// endAfterStopTimeout ends a call that is still going stopTimeout after stop.
func endAfterStopTimeout(call context.Context, stop <-chan struct{}, end func()) {
	select {
	case <-stop:
	case <-call.Done():
	}
	select {
	case <-time.After(stopTimeout):
		end()
	case <-call.Done():
	}
}

// KillAll kills every process but the runtime, waits until they are gone, and
// frees the shared memory that they left.
func (b *Box) KillAll(ctx context.Context) error {
	if _, err := b.call(ctx, wire.Request{Op: wire.OpKillAll}, nil, nil); err != nil {
		return fmt.Errorf("kill the sandbox's processes: %w", err)
	}
	return nil
}

func writeOutput(w io.Writer, p []byte) error {
	if w == nil {
		return nil
	}
	if _, err := w.Write(p); err != nil {
		return fmt.Errorf("write output: %w", err)
	}
	return nil
}

func sameWriter(a, b io.Writer) bool {
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}
