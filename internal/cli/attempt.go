package cli

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/run"
)

// attemptFlag is --attempt. Zero stands for the attempt that the run kept.
type attemptFlag int

func (n *attemptFlag) add(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().IntVar((*int)(n), "attempt", 0, "take this attempt's change, and not the best one's")
	return cmd
}

// of returns a run as if it had kept the attempt, and the name of its patch.
func (n attemptFlag) of(r run.Run) (_ run.Run, patchFile string, err error) {
	number := int(n)
	switch count := max(len(r.Attempts), 1); {
	case number < 0 || number > count:
		return r, "", input.Refuse("--attempt", "%s has %s; see them with: drydock show %[1]s", r.ID, plural(count, "attempt"))
	case number == 0 || count == 1 || r.Attempts[number-1].Chosen:
		return r, run.PatchFile, nil
	}
	attempt, patchFile := r.Attempts[number-1], run.AttemptFile(number, run.PatchFile)
	if _, kept := r.Artifact(patchFile); !kept {
		return r, "", input.Refuse("--attempt", "%s has no patch of attempt %d, which is %s", r.ID, number, attempt.Status)
	}
	r.Outcome, r.ChangedFileCount, r.Proof = attempt.Outcome, attempt.ChangedFileCount, attempt.Proof
	return r, patchFile, nil
}

// attempts prints a line for each, to compare them by.
func (a *app) attempts(r run.Run) {
	for i, attempt := range r.Attempts {
		var facts []string
		if attempt.Proof != nil {
			facts = append(facts, oneLine(attempt.Proof.Headline()))
		}
		if attempt.PatchBytes > 0 {
			facts = append(facts, plural(attempt.ChangedFileCount, "file"), humanize.IBytes(uint64(attempt.PatchBytes)))
		}
		if attempt.Usage.CostUSD != nil {
			facts = append(facts, dollars(attempt.Usage))
		}
		kept := ""
		if attempt.Chosen {
			kept = ", kept"
		}
		a.out.line("  attempt %d: %s after %s%s  %s", i+1, attempt.Status, plural(attempt.Iterations, "iteration"), kept, a.out.paint(dim, strings.Join(facts, " · ")))
	}
}
