package guest

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// entrypointLog takes the output of Boot.Entrypoint.
const entrypointLog = wire.Tmp + "/entrypoint.log"

// image is what the runtime keeps of the image that its box was started from, if there is one.
type image struct {
	env        []string
	entrypoint []string
	entered    atomic.Bool
}

// startEntrypoint starts the entrypoint if it is due, in the environment of the command that is about to run.
func (s *server) startEntrypoint(dir string, req *wire.Request) error {
	c := &s.image
	if len(c.entrypoint) == 0 || c.entered.Swap(true) {
		return nil
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	log, err := os.OpenFile(entrypointLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0o644)
	if err != nil {
		return fmt.Errorf("start the entrypoint: %w", err)
	}
	defer log.Close()
	pid, _, err := s.spawn(req.Owner, c.entrypoint, &syscall.ProcAttr{
		Dir: dir, Env: wire.Strings[string](req.Env), Files: []uintptr{null.Fd(), log.Fd(), log.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		c.entered.Store(false)
		return fmt.Errorf("start the entrypoint %s: %w", c.entrypoint[0], err)
	}
	s.watchdog.started(pid)
	return nil
}
