package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/run"
)

// With no server, a run needs a process of its own to outlive its terminal. The command starts itself again in a new
// session, with the same arguments, environment and standard streams. That process does all that the command would have,
// up to printing the run's id. Then it lets go of the streams, and says so on a pipe.
const (
	detachedEnv     = "DRYDOCK_DETACHED"
	starterPipeFile = 3
)

// starterPipe returns nil unless this process was started by startAgain.
func starterPipe() *os.File {
	if os.Getenv(detachedEnv) == "" {
		return nil
	}
	_ = os.Unsetenv(detachedEnv) // It fails only for a bad name.
	syscall.CloseOnExec(starterPipeFile)
	return os.NewFile(starterPipeFile, "starter")
}

// detachFlag is --detach.
type detachFlag bool

func (d *detachFlag) add(cmd *cobra.Command) {
	cmd.Flags().BoolVarP((*bool)(d), "detach", "d", false, "print the run's id, and let it go on in the background")
}

// fork hands the command to another process, if the flag calls for one.
func (d detachFlag) fork(ctx context.Context, a *app, out string) (forked bool, err error) {
	switch {
	case bool(d) && out != "":
		return false, input.Refuse("--detach", "cannot wait for --out; copy the artifacts afterwards with: drydock show RUN --out DIR")
	case !bool(d) || remote() != "" || a.starter != nil:
		return false, nil
	}
	return true, startAgain(ctx)
}

// startAgain has another process do this command, and returns when that has left, or ended.
func startAgain(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	news, tell, err := os.Pipe()
	if err != nil {
		return err
	}
	defer news.Close()
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{tell}
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), detachedEnv+"=1"), &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	tell.Close()
	if err != nil {
		return fmt.Errorf("start the run's process: %w", err)
	}
	// Ctrl-C does not reach another session.
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Interrupt) })()
	if left, _ := news.Read(make([]byte, 1)); left > 0 {
		return nil
	}
	err = cmd.Wait()
	if exited, ok := errors.AsType[*exec.ExitError](err); ok && exited.Exited() {
		return exit(exited.ExitCode()) // It has said why.
	}
	return err
}

// leave prints a run that has started. Unless a server has it, this process stays behind until it ends.
func (a *app) leave(ctx context.Context, r run.Run) error {
	var printErr error
	if a.json {
		printErr = a.out.json(r)
	} else {
		a.out.line("%s", r.ID)
	}
	if a.starter == nil {
		return printErr
	}
	if err := a.letGo(); err != nil {
		a.err.line("drydock: the run stays on this terminal: %v", err)
	}
	waiting := context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, func() { _, _ = a.client.Cancel(waiting, r.ID) })() // Nobody is left to tell of an error.
	_, err := a.client.Wait(waiting, r.ID)
	return err
}

// letGo gives up the standard streams, for whose end a shell's $(…) waits.
func (a *app) letGo() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	for _, stream := range []int{syscall.Stdin, syscall.Stdout, syscall.Stderr} {
		if err := unix.Dup2(int(null.Fd()), stream); err != nil {
			return err
		}
	}
	_, err = a.starter.Write([]byte{0})
	return errors.Join(err, a.starter.Close())
}
