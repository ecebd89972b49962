package build

import (
	"context"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/versions"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// asksForTools reports whether a new snapshot needs a box to learn what is installed.
func asksForTools(s *snapshot.Snapshot) bool { return len(s.Tools.Wanted)+len(s.Detected.Programs) > 0 }

// asksForSameTools reports whether what was learned for one snapshot holds for another, in the same sandbox.
func asksForSameTools(a, b *snapshot.Snapshot) bool {
	return slices.Equal(a.Tools.Wanted, b.Tools.Wanted) && slices.Equal(a.Detected.Programs, b.Detected.Programs)
}

// chooseVersions gives the snapshot's boxes, this one included, the versions that the project asks for.
func (b *Builder) chooseVersions(ctx context.Context, box *boxes.Box, s *snapshot.Snapshot) error {
	if len(s.Tools.Wanted) == 0 {
		return nil
	}
	probed, err := ask(ctx, box, versions.Probe(s.Tools.Wanted))
	if err != nil {
		return err
	}
	s.Tools.Choice = versions.Choose(s.Tools.Wanted, probed)
	return b.requireSupportedVersions(s)
}

// findMissing comes after setup, which may install them.
func findMissing(ctx context.Context, box *boxes.Box, s *snapshot.Snapshot) error {
	if len(s.Detected.Programs) == 0 {
		return nil
	}
	missing, err := ask(ctx, box, "for name in "+strings.Join(s.Detected.Programs, " ")+"; do command -v $name >/dev/null || echo $name; done")
	s.Tools.Missing = strings.Fields(missing)
	return err
}

func ask(ctx context.Context, box *boxes.Box, script string) (string, error) {
	answer := &clip.Tail{Max: 256 << 10}
	_, err := box.Exec(ctx, "setup", sandbox.Command{Argv: order.Shell(script).Argv(), Dir: "/", Stdout: answer})
	return answer.String(), err
}

// requireSupportedVersions leaves it to an order that has its own checks or setup, which may need no such
// version, or install one.
func (b *Builder) requireSupportedVersions(s *snapshot.Snapshot) error {
	isOwn := b.Order.Checks != nil || b.Order.Setup != nil || s.Defaults.Setup != nil || len(b.Order.Overrides.InitCommands) > 0
	if !b.NeedsChecks || isOwn || len(s.Tools.TooOld) == 0 {
		return nil
	}
	return run.Abort(run.ReasonSetup, "%s. To try this version all the same, name the checks, as with --check", strings.Join(s.Tools.TooOld, "; "))
}

// RequireTools refuses a run whose checks are sure to be of no use, and says which versions it has.
func (b *Builder) RequireTools(s *snapshot.Snapshot) error {
	if err := b.requireSupportedVersions(s); err != nil {
		return err
	}
	if b.ChecksAreDetected(s) && len(s.Tools.Missing) > 0 {
		return run.Abort(run.ReasonSetup, "the tests that were detected need %s, which the sandbox lacks; install that, name a sandbox.image that has it, or give a check",
			strings.Join(s.Tools.Missing, " and "))
	}
	for _, note := range s.Tools.Notes {
		b.Log.Printf("%s", note)
	}
	return nil
}
