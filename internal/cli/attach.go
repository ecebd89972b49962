package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

// shell is bash where there is one.
var shell = order.Shell(`exec "$(command -v bash || echo /bin/sh)"`)

// attach runs a command, or else a shell, on this process's streams, and ends with its exit code. With
// terminal, it gets a terminal if this process has one.
func (a *app) attach(ctx context.Context, w client.Workspace, e workspace.Exec, terminal bool) error {
	if e.Command.IsZero() && e.Prompt == "" {
		e.Command = shell
	}
	streams := client.Streams{Stdin: os.Stdin, Stdout: a.out.guarded(), Stderr: a.err.guarded()}
	restore := func() {}
	if stdin := int(os.Stdin.Fd()); terminal && a.out.terminal && term.IsTerminal(stdin) {
		cooked, err := term.MakeRaw(stdin)
		if err != nil {
			return err
		}
		sizes, stop := a.watchSize()
		restore = func() {
			stop()
			_ = term.Restore(stdin, cooked)
		}
		e.Terminal, e.Env = new(a.size()), map[string]string{"TERM": os.Getenv("TERM")}
		streams.Stdout, streams.Resize = a.out, sizes
	}
	exit, err := w.Attach(ctx, e, streams)
	restore()
	if err != nil {
		return err
	}
	if exit.Error != "" {
		a.err.line("drydock: %s", exit.Error)
	}
	return exitWith(exit.ExitCode)
}

func (a *app) size() workspace.Size {
	columns, rows, _ := term.GetSize(int(a.out.Fd()))
	return workspace.Size{Rows: rows, Cols: columns}
}

func (a *app) watchSize() (_ <-chan workspace.Size, stop func()) {
	resized, sizes, done := make(chan os.Signal, 1), make(chan workspace.Size), make(chan struct{})
	signal.Notify(resized, syscall.SIGWINCH)
	var watching sync.WaitGroup
	watching.Go(func() {
		for range resized {
			select {
			case sizes <- a.size():
			case <-done:
			}
		}
	})
	return sizes, func() {
		signal.Stop(resized)
		close(resized)
		close(done)
		watching.Wait()
	}
}

// guarded returns a writer for a sandbox's bytes: as they are for a pipe, and harmless for a terminal.
func (p *printer) guarded() io.Writer {
	if !p.terminal {
		return p
	}
	return &guard{to: p}
}

type guard struct {
	to   io.Writer
	held []byte
}

func (g *guard) Write(p []byte) (int, error) {
	g.held = append(g.held, p...)
	n := run.WholeRunes(g.held)
	_, err := io.WriteString(g.to, harmless(strings.ReplaceAll(escapes.ReplaceAllString(string(g.held[:n]), ""), "\r", "")))
	g.held = g.held[n:]
	return len(p), err
}
