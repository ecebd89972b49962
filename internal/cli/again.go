package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const ontoUsage = "first merge the change into this branch, tag or commit; . is your files as they stand"

func (a *app) continueCommand() *cobra.Command {
	var out, onto string
	var detach detachFlag
	cmd := a.onRun(&cobra.Command{
		Use: `continue RUN ["feedback"]`, Short: "Have a finished run's agent go on from its change, or answer its question, in a new run", Args: takes(1, 2),
		Example: "  drydock continue last \"Also cover the year 2000.\"\n  drydock continue last --onto main",
	}, func(ctx context.Context, r run.Run, rest []string) error {
		if len(rest) == 0 && onto == "" {
			return input.Refuse("", `write: drydock continue RUN "feedback", or name a new base with --onto`)
		}
		if forked, err := detach.fork(ctx, a, out); forked || err != nil {
			return err
		}
		if err := prepareOut(out); err != nil {
			return err
		}
		if a.node != nil {
			if err := a.node.CheckAgentOf(ctx, r.ID); err != nil {
				return err
			}
		}
		o, err := a.client.Order(ctx, r.ID)
		if err != nil {
			return err
		}
		next, err := a.startContinuing(ctx, r, o, strings.Join(rest, ""), onto)
		if err != nil {
			return err
		}
		if detach {
			return a.leave(ctx, next)
		}
		if o.Question && out == "" {
			return a.awaitAnswer(ctx, next)
		}
		return a.awaitAndReport(ctx, next, out)
	})
	detach.add(cmd)
	cmd.Flags().StringVar(&out, "out", "", "copy the artifacts to this directory")
	cmd.Flags().StringVar(&onto, "onto", "", ontoUsage)
	return a.verboseFlag(a.jsonFlag(cmd))
}

func (a *app) startContinuing(ctx context.Context, r run.Run, o order.Order, feedback, onto string) (_ run.Run, err error) {
	if onto == "" {
		return a.client.Continue(context.WithoutCancel(ctx), r.ID, feedback)
	}
	revision := remoteRevision(onto) // A pull request can start only from what the remote has.
	if o.PullRequest == nil {
		if revision, err = a.findRevision(ctx, "--onto", onto, o, r.BaseCommit); err != nil {
			return r, err
		}
	}
	return a.client.ContinueOnto(context.WithoutCancel(ctx), r.ID, feedback, revision)
}

func (a *app) verifyCommand() *cobra.Command {
	var onto string
	cmd := a.onRun(&cobra.Command{
		Use: "verify RUN", Short: "Check a run's receipt, run its checks again with no agent, and say whether the verdict holds",
		Long: `Check a run's receipt, run its checks again with no agent, and say whether the verdict holds.
With --onto, merge the change into another commit, and say whether the checks pass there.

Exit code: 0 yes, 1 no, 2 the receipt is not genuine, 3 the checks could not run.`,
	}, func(ctx context.Context, r run.Run, _ []string) error {
		v, err := a.startVerifying(ctx, r, onto)
		if err != nil {
			return err
		}
		if v.Run, err = a.awaitRun(ctx, v.Run); err != nil {
			return err
		}
		holds, code := v.Run.Status == v.Signed, 0
		if onto != "" {
			holds = passesOnNewBase(v)
		}
		switch {
		case v.Run.Status == run.Error || v.Run.Status == run.Canceled:
			holds, code = false, v.Run.Status.ExitCode()
		case !holds:
			code = 1
		}
		if a.json {
			return errors.Join(exitWith(code), a.out.json(map[string]any{"holds": holds, "signed": v.Signed, "run": v.Run}))
		}
		a.summary(v.Run)
		a.out.line("\nThe receipt of %s is genuine, and says %s.", r.ID, v.Signed)
		switch {
		case code > 1:
		case onto != "":
			a.concludeOnto(r, v.Run, onto, holds)
		case holds:
			a.out.line("%s", a.out.paint(green, "The verdict holds."))
			a.warnIfHeadMoved(ctx, r)
		default:
			a.out.line("%s", a.out.paint(red, "The verdict does not hold."))
		}
		return exitWith(code)
	})
	cmd.Flags().StringVar(&onto, "onto", "", ontoUsage)
	return a.verboseFlag(a.jsonFlag(cmd))
}

func (a *app) startVerifying(ctx context.Context, r run.Run, onto string) (none api.Verification, err error) {
	if onto == "" {
		return a.client.Verify(context.WithoutCancel(ctx), r.ID)
	}
	o, err := a.client.Order(ctx, r.ID)
	if err != nil {
		return none, err
	}
	revision, err := a.findRevision(ctx, "--onto", onto, o, r.BaseCommit)
	if err != nil {
		return none, err
	}
	return a.client.VerifyOnto(context.WithoutCancel(ctx), r.ID, revision)
}

// passesOnNewBase counts a change that the new base has already, and one that needs the review that it needed before.
func passesOnNewBase(v api.Verification) bool {
	if v.Run.Status == run.NeedsReview {
		return v.Signed == run.NeedsReview && v.Run.Reason != run.ReasonAlreadyFailing
	}
	return v.Run.Status.ExitCode() == 0 || v.Run.Status == run.Unchanged
}

func (a *app) concludeOnto(original, checked run.Run, onto string, passes bool) {
	p := a.out
	switch {
	case checked.Reason == run.ReasonConflict:
		p.line("%s", p.paint(red, "The change conflicts with "+onto+"."))
	case !passes:
		p.line("%s", p.paint(red, "The checks do not pass on "+onto+"."))
	case checked.Status == run.Unverified:
		p.line("%s", p.paint(yellow, "The change merges into "+onto+", and there are no checks to run."))
	case checked.Status == run.Unchanged:
		p.line("%s", p.paint(green, "The checks pass on "+onto+", which has the change already."))
	default:
		p.line("%s", p.paint(green, "The checks pass on "+onto+"."))
	}
	if !passes {
		a.err.line("\n%s", a.err.paint(dim, "next: drydock continue "+original.ID+" --onto "+onto))
	} else if checked.ChangedFileCount > 0 {
		a.err.line("\n%s", a.err.paint(dim, "next: drydock apply "+checked.ID))
	}
}

// feedback prints what the agent was told, behind a bar as its answer is.
func (a *app) feedback(r run.Run) {
	if r.Feedback == "" {
		return
	}
	a.out.line("  the feedback on %s:", r.Parent)
	a.behindBar(strings.Split(strings.TrimSpace(r.Feedback), "\n"))
}

func (a *app) conflicts(conflicts []run.Conflict) {
	for _, c := range conflicts {
		a.out.line("  %s %s: %s", a.out.paint(red, "conflict"), oneLine(c.Path), oneLine(c.Reason))
	}
}
