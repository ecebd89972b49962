package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

const (
	exitTimedOut = 124 // As timeout(1) has it.
	exitKilled   = 137
	probeEvery   = 500 * time.Millisecond
)

func check(who session, e *workspace.Exec) error {
	var ps input.Problems
	switch {
	case e.Prompt != "" && who.Agent == nil:
		ps.Add("prompt", "needs a session that has an agent")
	case e.Prompt != "":
		ps.Only("", *e, "a prompt", "prompt", "timeout", "exclusive", "background")
	default:
		order.CheckCommand(&ps, "command", e.Command)
	}
	if e.Background && e.Prompt == "" {
		ps.Only("", *e, "a command in the background", "background", "command", "env", "dir", "timeout")
	}
	(&order.Environment{Env: e.Env}).Complete(&ps, "")
	return ps.Err()
}

// perform runs a command or a prompt as one turn. cmd holds its streams.
func (s *space) perform(ctx context.Context, who session, e workspace.Exec, cmd sandbox.Command) (workspace.Exit, error) {
	if e.Prompt != "" {
		return s.prompt(ctx, who, e, cmd.Stdout)
	}
	what := "a command"
	if cmd.Terminal != nil {
		what = "a terminal"
	}
	done, err := s.beginWork(what, who)
	if err != nil {
		return workspace.Exit{}, err
	}
	defer done()
	return s.runCommand(ctx, who, e, cmd)
}

func (s *space) runCommand(ctx context.Context, who session, e workspace.Exec, cmd sandbox.Command) (workspace.Exit, error) {
	t, p := who.turn("exec", e.Command.String()), patient
	switch {
	case e.Background:
		t.Operation, p = "background", lasting
	case cmd.Terminal != nil:
		t.Operation, p = "shell", lasting
	}
	if cmd.Argv == nil {
		cmd.Argv = e.Command.Argv()
	}
	cmd.Dir, cmd.Env = e.Dir, []string{"CI=", "DRYDOCK_SESSION=" + who.ID}
	for name, value := range e.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return s.execute(ctx, t, p, e, func(ctx context.Context) (int, error) { return s.box.As(who.ID).Exec(ctx, "the command", cmd) })
}

// startInBackground answers at once.
func (s *space) startInBackground(who session, e workspace.Exec) (workspace.Exit, error) {
	if e.Prompt != "" {
		return s.startPrompt(who, e)
	}
	started, err := s.startProcess(who, e)
	return workspace.Exit{Process: started}, err
}

// execute takes the turn of a command or a prompt, within its time. work returns an exit code.
func (s *space) execute(ctx context.Context, t *turn, p pace, e workspace.Exec, work func(context.Context) (int, error)) (exit workspace.Exit, err error) {
	t.isCommand = true
	if e.Exclusive {
		p = exclusive
	}
	if p != lasting {
		e.Timeout = cmp.Or(e.Timeout, s.Order.Limits.Duration)
	}
	exit.Commit, err = s.takeTurn(ctx, t, p, func() (err error) {
		ctx := ctx
		if e.Timeout > 0 { // It counts from when the turn starts.
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(e.Timeout), run.Fail(run.ReasonTimeout, "it was stopped after %s; give a longer timeout", e.Timeout))
			defer cancel()
		}
		exit.ExitCode, err = work(ctx)
		return err
	})
	if fault, ok := errors.AsType[*run.Fault](err); ok && fault.Reason == run.ReasonProvider {
		s.end(errSuspended) // The box is lost. The next call gets a new one, on the same files.
	} else if ok && fault.Status == run.Failed {
		exit.Error, err = fault.Message, nil
		exit.ExitCode = cmp.Or(map[run.Reason]int{run.ReasonTimeout: exitTimedOut, run.ReasonAgent: 1}[fault.Reason], max(exit.ExitCode, 0), exitKilled)
	}
	return exit, err
}

// exec answers when the command has ended, with its output.
func (s *space) exec(ctx context.Context, c call) (any, error) {
	who, err := s.caller(c)
	if err != nil {
		return nil, err
	}
	var e workspace.Exec
	if err := input.DecodeBody(c.Body, &e); err != nil {
		return nil, err
	}
	switch err := check(who, &e); {
	case err != nil:
		return nil, err
	case e.Terminal != nil:
		return nil, input.Refuse("terminal", "needs a WebSocket, at GET on this path")
	case e.Background:
		return s.startInBackground(who, e)
	}
	stdout, stderr := s.newOutput(), s.newOutput()
	defer stdout.discard()
	defer stderr.discard()
	cmd := sandbox.Command{Stdout: stdout, Stderr: stderr}
	if e.Stdin != "" {
		cmd.Stdin = strings.NewReader(e.Stdin)
	}
	exit, err := s.perform(ctx, who, e, cmd)
	if err != nil {
		return nil, err
	}
	var outErr error
	exit.Stdout, exit.StdoutFile, outErr = stdout.finish(ctx, who.ID, "stdout")
	exit.Stderr, exit.StderrFile, err = stderr.finish(ctx, who.ID, "stderr")
	return exit, cmp.Or(outErr, err)
}

