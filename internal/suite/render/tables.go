package render

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

// maxListed bounds the failures in Markdown, which often goes in a comment.
const maxListed = 50

// Mark is a status in one character.
func Mark(s run.Status) string {
	if !s.Final() && s != run.Queued {
		return "●"
	}
	return map[run.Status]string{run.Passed: "✓", run.Failed: "✗", run.Error: "!", run.NeedsReview: "?", run.Unverified: "○", run.Canceled: "–", run.Queued: "·"}[s]
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// code is a Markdown code span, in which nothing is markup, a link or a mention.
func code(text string) string { return "`" + strings.ReplaceAll(oneLine(text), "`", "'") + "`" }

// Markdown writes the standings, the matrix and the first failures.
func Markdown(w io.Writer, r score.Results) error {
	var text strings.Builder
	table := func(rows [][]string) {
		for i, row := range rows {
			if i > 0 {
				row[0] = code(row[0])
			}
			text.WriteString("| " + strings.Join(row, " | ") + " |\n")
			if i == 0 {
				text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
			}
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "# Suite %s\n\n", code(r.Name))
	table(Standings(r))
	matrix := [][]string{{"Case"}}
	for _, runner := range r.Runners {
		matrix[0] = append(matrix[0], code(runner))
	}
	for c, id := range r.Cases {
		row := make([]string, 1+len(r.Runners))
		for i := range r.Runners {
			for _, e := range r.Row(c, i) {
				row[1+i] += Mark(e.Status)
			}
		}
		row[0], matrix = id, append(matrix, row)
	}
	table(matrix)
	text.WriteString("✓ passed, ✗ failed, ? needs review, ! error, ○ unverified. Tokens, cost and time are means for one execution.\n\n")
	listed := 0
	for _, e := range r.Executions {
		if e.Message != "" && listed < maxListed {
			fmt.Fprintf(&text, "- %s by %s, %s: %s\n", code(e.Case), code(e.Runner), e.Status, code(clip.After(e.Message, 300)))
			listed++
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// cell keeps a spreadsheet from taking text for a formula, also one that splits rows at semicolons.
func cell(text string) string {
	if text = strings.ReplaceAll(oneLine(text), ";", ","); strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}

// CSV writes one row for each execution.
func CSV(w io.Writer, r score.Results) error {
	number := func(figure *float64) string {
		if figure == nil {
			return ""
		}
		return strconv.FormatFloat(*figure, 'f', -1, 64)
	}
	rows := [][]string{{"case", "runner", "repeat", "status", "reason", "runId", "tries", "durationMs", "inputTokens", "outputTokens", "costUsd", "reward", "message", "costEstimated"}}
	for _, e := range r.Executions {
		rows = append(rows, []string{
			cell(e.Case), cell(e.Runner), fmt.Sprint(e.Repeat), string(e.Status), string(e.Reason), e.RunID, fmt.Sprint(e.Tries), fmt.Sprint(e.DurationMs),
			fmt.Sprint(e.Usage.InputTokens), fmt.Sprint(e.Usage.OutputTokens), number(e.Usage.CostUSD), number(e.Reward), cell(e.Message), fmt.Sprint(e.Usage.CostEstimated),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

type (
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Errors   int         `xml:"errors,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string     `xml:"name,attr"`
		Class   string     `xml:"classname,attr"`
		Time    string     `xml:"time,attr"`
		Failure *junitNote `xml:"failure"`
		Error   *junitNote `xml:"error"`
		Skipped *junitNote `xml:"skipped"`
	}
	junitNote struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// JUnit writes a test suite for each runner.
func JUnit(w io.Writer, r score.Results) error {
	all := struct {
		XMLName xml.Name     `xml:"testsuites"`
		Name    string       `xml:"name,attr"`
		Suites  []junitSuite `xml:"testsuite"`
	}{Name: r.Name}
	for i, runner := range r.Runners {
		s := junitSuite{Name: runner, Tests: len(r.Cases) * r.Repeat}
		for c := range r.Cases {
			for _, e := range r.Row(c, i) {
				s.add(e, r.Repeat)
			}
		}
		all.Suites = append(all.Suites, s)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

func (s *junitSuite) add(e score.Execution, repeats int) {
	c := junitCase{Name: e.Case, Class: e.Runner, Time: fmt.Sprintf("%.3f", float64(e.DurationMs)/1000)}
	if repeats > 1 {
		c.Name += fmt.Sprintf(" #%d", e.Repeat)
	}
	note := &junitNote{Message: strings.TrimSpace(string(e.Status) + " " + e.RunID), Text: e.Message}
	switch {
	case e.Status == run.Passed:
	case e.Judged():
		c.Failure, s.Failures = note, s.Failures+1
	case e.Status == run.Error:
		c.Error, s.Errors = note, s.Errors+1
	default:
		c.Skipped, s.Skipped = note, s.Skipped+1
	}
	s.Cases = append(s.Cases, c)
}
