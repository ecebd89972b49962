package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/suite/render"
	"github.com/drydock/drydock/pkg/run"
)

const (
	maxListed      = 20
	maxAnswerLines = 30
)

// summary prints the verdict first, and then why.
func (a *app) summary(r run.Run) {
	p := a.out
	verdict := string(r.Status)
	if r.Reason != "" {
		verdict += " (" + string(r.Reason) + ")"
	}
	if r.Proof != nil && r.Reason != run.ReasonUnproven { // Whose message has it.
		verdict += ", " + oneLine(r.Proof.Headline())
	}
	facts := []string{r.ID}
	if r.Iterations > 0 {
		facts = append(facts, plural(r.Iterations, "iteration"), plural(r.ChangedFileCount, "file")+" changed")
	}
	if r.Status.Final() {
		facts = append(facts, milliseconds(r.WorkedMs()))
	}
	p.line("%s  %s", p.paint(statusStyle(r.Status)+";"+bold, verdict), p.paint(dim, strings.Join(facts, " · ")))
	if r.Message != "" {
		p.line("  %s", strings.ReplaceAll(escapes.ReplaceAllString(r.Message, ""), "\n", "\n    "))
	}
	if r.PRURL != "" {
		p.line("  pull request %s", oneLine(r.PRURL))
	} else if r.PRBranch != "" {
		p.line("  branch %s", r.PRBranch)
	}
	for _, c := range r.Checks {
		a.check(c)
	}
	a.proofDetails(r.Proof)
	a.attempts(r)
	if u := r.Usage; u.Tokens()+u.Steps > 0 || u.CostUSD != nil {
		cost := ""
		if u.CostUSD != nil {
			cost = ", " + dollars(u)
		}
		p.line("  used %s tokens in, %s out, %s%s", humanize.Comma(u.InputTokens), humanize.Comma(u.OutputTokens), plural(int(u.Steps), "tool call"), cost)
	}
	if len(r.Personal) > 0 {
		p.line("  with your own %s", oneLine(strings.Join(r.Personal, ", ")))
	}
	refused := 0
	for _, d := range r.Network {
		if d.Allowed {
			continue
		}
		if refused++; refused <= maxListed {
			where := strings.TrimSuffix(fmt.Sprint(d.Host, ":", d.Port), ":0") // A look-up has no port.
			p.line("  %s %s: %s", p.paint(yellow, "refused"), oneLine(where), oneLine(d.Reason))
		}
		if refused <= maxListed && d.Fix != "" {
			p.line("    to allow it: %s", oneLine(d.Fix))
		}
	}
	if refused > maxListed {
		p.line("  and %d more refused; see them with --json", refused-maxListed)
	}
	a.conflicts(r.Conflicts)
	a.retries(r)
	a.leftOut(r)
	a.feedback(r)
	a.answer(r)
}

func (a *app) retries(r run.Run) {
	p, shown := a.out, r.Retries[max(len(r.Retries)-maxListed, 0):]
	if earlier := r.RetryCount - len(shown); earlier > 0 {
		p.line("  %s %s before these; see the run's events", p.paint(yellow, "retried"), plural(earlier, "time"))
	}
	for _, retry := range shown {
		task := title(run.Output{Stage: retry.Stage, Attempt: retry.Attempt, Iteration: retry.Iteration})
		p.line("  %s %s, as try %d: %s", p.paint(yellow, "retried"), task, retry.Try, oneLine(retry.Cause))
	}
}

func (a *app) leftOut(r run.Run) {
	p, shown := a.out, r.LeftOut[:min(len(r.LeftOut), maxListed)]
	for _, l := range shown {
		p.line("  %s %s: %s", p.paint(yellow, "left out"), oneLine(l.Path), oneLine(l.Reason))
	}
	if more := r.LeftOutCount - len(shown); more > 0 {
		p.line("  and %d more left out; see them with --json", more)
	}
}

// answer prints the agent's words behind a bar, so that none of its lines can pass for Drydock's.
// Where nothing was changed they are all that there is to read, so they are not cut.
func (a *app) answer(r run.Run) {
	if r.Answer == "" {
		return
	}
	p, lines := a.out, strings.Split(r.Answer, "\n")
	p.line("  the agent's answer:")
	if earlier := len(lines) - maxAnswerLines; earlier > 0 && r.ChangedFileCount > 0 {
		p.line("    %s", p.paint(dim, plural(earlier, "earlier line")+"; see them with --json"))
		lines = lines[earlier:]
	}
	a.behindBar(lines)
}

