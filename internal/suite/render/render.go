// Package render writes a suite's results for people and for other programs.
//
// Messages, diffs and transcripts are an agent's text. Each format keeps them text: escaped in XML, HTML and
// Markdown, and never the start of a formula in CSV.
package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/pkg/score"
)

// The files that other commands look for.
const (
	ResultsFile = "results.json"
	PageFile    = "report.html"
)

// All writes every report in a directory.
func All(dir string, r score.Results) (err error) {
	for name, write := range map[string]func(io.Writer, score.Results) error{
		ResultsFile: JSON, "junit.xml": JUnit, "report.md": Markdown, "results.csv": CSV, PageFile: HTML,
	} {
		writeErr := atomicfile.Write(filepath.Join(dir, name), 0o666, func(w io.Writer) error { return write(w, r) })
		err = errors.Join(err, writeErr)
	}
	return err
}

// JSON writes the results as they are.
func JSON(w io.Writer, r score.Results) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// Percent writes a rate.
func Percent(rate float64) string { return fmt.Sprintf("%.0f%%", 100*rate) }

// Dollars writes a cost.
func Dollars(usd float64) string {
	if usd < 0.1 && usd > 0 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Count writes a number of tokens.
func Count(n float64) string { return humanize.Comma(int64(n + 0.5)) }

// Elapsed writes a time that is given in milliseconds.
func Elapsed(ms float64) string {
	d := time.Duration(ms) * time.Millisecond
	if d < time.Second {
		return d.String()
	}
	return d.Round(100 * time.Millisecond).String()
}

func optional(figure *float64, format func(float64) string) string {
	if figure == nil {
		return "-"
	}
	return format(*figure)
}

// Standings returns the table of runners, with its header first.
func Standings(r score.Results) [][]string {
	rows := [][]string{{"Runner", "Passed", "Rate", "Proven", "95% interval", "pass@k", "Errors", "Tokens", "Cost", "Time"}}
	for _, s := range r.Standings {
		rate, proven, interval, atK := "-", "-", "-", "-"
		if k := len(s.PassAtK); k > 0 {
			rate, proven = Percent(s.PassRate), Percent(s.ProvenRate)
			interval, atK = Percent(s.Low)+"–"+Percent(s.High), fmt.Sprintf("%s (k=%d)", Percent(s.PassAtK[k-1]), k)
		}
		rows = append(rows, []string{
			s.Runner, fmt.Sprintf("%d/%d", s.Passed, s.Judged), rate, proven, interval, atK, fmt.Sprint(s.Errors),
			optional(s.MeanTokens, Count), meanCost(s), Elapsed(s.MeanMs),
		})
	}
	return rows
}

func meanCost(s score.Standing) string {
	if s.CostEstimated {
		return optional(s.MeanCostUSD, Dollars) + " (estimated)"
	}
	return optional(s.MeanCostUSD, Dollars)
}
