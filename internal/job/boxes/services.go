package boxes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/job/service"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// use is what a box's commands are for, which decides what a service's failure means to them.
type use int

const (
	// forVerdict ends the run.
	forVerdict use = iota
	// forSetup lets a service that is a command fail, since setup may have yet to install what that needs.
	forSetup
	// forPeople lets any service fail, so that a workspace's user can mend it.
	forPeople
)

func (a Access) use() use {
	if a.Name != "" {
		return forPeople
	}
	return forVerdict
}

// serviceEnv returns the variables that lead commands to the services, and not through the proxy.
func serviceEnv(services *service.Group) []string {
	names := services.Names()
	if len(names) == 0 {
		return nil
	}
	direct := sandbox.OwnHosts + "," + strings.Join(names, ",")
	return append(services.Exports(), "NO_PROXY="+direct, "no_proxy="+direct)
}

// execWithServices runs a command once the services are ready, and for as long as they live.
func (b *Box) execWithServices(ctx context.Context, cmd sandbox.Command) (code int, err error) {
	if err := b.startServices(ctx, cmd); err != nil {
		return -1, err
	}
	if b.use == forPeople {
		return b.Box.Exec(ctx, cmd)
	}
	watched := func(s order.Service) bool { return b.use == forVerdict || !s.InWorkspace() }
	death := b.services.During(ctx, watched, func(ctx context.Context) bool {
		code, err = b.Box.Exec(ctx, cmd)
		return code != 0
	})
	if _, overLimit := errors.AsType[*sandbox.LimitError](err); death == nil || overLimit {
		return code, err
	}
	return code, death
}

func (b *Box) startServices(ctx context.Context, cmd sandbox.Command) error {
	client := service.Client{Box: b.Box, Env: b.Environ()}
	err := b.services.StartSidecars(ctx, client)
	mayFail := b.use == forPeople
	if err == nil {
		err, mayFail = b.services.StartCommands(ctx, client), b.use != forVerdict
	}
	fault, isFault := errors.AsType[*run.Fault](err)
	if !mayFail || !isFault || ctx.Err() != nil {
		return err
	}
	if cmd.Stderr != nil {
		fmt.Fprintf(cmd.Stderr, "drydock: this command runs without a service, since %s\n", fault.Message)
	}
	return nil
}

// KillAll ends every process in the box. The services among them start again before the next command.
func (b *Box) KillAll(ctx context.Context) error {
	return b.services.ExpectKill(func() error { return b.Box.KillAll(ctx) })
}

// SetUpNoting is SetUp, and returns the commands that connected to a service with a sandbox of its own. What they stored there is in no snapshot.
func (b *Box) SetUpNoting(ctx context.Context, commands []order.Command) (served []order.Command, err error) {
	if err := b.prepareGlobals(ctx, commands); err != nil {
		return nil, err
	}
	for _, command := range commands {
		before := b.services.Connections()
		if err := b.setUpOne(ctx, command); err != nil {
			return served, b.afterFailure(ctx, err)
		}
		if b.services.Connections() > before {
			served = append(served, command)
		}
	}
	return served, b.KillAll(ctx)
}

// Refill runs again those of the snapshot's commands that used a service, since this box's services are empty.
// That one fails is only logged: a change that broke it is then the thing to mend.
func (b *Box) Refill(ctx context.Context) error {
	return b.setUpLeniently(ctx, b.servedCommands(b.snapshot.Init.Served, b.snapshot.Served))
}

func (b *Box) servedCommands(lists ...[]order.Command) []order.Command {
	commands := slices.Concat(lists...)
	if len(commands) > 0 {
		b.job.Log.Printf("each sandbox's services start empty, so the commands that used them run again")
	}
	return commands
}

func (b *Box) setUpLeniently(ctx context.Context, commands []order.Command) error {
	if len(commands) == 0 {
		return nil
	}
	err := b.SetUp(ctx, commands)
	if _, broken := errors.AsType[*SetupError](err); broken {
		return nil
	}
	return err
}