func accept(c call) (workspace.Socket, error) {
	conn, err := websocket.Accept(c.w, c.Request, &websocket.AcceptOptions{InsecureSkipVerify: true}) // The gateway has checked the caller.
	if err == nil {
		conn.SetReadLimit(input.MaxBytes)
	}
	return workspace.Socket{Conn: conn}, err
}

// forwardInput passes on a piece of input, and fails only if the caller has gone. While nobody takes the piece,
// a hang-up waits unseen behind the rest of the input, so empty output is sent to find out.
func forwardInput(ctx context.Context, socket workspace.Socket, feed *io.PipeWriter, data []byte) error {
	taken := make(chan struct{})
	go func() { // It ends when the pipe is closed, at the latest.
		defer close(taken)
		_, _ = feed.Write(data)
	}()
	for {
		select {
		case <-taken:
			return nil
		case <-time.After(probeEvery):
			if err := socket.Send(ctx, workspace.Stdout, nil); err != nil {
				return err
			}
		}
	}
}

// attach runs a command with its streams, or its terminal, on a WebSocket.
func (s *space) attach(ctx context.Context, c call) (any, error) {
	who, err := s.caller(c)
	if err != nil {
		return nil, err
	}
	socket, err := accept(c)
	if err != nil {
		return handled{}, nil //nolint:nilerr // Accept has answered.
	}
	defer socket.CloseNow()
	exit, err := s.stream(ctx, socket, who)
	if err != nil {
		exit.ExitCode, exit.Error = -1, err.Error()
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if socket.SendControl(ending, exit) == nil {
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
	return handled{}, nil
}

func (s *space) stream(ctx context.Context, socket workspace.Socket, who session) (workspace.Exit, error) {
	var e workspace.Exec
	_, data, err := socket.Receive(ctx)
	if err == nil {
		_, err = input.Decode("", data, &e)
	}
	if err != nil {
		return workspace.Exit{}, err
	}
	if err := check(who, &e); err != nil {
		return workspace.Exit{}, err
	}
	if e.Background {
		return s.startInBackground(who, e)
	}
	// A context that ends closes the socket, which must stay open for the exit code.
	open := context.WithoutCancel(ctx)
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(15*time.Second, func() { _ = socket.CloseNow() }) })() // In case the caller reads no more.
	stdin, feed := io.Pipe()
	defer stdin.Close()
	sizes := make(chan sandbox.Size, 8)
	go func() { // It ends when the socket is closed.
		defer hangUp()
		for {
			var size workspace.Size
			switch kind, data, err := socket.Receive(open); {
			case err != nil:
				return
			case kind == workspace.Stdin && len(data) == 0:
				_ = feed.Close()
			case kind == workspace.Stdin:
				if forwardInput(open, socket, feed, data) != nil {
					return
				}
			case json.Unmarshal(data, &size) == nil && len(sizes) < cap(sizes):
				sizes <- sandbox.Size{Rows: uint16(size.Rows), Cols: uint16(size.Cols)}
			}
		}
	}()
	stdout, stderr := s.job.Secrets.Masking(socket.Writer(open, workspace.Stdout)), s.job.Secrets.Masking(socket.Writer(open, workspace.Stderr))
	cmd := sandbox.Command{Stdin: io.MultiReader(strings.NewReader(e.Stdin), stdin), Stdout: stdout, Stderr: stderr}
	if t := e.Terminal; t != nil { // Masking holds back what may start a secret, which would swallow typing.
		cmd.Stdout, cmd.Terminal = socket.Writer(open, workspace.Stdout), &sandbox.Terminal{Rows: uint16(t.Rows), Cols: uint16(t.Cols), Resize: sizes}
	}
	exit, err := s.perform(ctx, who, e, cmd)
	return exit, cmp.Or(err, stdout.Close(), stderr.Close())
}

// forward joins a WebSocket to a port in the box, with the same messages as a command's streams.
func (s *space) forward(ctx context.Context, c call) (any, error) {
	port, err := strconv.ParseUint(c.PathValue("port"), 10, 16)
	if err != nil || port == 0 {
		return nil, input.Refuse("port", "write a number from 1 to 65535")
	}
	socket, err := accept(c)
	if err != nil {
		return handled{}, nil //nolint:nilerr // Accept has answered.
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	defer socket.CloseNow()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	incoming, feed := io.Pipe()
	defer incoming.Close()
	reading.Go(func() {
		defer hangUp()
		for {
			if _, data, err := socket.Receive(ctx); err != nil {
				return
			} else if len(data) == 0 {
				_ = feed.Close()
			} else if forwardInput(ctx, socket, feed, data) != nil {
				return
			}
		}
	})
	var exit workspace.Exit
	if err := s.box.Forward(ctx, uint16(port), struct {
		io.Reader
		io.Writer
	}{incoming, socket.Writer(ctx, workspace.Stdout)}); err != nil {
		exit.ExitCode, exit.Error = -1, err.Error()
	}
	_ = incoming.Close()
	if socket.SendControl(ctx, exit) == nil {
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
	return handled{}, nil
}
