package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/sandbox"
)

// shell is bash where there is one.
var shell = []string{"/bin/sh", "-c", `exec "$(command -v bash || echo /bin/sh)"`}

func (a *app) openCommand() *cobra.Command {
	return a.onRun(&cobra.Command{
		Use: "open RUN [-- COMMAND…]", Short: "Open a shell in a kept run's workspace, or run a command there", Args: takes(1, -1),
		Long: "Open a shell in a kept run's workspace, or run a command there.\n\nIt is a sandbox on the run's snapshot and change. What you do in it is gone when you leave.",
	}, func(ctx context.Context, r run.Run, argv []string) error {
		if remote() != "" {
			return problem.Conflict("a server's run opens only on the server, with DRYDOCK_URL unset; from here, use: drydock apply %s", r.ID)
		}
		if len(argv) == 0 {
			argv = shell
		}
		cmd, restore := a.attach(argv)
		code, err := a.node.Reopen(ctx, r.ID, cmd)
		if restore(); err != nil {
			return err
		}
		return exitWith(code)
	})
}

// attach joins a sandbox's command to this process's streams, and to its terminal if it has one.
func (a *app) attach(argv []string) (cmd sandbox.Command, restore func()) {
	cmd = sandbox.Command{Argv: argv, Stdin: os.Stdin, Stdout: a.out, Stderr: a.err}
	stdin := int(os.Stdin.Fd())
	if !a.out.terminal || !term.IsTerminal(stdin) {
		return cmd, func() {}
	}
	size := func() sandbox.Size {
		columns, rows, _ := term.GetSize(int(a.out.Fd()))
		return sandbox.Size{Rows: uint16(rows), Cols: uint16(columns)}
	}
	resized, sizes, done := make(chan os.Signal, 1), make(chan sandbox.Size), make(chan struct{})
	signal.Notify(resized, syscall.SIGWINCH)
	var watching sync.WaitGroup
	watching.Go(func() {
		for range resized {
			select {
			case sizes <- size():
			case <-done:
			}
		}
	})
	// The terminal turns raw only when the command first reads, so that Ctrl-C stops a slow start.
	var raw sync.Once
	var cooked *term.State
	cmd.Stdin = readerFunc(func(p []byte) (int, error) {
		raw.Do(func() { cooked, _ = term.MakeRaw(stdin) })
		return os.Stdin.Read(p)
	})
	cmd.Env = []string{"TERM=" + os.Getenv("TERM"), "CI="}
	cmd.Terminal = &sandbox.Terminal{Rows: size().Rows, Cols: size().Cols, Resize: sizes}
	return cmd, func() {
		signal.Stop(resized)
		close(resized)
		close(done)
		watching.Wait()
		if raw.Do(func() {}); cooked != nil {
			_ = term.Restore(stdin, cooked)
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
