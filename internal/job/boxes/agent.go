package boxes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/agent/kit"
	"github.com/drydock/drydock/pkg/run"
)

// Locate finds a plan's program in a box that has an image. If the image lacks it, it is brought in.
func (b *Box) Locate(ctx context.Context, plan *agent.Plan) error {
	if !b.InImage() || plan.Wanted() == "" {
		return nil
	}
	program, err := b.Find(ctx, plan.Wanted())
	if errors.Is(err, fs.ErrNotExist) {
		program, err = b.bring(ctx, plan)
	}
	if err != nil {
		return err
	}
	if len(plan.Programs) > 0 {
		plan.Programs[0] = program
	} else { // The order's own command looks for it, and setup may have installed one that comes first.
		plan.Env = append(plan.Env, b.pathVariable()+":"+path.Dir(program))
	}
	return nil
}

func (b *Box) pathVariable() (last string) {
	for _, variable := range b.Environ() {
		if strings.HasPrefix(variable, "PATH=") {
			last = variable
		}
	}
	return last
}

// bring returns the path of the program in the box.
func (b *Box) bring(ctx context.Context, plan *agent.Plan) (string, error) {
	if plan.Kit() == nil {
		return "", run.Abort(run.ReasonSetup, "%v", plan.NotInImage(nil))
	}
	platform, err := b.Platform(ctx)
	if err != nil {
		return "", err
	}
	fitted, err := plan.Kit().Fit(platform)
	if err == nil {
		err = b.addKit(ctx, fitted)
	}
	if err != nil && ctx.Err() == nil {
		return "", run.Abort(run.ReasonSetup, "%v", plan.NotInImage(err))
	}
	return fitted.Path(), err
}

func (b *Box) addKit(ctx context.Context, fitted kit.Fitted) error {
	for _, need := range fitted.Needs {
		if _, err := b.Find(ctx, need.Path); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("it needs the image to have %s", need.What)
		} else if err != nil {
			return err
		}
	}
	j := b.job
	j.Log.Printf("the image has no %s, so it gets version %s", fitted.Program, fitted.Version)
	if _, err := b.Find(ctx, fitted.Path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	store := kit.Store{Cache: j.Kits, Guard: j.Guard, Mirrors: j.Mirrors(), Logf: func(format string, args ...any) { j.Log.Printf(format, args...) }}
	entry, err := store.Get(ctx, fitted)
	if err != nil {
		return err
	}
	defer entry.Close()
	return b.Bring(ctx, fitted.Name, entry.Dir)
}
