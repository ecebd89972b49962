package guest

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/archive"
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

// find looks a program up on the image's PATH. A path only has to exist.
func (i *image) find(name string) (string, error) {
	if filepath.IsAbs(name) {
		_, err := os.Stat(name)
		return name, err
	}
	return lookPath(name, &syscall.ProcAttr{Dir: "/", Env: i.env})
}

// findLibc goes by the shell's loader, since an image can have the other library too. Without such a shell, any loader will do.
func findLibc() string {
	musl, _ := filepath.Glob("/lib/ld-musl-*") // Both patterns are well formed.
	glibc, _ := filepath.Glob("/lib*/ld-linux-*")
	switch {
	case len(musl) > 0 && !strings.Contains(loaderOf("/bin/sh"), "ld-linux"):
		return wire.Musl
	case len(glibc) > 0:
		return wire.Glibc
	}
	return ""
}

func loaderOf(path string) string {
	program, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer program.Close()
	for _, p := range program.Progs {
		if p.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(io.LimitReader(p.Open(), unix.PathMax))
			return string(loader)
		}
	}
	return ""
}

// receiveKit is for a container in which the kits' directory is a volume of its own.
func receiveKit(in io.Reader) error {
	kits, err := os.OpenRoot(wire.Kits)
	if err != nil {
		return err
	}
	defer kits.Close()
	return archive.Apply(kits, in, archive.Plain)
}
