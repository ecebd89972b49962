package executor

import (
	"context"
	"errors"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/checkrun"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const apartName = "checks"

// providerApart returns the provider of the checks' own sandbox, or nil if they have none. It gets the image, so
// that no agent is paid for work that cannot be checked.
func (it *iteration) providerApart(ctx context.Context) (sandbox.Provider, error) {
	apart := it.Order.InPlace.Apart
	if apart == nil {
		return nil, nil
	}
	provider, err := it.ProviderBeside(ctx, apart.Sandbox)
	if err == nil {
		_, err = provider.Fingerprint(ctx)
	}
	if _, known := errors.AsType[*run.Fault](err); err != nil && !known && ctx.Err() == nil {
		return nil, run.Abort(run.ReasonProvider, "the checks' sandbox: %v", err)
	}
	return provider, err
}

// openApart starts the checks' own sandbox, and gives it what the order carries over from the agent's.
func (it *iteration) openApart(ctx context.Context, provider sandbox.Provider) (*boxes.Box, error) {
	apart := it.Order.InPlace.Apart
	for _, command := range apart.Collect {
		if _, err := it.runApartStep(ctx, it.box, command, it.Order.InPlace.Dir); err != nil && !errors.Is(err, checkrun.ErrTimeUp) {
			return nil, err
		}
	}
	if err := it.box.KillAll(ctx); err != nil {
		return nil, err
	}
	box, err := boxes.Open(ctx, it.Job, apartName, &snapshot.Snapshot{}, boxes.Access{Provider: provider})
	if err != nil {
		return nil, err
	}
	for _, command := range apart.Setup {
		if code, err := it.runApartStep(ctx, box, command, "/"); err != nil {
			return nil, err
		} else if code != 0 {
			return nil, run.Abort(run.ReasonSetup, "inPlace.apart.setup: %s exited with %d", command, code)
		}
	}
	for _, carried := range apart.Carry {
		if err := it.box.Carry(ctx, box, carried); err != nil {
			return nil, err
		}
	}
	return box, nil
}

func (it *iteration) runApartStep(ctx context.Context, box *boxes.Box, command order.Command, dir string) (int, error) {
	ctx, cancel := checkrun.Within(ctx, it.Order.InPlace.CheckTimeout)
	defer cancel()
	output := it.Secrets.Masking(it.Log)
	code, err := box.Exec(ctx, "preparing the checks", sandbox.Command{Argv: command.Argv(), Dir: dir, Stdout: output, Stderr: output})
	return code, errors.Join(err, output.Close())
}
