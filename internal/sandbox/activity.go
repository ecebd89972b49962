package sandbox

import (
	"context"
	"fmt"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Activity names owners, as Command.Owner gave them. A command's descendants are its owner's.
type Activity struct {
	Ran   []string // Those whose processes may have run since the last call. The others have changed nothing.
	Alive []string // Those that have a process now.
}

// Activity tells who has been at work in the box. It is for one caller, since each call starts a new period.
func (b *Box) Activity(ctx context.Context) (Activity, error) {
	result, err := b.call(ctx, wire.Request{Op: wire.OpActivity}, nil, nil)
	if err != nil {
		return Activity{}, fmt.Errorf("look at the sandbox's processes: %w", err)
	}
	return Activity{Ran: result.Ran, Alive: result.Alive}, nil
}

// Paused calls work while these owners' processes are stopped, and no command can start.
func (b *Box) Paused(ctx context.Context, owners []string, work func() error) error {
	if len(owners) == 0 {
		return work()
	}
	workErr, err := b.during(ctx, wire.Request{Op: wire.OpPause, Owners: owners}, nil, work)
	if err != nil {
		return fmt.Errorf("pause the sandbox's processes: %w", err)
	}
	return workErr
}
