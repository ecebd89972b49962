package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/suite/render"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

// grid shows a suite's progress: a line for each execution that ends, and on a terminal the matrix below
// those, redrawn. There, only what did not pass gets a line.
type grid struct {
	out     *printer
	results score.Results
	index   map[score.Cell]int
	done    int
	drawn   int // Lines.
}

func (g *grid) start(r score.Results) {
	g.results, g.index = r, map[score.Cell]int{}
	for i, e := range r.Executions {
		g.index[e.Cell] = i
		if e.Settled() {
			g.done++
		} else {
			r.Executions[i].Status = run.Queued
		}
	}
	g.out.line("%s: %s × %s × %s", r.Name, plural(len(r.Cases), "case"), plural(len(r.Runners), "runner"), plural(r.Repeat, "repeat"))
	if g.done > 0 {
		g.out.line("resuming, with %s finished", plural(g.done, "execution"))
	}
	g.draw(0)
}

func (g *grid) change(e score.Execution) {
	at := g.index[e.Cell]
	before := g.results.Executions[at]
	g.results.Executions[at] = e
	g.erase()
	switch {
	case before.Status.Final() && !e.Status.Final():
		g.done--
	case e.Status.Final() && !before.Status.Final():
		g.done++
		if !g.out.terminal || e.Status != run.Passed {
			why := strings.TrimSuffix(": "+clip.After(strings.Join(strings.Fields(e.Message), " "), 300), ": ")
			g.out.line("[%d/%d] %s by %s %s%s", g.done, len(g.index), e.Case, e.Runner, g.out.paint(statusStyle(e.Status), string(e.Status)), why)
		}
	}
	if len(e.Unsafe) > 0 {
		g.out.line("what %s did to these on %s is left out, since git could run it on this machine: %s", e.Runner, e.Case, check.Some(e.Unsafe))
	}
	if len(e.Withheld) > 0 {
		g.out.line("these were edited while %s worked on %s, and are left as they are: %s", e.Runner, e.Case, check.Some(e.Withheld))
	}
	g.draw(at / (len(g.results.Runners) * g.results.Repeat))
}

func (g *grid) erase() {
	if g.drawn > 0 {
		fmt.Fprintf(g.out, "\x1b[%dA\x1b[J", g.drawn)
	}
	g.drawn = 0
}

// draw shows as many cases as fit, around one.
func (g *grid) draw(around int) {
	if !g.out.terminal {
		return
	}
	r, rows := g.results, 20
	if _, height, err := term.GetSize(int(g.out.Fd())); err == nil && height > 0 {
		rows = max(height-5, 1)
	}
	first := max(min(around-rows/2, len(r.Cases)-rows), 0)
	width := min(len(slices.MaxFunc(r.Cases, func(a, b string) int { return len(a) - len(b) })), 40)
	header := fmt.Sprintf("%*s", width, "")
	for _, runner := range r.Runners {
		header += fmt.Sprintf("  %-*s", r.Repeat, runner)
	}
	lines := []string{"", string(g.out.paint(bold, header))}
	for c := first; c < min(first+rows, len(r.Cases)); c++ {
		var line strings.Builder
		fmt.Fprintf(&line, "%-*.*s", width, width, r.Cases[c])
		for i, runner := range r.Runners {
			line.WriteString("  ")
			for _, e := range r.Row(c, i) {
				line.WriteString(string(g.out.paint(statusStyle(e.Status), render.Mark(e.Status))))
			}
			line.WriteString(strings.Repeat(" ", max(utf8.RuneCountInString(runner)-r.Repeat, 0)))
		}
		lines = append(lines, line.String())
	}
	lines = append(lines, string(g.out.paint(dim, fmt.Sprintf("%d of %d done", g.done, len(g.index)))))
	// With wrapping off, a line is one row however narrow the terminal.
	fmt.Fprintf(g.out, "\x1b[?7l%s\n\x1b[?7h", strings.Join(lines, "\n"))
	g.drawn = len(lines)
}

func (g *grid) finish() {
	if g.index != nil {
		g.out.line("")
	}
}
