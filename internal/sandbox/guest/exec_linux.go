package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// stopGrace is the time between SIGTERM and SIGKILL.
const stopGrace = 2 * time.Second

// command is a running Exec call. Its process leads a session and a group.
type command struct {
	stdio *stdio
	stop  func()
}

func (c *command) stopOrResize(req *wire.Request) error {
	if req.Op == wire.OpStop {
		c.stop()
		return nil
	}
	return c.stdio.resize(req.Terminal)
}

func (s *server) exec(req *wire.Request, in io.Reader, out *wire.Writer) (wire.Result, error) {
	argv, dir := wire.Strings[string](req.Argv), string(req.Dir)
	if len(argv) == 0 {
		return wire.Result{}, errors.New("the command is empty")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(wire.Workspace, dir)
	}
	// After the fork, this would look like a missing program.
	if _, err := os.Stat(dir + "/."); err != nil {
		return wire.Result{}, fmt.Errorf("enter %s: %w", dir, errors.Unwrap(err))
	}
	if err := s.startEntrypoint(dir, req); err != nil {
		return wire.Result{}, err
	}
	stdio, err := openStdio(req)
	if err != nil {
		return wire.Result{}, fmt.Errorf("connect the command's streams: %w", err)
	}
	before := s.watchdog.countHits()
	pid, exit, err := s.spawn(req.Owner, argv, &syscall.ProcAttr{
		Dir:   dir,
		Env:   wire.Strings[string](req.Env),
		Files: stdio.childFiles(),
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: req.Terminal != nil},
	})
	stdio.closeChild()
	if err != nil {
		stdio.close()
		code, reason := 126, err.Error()
		if errors.Is(err, fs.ErrNotExist) {
			code, reason = 127, "command not found"
		}
		err = out.Frame(stdio.errorType(), fmt.Appendf(nil, "%.4096s: %s\n", argv[0], reason))
		return wire.Result{ExitCode: code, Limit: s.watchdog.limitHitSince(before, code)}, err
	}
	s.watchdog.started(pid)

	stopping := make(chan struct{})
	c := &command{stdio: stdio, stop: sync.OnceFunc(func() { close(stopping) })}
	s.commands.Store(req.ID, c)
	defer s.commands.Delete(req.ID)
	if out.Frame(wire.TypeStarted, nil) != nil {
		c.stop()
	}
	stdio.relay(in, out, c.stop)

	var status syscall.WaitStatus
	select {
	case status = <-exit:
	case <-stopping:
		stopGroup(pid)
		status = <-exit
	}
	stdio.finish()
	code := status.ExitStatus()
	if status.Signaled() {
		code = 128 + int(status.Signal())
	}
	return wire.Result{ExitCode: code, Limit: s.watchdog.limitHitSince(before, code)}, nil
}

// spawn starts a process that leads a session, once no pause is on.
func (s *server) spawn(owner string, argv []string, attr *syscall.ProcAttr) (pid int, exit <-chan syscall.WaitStatus, err error) {
	s.starting.RLock()
	defer s.starting.RUnlock()
	s.activity.start(owner, func() int {
		pid, exit, err = s.spawner.start(argv, attr)
		return pid
	})
	return pid, exit, err
}

// stopGroup ends a process group, politely at first.
func stopGroup(leader int) {
	_ = unix.Kill(-leader, unix.SIGTERM)
	_ = unix.Kill(-leader, unix.SIGCONT)
	for deadline := time.Now().Add(stopGrace); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if unix.Kill(-leader, 0) != nil {
			return
		}
	}
	_ = unix.Kill(-leader, unix.SIGKILL)
}
