package check

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// MaxFeedback bounds what an agent is told.
	MaxFeedback = 16 << 10
	// MaxHidden bounds the verifier-only files that can be searched for. Past it, no output is shown.
	MaxHidden = 4 << 20

	maxShownChecks = 6
	maxShownTests  = 20
)

// quotation matches what may carry a file without repeating its lines: a numbered code frame, which
// may be cut short, or a long run of base64 or hex.
var quotation = lazyregexp.New(`^\s*>?\s*\d+\s*\||[A-Za-z0-9+=]{48,}|^[A-Za-z0-9+/=]{60,}$`)

// Hidden is the files that exist only in the verifier. The zero value is none.
type Hidden struct {
	lines    map[string]bool
	bytes    int64
	Withhold bool // Show no output at all.
}

// Add takes in one file's content.
func (h *Hidden) Add(content []byte) {
	if h.bytes += int64(len(content)); h.bytes > MaxHidden {
		h.Withhold = true
		return
	}
	if h.lines == nil {
		h.lines = map[string]bool{}
	}
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimSpace(line); strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			h.lines[line] = true
		}
	}
}

// redact takes out each line of output that holds a line of the files.
func (h *Hidden) redact(output string) string {
	const gap = "[a line of a verifier-only file]"
	if h.Withhold {
		return ""
	} else if h.lines == nil {
		return output
	}
	var kept []string
	for line := range strings.SplitSeq(output, "\n") {
		if !h.quotes(line) {
			kept = append(kept, line)
		} else if len(kept) == 0 || kept[len(kept)-1] != gap {
			kept = append(kept, gap)
		}
	}
	return strings.Join(kept, "\n")
}

func (h *Hidden) quotes(line string) bool {
	if h.lines[strings.TrimSpace(line)] || quotation().MatchString(line) {
		return true
	}
	for hidden := range h.lines {
		if len(hidden) >= 6 && strings.Contains(line, hidden) {
			return true
		}
	}
	return false
}

// Feedback tells an agent why its change failed: for each check, the tests and their own output, or
// else the end of the check's. findings are in the order of checks.
func Feedback(checks []order.Check, findings []Finding, hidden *Hidden) string {
	var failed []int
	for i, f := range findings {
		if f.Status == run.Failed {
			failed = append(failed, i)
		}
	}
	var text strings.Builder
	text.WriteString("Your change is still in the workspace, but it did not pass its checks. They ran on a fresh copy, " +
		"without ignored files or anything that you installed. Fix the cause, and do not weaken the tests.\n")
	shown := failed[:min(len(failed), maxShownChecks)]
	for _, i := range shown {
		room := (MaxFeedback - 1<<10) / len(shown)
		text.WriteString("\n" + clip.After(findings[i].account(checks[i], hidden, room), room))
	}
	if len(failed) > len(shown) {
		fmt.Fprintf(&text, "\n%d more checks failed.\n", len(failed)-len(shown))
	}
	return text.String()
}

func (f Finding) account(c order.Check, hidden *Hidden, room int) string {
	text := fmt.Sprintf("The check %s failed: %s.\n", c.Name, f.Why())
	if c.Command.IsZero() {
		return text + f.Tail
	}
	text += "Its command: " + clip.After(c.Command.String(), 300) + "\n"
	if f.AlreadyFailing.Count > 0 && len(c.Files) == 0 {
		text += "Tests that also failed before your change may have nothing to do with your task. If so, leave them alone.\n"
	}
	known := set.Of(f.KnownFailures.Names)
	failures, explained := f.Report.Failures(), f.Report.Unnamed.Failed == 0
	failures = slices.DeleteFunc(failures, func(t testreport.Test) bool { return known[t.Name] })
	isNew := func(t testreport.Test) bool { return f.Before[t.Name] != testreport.Failed }
	// What the change broke comes first.
	failures = slices.Concat(slices.DeleteFunc(slices.Clone(failures), func(t testreport.Test) bool { return !isNew(t) }), slices.DeleteFunc(failures, isNew))
	outputs := map[string]bool{"": true}
	for i, t := range failures {
		if i == maxShownTests || len(text) > room-600 {
			text += fmt.Sprintf("\n%d more tests failed.\n", len(failures)-i)
			break
		}
		text += "\nFAILED " + t.Name + map[testreport.Status]string{testreport.Passed: " (passed before your change)", testreport.Failed: " (also failed before your change)"}[f.Before[t.Name]] + "\n"
		if !outputs[t.Output] && len(text)+len(t.Output) < room-600 {
			outputs[t.Output] = true
			text += hidden.redact(testreport.Plain(t.Output)) + "\n"
		}
		explained = explained && (!t.Suite || t.Output != "")
	}
	if explained && len(outputs) > 1 {
		return text
	}
	tail := strings.TrimSpace(hidden.redact(strings.ToValidUTF8(testreport.Plain(f.Tail), "")))
	if left := max(min(room-len(text)-100, 4<<10), 0); len(tail) > left {
		tail = strings.ToValidUTF8(tail[len(tail)-left:], "")
	}
	if tail != "" {
		text += "\nThe end of its output:\n" + tail + "\n"
	}
	return text
}
