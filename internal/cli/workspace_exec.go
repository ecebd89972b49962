package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

func (a *app) execCommands() []*cobra.Command {
	var e workspace.Exec
	var env []string
	var terminal bool
	exec := a.onWorkspace("exec W -- COMMAND…", "Run a command in a workspace. One argument alone runs in sh", 1, -1, func(ctx context.Context, w client.Workspace, argv []string) error {
		e.Command = order.Command{List: argv}
		if len(argv) == 1 {
			e.Command = order.Shell(argv[0])
		}
		var ps input.Problems
		readPairs(&ps, "--env", env, &e.Env)
		if len(ps) > 0 {
			return ps
		}
		if !e.Background && !a.json {
			return a.attach(ctx, w, e, terminal)
		}
		exit, err := w.Exec(ctx, e)
		if err != nil || a.json {
			return errors.Join(a.jsonIf(err, exit), exitWith(exit.ExitCode))
		}
		a.out.line("%s", exit.Process.ID)
		a.err.line("its output goes to %s", exit.Process.Output)
		return nil
	})
	f := exec.Flags()
	f.BoolVarP(&terminal, "tty", "t", false, "give it a terminal")
	f.BoolVarP(&e.Background, "background", "d", false, "start it, and print its id")
	f.BoolVar(&e.Exclusive, "exclusive", false, "keep other sessions from writing until it ends")
	f.StringVar(&e.Dir, "dir", "", "its working directory")
	f.StringArrayVar(&env, "env", nil, "a variable, as NAME=VALUE")
	textFlag(exec, &e.Timeout, "timeout", "stop it after this long (default: limits.duration)")

	shell := a.onWorkspace("shell W", "Open a shell in a workspace", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		return a.attach(ctx, w, workspace.Exec{}, true)
	})
	ps := a.onWorkspace("ps W", "List the commands in the background", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		all, err := w.Processes(ctx)
		return printList(a, all, err, "PROCESS STATE STARTED OUTPUT COMMAND", func(p workspace.Process) []string {
			state := "running"
			if p.ExitCode != nil {
				state = fmt.Sprint("exit ", *p.ExitCode)
			}
			return []string{p.ID, state, when(p.StartedAt), p.Output, input.Clip(p.Command)}
		})
	})
	stop := a.onWorkspace("stop W PROCESS", "Stop a command in the background", 1, 1, func(ctx context.Context, w client.Workspace, rest []string) error {
		return w.Stop(ctx, rest[0])
	})
	forward := a.onWorkspace("forward W [LOCAL:]PORT", "Reach a port of a workspace on this machine's loopback, until Ctrl-C", 1, 1, a.forward)
	return []*cobra.Command{a.jsonFlag(exec), shell, a.jsonFlag(ps), stop, forward}
}

func (a *app) forward(ctx context.Context, w client.Workspace, args []string) error {
	local, inside, two := strings.Cut(args[0], ":")
	if !two {
		inside = local
	}
	port, err := strconv.ParseUint(inside, 10, 16)
	if err != nil || port == 0 {
		return input.Refuse("PORT", "write it like 3000, or 8000:3000 for another port on this machine")
	}
	if _, err := w.Get(ctx); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+local)
	if err != nil {
		return input.Refuse("LOCAL", "%v; choose another, or 0 for any", err)
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	a.out.line("%s leads to port %d", listener.Addr().String(), port)
	var connections sync.WaitGroup
	defer connections.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		connections.Go(func() {
			defer conn.Close()
			if err := w.Forward(ctx, uint16(port), conn); err != nil && ctx.Err() == nil {
				a.err.line("drydock: %v", err)
			}
		})
	}
}
