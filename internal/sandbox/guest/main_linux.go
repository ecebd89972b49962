package guest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	goruntime "runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Main returns at once, unless this process was started as a box's runtime;
// then it never returns. Call it first in main, and in the TestMain of tests
// that start boxes.
func Main() {
	var err error
	switch args := os.Args; {
	case len(args) > 0 && args[0] == Name:
		err = run(fromDescriptor, newServer)
	case len(args) < 3 || args[1] != Name:
		enabled.Store(true)
		return
	case args[2] == OnStdio:
		err = run(fromStdio, newContainerServer)
	case args[2] == OnPort && len(args) == 4:
		err = run(fromPort(args[3]), newContainerServer)
	case args[2] == Relay:
		err = relay()
	case args[2] == Idle:
		idle()
	case args[2] == Install && len(args) == 5:
		err = install(args[3], args[4])
	default:
		err = errors.New("it is from another version of Drydock")
	}
	if err != nil {
		fatal(err)
	}
	// Not os.Exit: its hooks write coverage data, or wait under the race detector.
	unix.Exit(0)
}

var enabled atomic.Bool

// Enabled reports whether this program calls Main, and so can be a runtime.
func Enabled() bool { return enabled.Load() }

func fatal(err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", Name, err)
	unix.Exit(1)
}

func run(connect func(*Boot) (net.Conn, error), newServer func(*Boot) (*server, error)) error {
	// Anywhere else, signalling every process would reach the user's own.
	if os.Getpid() != 1 {
		return errors.New("it runs only as the first process of a sandbox")
	}
	goruntime.GOMAXPROCS(min(max(goruntime.NumCPU(), 2), 4))
	// The kernel shields PID 1 only from signals that it has no handler for, and
	// Go has one for each of these. Ignoring them would be inherited by commands.
	signal.Notify(make(chan os.Signal, 1),
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS,
		unix.SIGFPE, unix.SIGSEGV, unix.SIGPIPE, unix.SIGTERM, unix.Signal(16), unix.SIGSYS)
	setUncatchable(ignoreAction)

	var boot Boot
	conn, err := connect(&boot)
	if err != nil {
		return fmt.Errorf("read the boot frame: %w", err)
	}

	s, err := newServer(&boot)
	var booted Booted
	if err != nil {
		booted.Error = err.Error()
		if step, ok := errors.AsType[*jail.StepError](err); ok {
			booted.Step = step.Step
		}
	} else {
		booted.Unsupervised = !s.supervises
	}
	sendErr := wire.NewWriter(conn).JSON(wire.TypeBoot, booted)
	if err := errors.Join(err, sendErr); err != nil {
		_, _ = conn.Read(make([]byte, 1)) // The worker hangs up once it has read why.
		return err
	}
	session, err := wire.Accept(conn, boot.Token)
	if err != nil {
		return err
	}
	if boot.Patience > 0 {
		go exitWhenWorkerIsSilent(session, boot.Patience)
	}
	s.serve(session)
	return nil
}
