package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const (
	maxTask         = 7_000
	maxAnswer       = 5_000
	maxChecks       = 8_000
	maxStillFailing = 3_000
	maxLeftOut      = 2_000
	maxNames        = 10
)

func title(o order.Order) string {
	return line(cmp.Or(o.PullRequest.Title, o.Title()), driver.MaxTitle)
}

// message is the commit's. Only its first line is anyone else's text, so the trailers are all Drydock's.
func message(t run.Task) string {
	subject := title(t.Order)
	if t.Onto != "" {
		subject = line(t.Draft.Title, driver.MaxTitle)
	}
	return fmt.Sprintf("%s\n\nDrydock-Run: %s\nDrydock-Verdict: %s\nDrydock-Patch: sha256:%s\n", subject, t.Run, t.Draft.Status, t.Work.Change.Patch.SHA256)
}

// heading is the same for all that is said of one run, so a comment that is there already can be told.
func heading(r run.Run) string { return forge.Signature + "`" + r.ID + "`\n\n" }

// Body describes a change that is being published, in Markdown that every forge shows alike.
func Body(r run.Run, task string) string {
	task, _, _ = strings.Cut(task, forge.LogHeading)
	var b strings.Builder
	b.WriteString(heading(r))
	b.WriteString(verdict(r))
	b.WriteString("\n### Task\n\n" + block(task, maxTask) + answer(r) + leftOut(r) + checks(r) + proofSection(r.Proof) + "\n### Cost\n\n" + cost(r) + "\n\n### Receipt\n\n")
	fmt.Fprintf(&b, "- Base commit: `%s`\n", r.BaseCommit)
	for _, name := range []string{run.PatchFile, run.ReceiptFile} {
		if a, ok := r.Artifact(name); ok {
			fmt.Fprintf(&b, "- `%s`: `sha256:%s`\n", name, a.SHA256)
		}
	}
	fmt.Fprintf(&b, "- To check the signature and run the checks again: `drydock verify %s`\n", r.ID)
	return b.String()
}

// verdict says what was found, and what a reviewer must not take for granted.
func verdict(r run.Run) string {
	const review = "## ⚠️ Needs review\n\n"
	edits := names(r.ReviewFiles, len(r.ReviewFiles))
	switch {
	case r.Status == run.Unverified:
		return "## ⚠️ Not verified\n\nThe order had no checks, so **nothing was run on this change**.\n"
	case r.Reason == run.ReasonAlreadyFailing:
		text := review + "This change broke no test, but **tests that failed before it still fail**:\n\n" + stillFailing(r.Checks)
		if edits != "" {
			text += "\nThe verdict also depends on **this change's own edits** to tests or their settings: " + edits + "\n"
		}
		return text
	case r.Status == run.NeedsReview && edits == "":
		return review + block(r.Message, maxStillFailing)
	case r.Status == run.NeedsReview:
		return review + "The checks pass **only with this change's own edits** to tests or their settings: " + edits + "\n"
	case slices.ContainsFunc(r.Checks, func(c run.Check) bool { return c.Tests != nil && c.Tests.KnownFailures.Count > 0 }):
		return "✅ **Passed, with known failures" + proofHeadline(r.Proof) + ".** On exactly this change, in a sandbox that the agent never touched, only tests that `knownFailures` allows failed.\n"
	case slices.ContainsFunc(r.Checks, func(c run.Check) bool { return c.ExitCode != 0 }):
		return "✅ **Passed, but for modules that were already broken" + proofHeadline(r.Proof) + ".** This change does not touch those. The other checks passed on exactly this change, in a sandbox that the agent never touched.\n"
	}
	return "✅ **Passed" + proofHeadline(r.Proof) + ".** Every check passed on exactly this change, in a sandbox that the agent never touched.\n"
}

// stillFailing lists the tests that failed both before and after the change, one to a line.
func stillFailing(checks []run.Check) string {
	var list strings.Builder
	unlisted := 0
	for _, c := range checks {
		if c.Tests == nil {
			continue
		}
		unlisted += c.Tests.AlreadyFailing.Count
		for _, name := range c.Tests.AlreadyFailing.Names {
			if list.Len() < maxStillFailing {
				list.WriteString("- " + code(name) + "\n")
				unlisted--
			}
		}
	}
	if unlisted > 0 {
		fmt.Fprintf(&list, "- %d not named here; see `%s`\n", unlisted, run.TestsFile)
	}
	return list.String()
}