func (a *app) behindBar(lines []string) {
	for _, line := range lines {
		a.out.line("    %s %s", a.out.paint(dim, "│"), line)
	}
}

func (a *app) check(c run.Check) {
	mark, facts := "✓", []string{milliseconds(c.DurationMs)}
	if c.Status != run.Passed {
		mark = "✗"
	}
	if c.ExitCode != 0 {
		facts = append(facts, fmt.Sprintf("exit %d", c.ExitCode))
	}
	if t := c.Tests; t != nil {
		facts = append(facts, fmt.Sprintf("%d passed, %d failed, %d skipped", t.Passed, t.Failed, t.Skipped))
	}
	p := a.out
	p.line("  %s %s  %s", p.paint(statusStyle(c.Status), mark), oneLine(c.Name), p.paint(dim, strings.Join(facts, " · ")))
	if c.Message != "" {
		p.line("      %s", oneLine(c.Message))
	}
	if c.Tests == nil {
		return
	}
	for _, g := range c.Tests.Groups() {
		names := g.Names.Names[:min(len(g.Names.Names), 5)]
		more := ""
		if len(names) == 0 { // The runner gave only totals.
			more = fmt.Sprintf("%d, not named", g.Count)
		} else if g.Count > len(names) {
			more = fmt.Sprintf(" and %d more", g.Count-len(names))
		}
		p.line("      %s: %s%s", g.Label, oneLine(strings.Join(names, ", ")), more)
	}
}

// details is what show adds to the summary.
func (a *app) details(r run.Run) {
	var timings []string
	for _, stage := range []run.Stage{run.Materialize, run.Execute, run.Baseline, run.Verify, run.Collect} {
		if ms, ran := r.TimingsMs[string(stage)]; ran {
			timings = append(timings, string(stage)+" "+milliseconds(ms))
		}
	}
	a.out.line("")
	a.out.fields([][2]string{
		{"task", r.Title}, {"agent", r.Agent}, {"source", r.Source}, {"base", r.BaseCommit}, {"follows", r.Parent},
		{"children", strings.Join(r.Children, ", ")},
		{"started", r.CreatedAt.Local().Format(time.DateTime)}, {"time", strings.Join(timings, ", ")},
		{"reused", strings.Join(r.Reused, "; ")},
	})
	artifacts := make([]string, len(r.Artifacts))
	for i, artifact := range r.Artifacts {
		artifacts[i] = fmt.Sprintf("%s (%s)", artifact.Name, humanize.IBytes(uint64(artifact.Size)))
	}
	a.list("said", r.Remarks(), len(r.Said))
	a.list("changed", r.ChangedFiles, r.ChangedFileCount)
	a.list("artifacts", artifacts, len(artifacts))
}

func (a *app) list(label string, names []string, count int) {
	for _, name := range names[:min(len(names), maxListed)] {
		a.out.line("%-9s %s", label, oneLine(name))
		label = ""
	}
	if count > maxListed {
		a.out.line("%-9s and %d more", "", count-maxListed)
	}
}

func (a *app) nextSteps(r run.Run) {
	var steps []string
	switch {
	case r.Reason == run.ReasonConflict:
		steps = append(steps, "drydock continue "+r.ID+` "Resolve the conflicts."`)
	case r.PRCommit != "" && r.Status.Publishable():
		steps = append(steps, "drydock continue "+r.ID+` "feedback"`)
	case r.Status == run.Unchanged:
		if r.Iterations > 0 { // Otherwise it had no agent to go on with.
			steps = append(steps, "drydock continue "+r.ID+` "reply"`)
		}
	case r.ChangedFileCount > 0 && r.Status.ExitCode() == 0 || r.Status == run.NeedsReview:
		steps = append(steps, "drydock apply "+r.ID)
	case r.Status.ExitCode() != 0 && len(r.Artifacts) > 0:
		steps = append(steps, "drydock logs "+r.ID)
	}
	if r.Kept {
		steps = append(steps, "drydock open "+r.ID)
	}
	if len(steps) > 0 {
		a.err.line("\n%s", a.err.paint(dim, "next: "+strings.Join(steps, "\n      ")))
	}
}

func milliseconds(ms int64) string { return render.Elapsed(float64(ms)) }
