package check

import (
	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// A verdict travels in a message and is stored with its run, so its text is bounded.
const (
	maxNameBytes = 24 << 10 // Of all checks together.
	maxNames     = 50       // In one list.
	maxCommand   = 8 << 10  // Of all checks together, but at least minCommand each.
	minCommand   = 160
)

// Summary returns the finding as a run shows it, for one of so many checks.
func (f Finding) Summary(c order.Check, checks int) run.Check {
	summary := run.Check{
		Name: c.Name, Command: clip.After(c.Command.String(), max(maxCommand/checks, minCommand)), Status: run.Passed,
		ExitCode: f.ExitCode, Message: clip.After(f.Message, max(maxCommand/checks, 2*minCommand)), DurationMs: f.DurationMs,
	}
	unchecked := f.Status == run.NeedsReview && f.ExitCode != 0 && !f.Report.HasFailures()
	if f.Status == run.Failed || f.HasOldFailures() || unchecked {
		summary.Status = run.Failed
	}
	if !f.HasTests() {
		return summary
	}
	t, room := f.Tests, maxNameBytes/checks
	t.Flaky = run.Names{Count: len(f.Flaky), Names: f.Flaky}
	for _, list := range []*run.Names{&t.Broken, &t.Flaky, &t.NewlySkipped, &t.Removed, &t.AlreadyFailing, &t.KnownFailures, &t.Fixed, &t.Added, &t.NotRun} {
		if list.Count == 0 {
			*list = run.Names{}
			continue
		}
		kept := []string{}
		for _, name := range list.Names[:min(len(list.Names), maxNames)] {
			if room -= len(name) + len(`"",`); room >= 0 {
				kept = append(kept, name)
			}
		}
		list.Names = kept
	}
	summary.Tests = &t
	return summary
}

// HasTests reports whether there is anything to say about single tests.
func (f Finding) HasTests() bool {
	return f.Report.Counts() != testreport.Counts{} || len(f.Groups()) > 0 || f.Report.HasFailures()
}

// Listing is one check in tests.json.
type Listing struct {
	Name    string            `json:"name"`
	Tests   []Listed          `json:"tests"`
	Unnamed testreport.Counts `json:"unnamed,omitzero"`
	Removed []string          `json:"removed,omitempty"`
	Flaky   []string          `json:"flaky,omitempty"`
}

// Listed is one test in tests.json.
type Listed struct {
	testreport.Test
	Baseline testreport.Status `json:"baseline,omitempty"`
}

// Listing returns every test of the finding.
func (f Finding) Listing(name string) Listing {
	l := Listing{Name: name, Tests: []Listed{}, Unnamed: f.Report.Unnamed, Removed: f.Removed.Names, Flaky: f.Flaky}
	for _, t := range f.Report.Tests {
		if !t.Suite || t.Status == testreport.Failed {
			l.Tests = append(l.Tests, Listed{t, f.Before[t.Name]})
		}
	}
	return l
}
