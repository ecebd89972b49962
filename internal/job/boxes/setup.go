package boxes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// SetupError is a setup command that failed.
type SetupError struct {
	Command  order.Command
	ExitCode int
	Output   string // Its end, masked.
}

func (e *SetupError) Error() string {
	return fmt.Sprintf("the setup command `%s` exited with %d:\n%s", e.Command, e.ExitCode, strings.TrimSpace(e.Output))
}

// SetUp runs commands in order, and ends whatever they leave running.
func (b *Box) SetUp(ctx context.Context, commands []order.Command) error {
	_, err := b.SetUpNoting(ctx, commands)
	return err
}

// afterFailure ends what a failed command left running, if the box is still there to be used.
func (b *Box) afterFailure(ctx context.Context, err error) error {
	if _, failed := errors.AsType[*SetupError](err); failed {
		return errors.Join(err, b.KillAll(ctx))
	}
	return err
}

func (b *Box) setUpOne(ctx context.Context, command order.Command) error {
	b.job.Log.Printf("$ %s", command)
	tail := &clip.Tail{Max: 3 << 10}
	masked := b.job.Secrets.Masking(tail)
	output := io.MultiWriter(b.job.Log, masked)
	forThis := *b
	forThis.use = max(b.use, forSetup)
	code, err := forThis.Exec(ctx, "setup", sandbox.Command{Argv: command.Argv(), Stdout: output, Stderr: output})
	if err := errors.Join(err, masked.Close()); err != nil || code == 0 {
		return err
	}
	return &SetupError{command, code, tail.String() + b.refusals()}
}

// refusals lists the hosts that the box was refused, a common cause of a failed install.
func (b *Box) refusals() (text string) {
	for _, d := range b.decisions() {
		if !d.Allowed && len(text) < 1<<10 {
			text += fmt.Sprintf("\nrefused %s: %s", d.Host, strings.TrimSuffix(d.Reason+"; to allow it: "+d.Fix, "; to allow it: "))
		}
	}
	return text
}
