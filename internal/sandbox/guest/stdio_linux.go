package guest

import (
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// stdio is a command's standard streams: pipes, or one terminal.
type stdio struct {
	child    [3]*os.File
	input    *os.File // nil for /dev/null
	outputs  map[wire.Type]*os.File
	terminal *os.File // the master, which is the input and the output too
	relaying sync.WaitGroup
}

func openStdio(req *wire.Request) (*stdio, error) {
	s := &stdio{outputs: map[wire.Type]*os.File{}}
	open := s.openPipes
	if req.Terminal != nil {
		open = s.openTerminal
	}
	if err := open(req); err != nil {
		s.closeChild()
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stdio) openPipes(req *wire.Request) (err error) {
	if req.Stdin {
		s.child[0], s.input, err = os.Pipe()
	} else {
		s.child[0], err = os.Open(os.DevNull)
	}
	if err != nil {
		return err
	}
	if s.outputs[wire.TypeStdout], s.child[1], err = os.Pipe(); err != nil {
		return err
	}
	if req.Combined {
		s.child[2] = s.child[1]
		return nil
	}
	s.outputs[wire.TypeStderr], s.child[2], err = os.Pipe()
	return err
}

// openTerminal keeps the master non-blocking, which pty libraries don't, and
// finish depends on.
func (s *stdio) openTerminal(req *wire.Request) (err error) {
	if s.terminal, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return err
	}
	s.outputs[wire.TypeStdout] = s.terminal
	if req.Stdin {
		s.input = s.terminal
	}
	var number uint32
	err = control(s.terminal, func(fd int) (err error) {
		number, err = unix.IoctlGetUint32(fd, unix.TIOCGPTN)
		if err != nil {
			return err
		}
		return unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	})
	if err != nil {
		return err
	}
	slave, err := os.OpenFile("/dev/pts/"+strconv.Itoa(int(number)), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	s.child = [3]*os.File{slave, slave, slave}
	return s.resize(req.Terminal)
}

func (s *stdio) resize(size *wire.Size) error {
	if s.terminal == nil || size == nil {
		return errors.New("the command has no terminal")
	}
	return control(s.terminal, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
	})
}

// childFiles also puts the child's ends into blocking mode, as Fd does.
func (s *stdio) childFiles() []uintptr {
	return []uintptr{s.child[0].Fd(), s.child[1].Fd(), s.child[2].Fd()}
}

// errorType is the frame type that the command's stderr arrives as.
func (s *stdio) errorType() wire.Type {
	if _, ok := s.outputs[wire.TypeStderr]; ok {
		return wire.TypeStderr
	}
	return wire.TypeStdout
}

func (s *stdio) closeChild() {
	for _, f := range s.child {
		_ = f.Close()
	}
}

func (s *stdio) close() {
	_ = s.input.Close()
	for _, f := range s.outputs {
		_ = f.Close()
	}
}

// relay starts copying between the worker and the command. It calls abandoned
// if the worker stops listening.
func (s *stdio) relay(in io.Reader, out *wire.Writer, abandoned func()) {
	if s.input != nil {
		go func() {
			_, _ = io.Copy(s.input, in)
			if s.terminal == nil {
				_ = s.input.Close()
			} else {
				_, _ = s.terminal.WriteString("\x04") // End of file, as a user types it.
			}
		}()
	}
	for t, f := range s.outputs {
		s.relaying.Add(1)
		go func() {
			defer f.Close()
			if err := forward(f, t, out); err != nil {
				abandoned()
			}
			s.relaying.Done()
			// Background children may write on, and must not block or get SIGPIPE.
			for errors.Is(discard(f), os.ErrDeadlineExceeded) {
				_ = f.SetReadDeadline(time.Time{})
			}
		}()
	}
}

// finish is called after the main process has exited. It returns when all that
// the process wrote has been sent.
func (s *stdio) finish() {
	for _, f := range s.outputs {
		_ = f.SetReadDeadline(time.Unix(1, 0))
	}
	s.relaying.Wait()
	if s.terminal == nil {
		_ = s.input.Close()
	}
}

// forward sends f's bytes until its end, or until finish interrupts it; then
// only what is already waiting. The error is the worker's.
func forward(f *os.File, t wire.Type, out *wire.Writer) error {
	buf := make([]byte, wire.Chunk)
	for {
		n, err := f.Read(buf)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil {
			return nil // A terminal ends with EIO.
		}
		if err := out.Frame(t, buf[:n]); err != nil {
			return err
		}
	}
	return control(f, func(fd int) error {
		// No more than the pipe holds: a background child may keep it full.
		left, err := unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0)
		if err != nil {
			left = 128 << 10 // More than a terminal holds.
		}
		for left > 0 {
			n, _ := unix.Read(fd, buf)
			if n <= 0 {
				break
			}
			if err := out.Frame(t, buf[:n]); err != nil {
				return err
			}
			left -= n
		}
		return nil
	})
}

func discard(f *os.File) error {
	_, err := io.Copy(io.Discard, f)
	return err
}

func control(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}