// Outcome tells the thread that asked for a run how it ended. An error's message is for the
// operator, and may name internal hosts, so it is left out.
func Outcome(r run.Run) string {
	status := "**" + string(r.Status) + "**"
	if r.Reason != "" {
		status += " (" + string(r.Reason) + ")"
	}
	text := heading(r) + "It ended as " + status + proofHeadline(r.Proof) + "."
	said := "" // A pull request has the answer already, and that of a run which broke is for the operator.
	switch {
	case r.PRCommit != "" && r.PRURL != "":
		text += " The change is in " + r.PRURL
	case r.Status == run.Unchanged || r.Status.Publishable() && r.ChangedFileCount == 0:
		text += " The agent changed nothing."
		said = answer(r)
	default:
		text += " For more: `drydock show " + r.ID + "`"
		if r.Reason == run.ReasonChecks {
			said = answer(r)
		}
	}
	return text + "\n" + said + checks(r) + "\n" + cost(r) + "\n"
}

// answer is a block of text, so that the agent's words cannot pass for Drydock's.
func answer(r run.Run) string {
	if r.Answer == "" {
		return ""
	}
	return "\n### The agent's answer\n\n" + block(r.Answer, maxAnswer)
}

// leftOut names what the agent wrote and the commit lacks. A reason may quote an error, so it is code too.
func leftOut(r run.Run) string {
	if r.LeftOutCount == 0 {
		return ""
	}
	var list strings.Builder
	unlisted := r.LeftOutCount
	for _, l := range r.LeftOut {
		if list.Len() < maxLeftOut {
			fmt.Fprintf(&list, "- %s: %s\n", code(l.Path), code(l.Reason))
			unlisted--
		}
	}
	if unlisted > 0 {
		fmt.Fprintf(&list, "- %d not named here\n", unlisted)
	}
	return "\n### Left out of the change\n\n" + list.String()
}

func checks(r run.Run) string {
	if len(r.Checks) == 0 {
		return ""
	}
	var table, notes strings.Builder
	table.WriteString("\n### Checks\n\n| Check | Result | Passed | Failed | Skipped | Time |\n|---|---|---|---|---|---|\n")
	for i, c := range r.Checks {
		if table.Len() > maxChecks/2 {
			fmt.Fprintf(&table, "| and %d more | | | | | |\n", len(r.Checks)-i)
			break
		}
		counts := "| |"
		if note := fmt.Sprintf("- %s: %s\n", code(c.Name), code(c.Message)); c.Message != "" && c.Status == run.Passed && notes.Len()+len(note) < maxChecks/2 {
			notes.WriteString(note)
		}
		if t := c.Tests; t != nil {
			counts = fmt.Sprintf("%d | %d | %d", t.Passed, t.Failed, t.Skipped)
			for _, g := range t.Groups() {
				if note := fmt.Sprintf("- %s, %s: %s\n", code(c.Name), g.Label, names(g.Names.Names, g.Count)); notes.Len()+len(note) < maxChecks/2 {
					notes.WriteString(note)
				}
			}
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", code(c.Name), c.Status, counts, (time.Duration(c.DurationMs) * time.Millisecond).Round(100*time.Millisecond))
	}
	return strings.TrimRight(table.String()+"\n"+notes.String(), "\n") + "\n"
}

func names(list []string, count int) string {
	var shown []string
	for _, name := range list[:min(len(list), maxNames)] {
		shown = append(shown, code(name))
	}
	if len(shown) == 0 && count > 0 {
		return fmt.Sprintf("%d, not named", count)
	}
	if count > len(shown) {
		shown = append(shown, fmt.Sprintf("and %d more", count-len(shown)))
	}
	return strings.Join(shown, ", ")
}

func cost(r run.Run) string {
	facts := []string{"Agent " + code(r.Agent), fmt.Sprintf("iterations: %d", r.Iterations)}
	if u := r.Usage; u.Tokens()+u.Steps > 0 {
		facts = append(facts, fmt.Sprintf("%s tokens in, %s out", humanize.Comma(u.InputTokens), humanize.Comma(u.OutputTokens)), fmt.Sprintf("tool calls: %d", u.Steps))
	}
	if r.Usage.CostEstimated {
		facts = append(facts, fmt.Sprintf("USD %.4f (estimated)", r.Usage.Cost()))
	} else if r.Usage.CostUSD != nil {
		facts = append(facts, fmt.Sprintf("USD %.4f", r.Usage.Cost()))
	}
	return strings.Join(facts, " · ")
}
