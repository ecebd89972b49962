package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/pkg/run"
)

func (a *app) sayCommand() *cobra.Command {
	return a.jsonFlag(a.onRun(&cobra.Command{
		Use: `say RUN "text"`, Short: "Say something to a run's agent while it works", Args: takes(2, 2),
		Long: "Say something to a run's agent while it works. It breaks off what it is doing, reads that, and goes on with its files as they are.",
	}, func(ctx context.Context, r run.Run, rest []string) error {
		r, err := a.client.Say(ctx, r.ID, rest[0])
		if err != nil {
			return err
		}
		if a.json {
			return a.out.json(r)
		}
		when := map[run.Status]string{run.Queued: "when it starts", run.Materializing: "when it starts", run.Executing: "now", run.Verifying: "once these checks have ended"}
		a.err.line("the agent of %s gets that %s", r.ID, when[r.Status])
		return nil
	}))
}

// flagsOfAChange are the order's flags that mean nothing for a question.
var flagsOfAChange = []string{"check", "max-iterations", "attempts", "allow-test-changes", "proof", "require-proof", "pr", "draft", "base"}

func (a *app) askCommand() *cobra.Command {
	flags := orderFlags{question: true}
	cmd := &cobra.Command{
		Use: `ask "question"`, Short: "Ask an agent about the current directory, and print its answer", Args: takes(1, 1),
		Long: "Ask an agent about the current directory, and print its answer.\n\nIt works in a sandbox, as for a run. Nothing is checked, and no change is kept.",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			o, err := a.order(ctx, flags, args[0])
			if err != nil {
				return err
			}
			r, err := a.submit(ctx, o)
			if err != nil {
				return err
			}
			return a.awaitAnswer(ctx, r)
		},
	}
	all := &cobra.Command{}
	flags.add(all)
	all.Flags().VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(flagsOfAChange, f.Name) {
			cmd.Flags().AddFlag(f)
		}
	})
	return a.verboseFlag(a.jsonFlag(cmd))
}

// awaitAnswer waits for a question's run, and leaves standard output to the answer alone.
func (a *app) awaitAnswer(ctx context.Context, r run.Run) error {
	r, err := a.awaitRun(ctx, r)
	if err != nil {
		return err
	}
	code := exitWith(r.Status.ExitCode())
	switch {
	case a.json:
		return errors.Join(code, a.out.json(r))
	case code != nil:
		(&app{out: a.err}).summary(r)
		return code
	}
	transcript, err := a.client.Artifact(context.WithoutCancel(ctx), r.ID, run.TranscriptFile)
	if err != nil {
		return err
	}
	defer transcript.Close()
	answer := agent.WholeAnswer(r.Answer, transcript)
	if answer == "" {
		a.err.line("the agent gave no answer")
		return nil
	}
	a.out.line("%s", answer)
	return nil
}
