package bench_test

import (
	"flag"
	"fmt"
	"html"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	samples = flag.Int("samples", 11, "how often to time each side of a comparison; slow ones take half as many")
	chart   = flag.String("chart", "", "write the comparisons with the baseline to this SVG file")
)

// spread is some measurements, in order of size.
type spread []float64

func (s spread) median() float64 { return s[len(s)/2] }

func (s spread) String() string {
	digits := max(0, 1-int(math.Log10(s.median())))
	return fmt.Sprintf("%.*f ms (%.*f–%.*f)", digits, s.median(), digits, s[0], digits, s[len(s)-1])
}

// side is one side of a comparison. Only run is timed.
type side struct{ before, run func() }

// race times the sides in turn, so that a slow minute of the machine's falls on all of them.
func race(n int, sides ...side) []spread {
	times := make([]spread, len(sides))
	for range max(n, 1) {
		for i, s := range sides {
			if s.before != nil {
				s.before()
			}
			start := time.Now()
			s.run()
			times[i] = append(times[i], time.Since(start).Seconds()*1000)
		}
	}
	for _, s := range times {
		slices.Sort(s)
	}
	return times
}

type bar struct {
	name         string
	ours, theirs float64
}

// table gathers the rows of docs/internals/performance.md.
type table struct {
	rows []string
	bars []bar
}

func (t *table) row(name, ours, theirs, result, target string, met bool) {
	row := fmt.Sprintf("| %s | %s | %s | %s | %s | %s |", name, ours, theirs, result, target, map[bool]string{true: "met", false: "**missed**"}[met])
	t.rows = append(t.rows, row)
	fmt.Println(row)
}

func (t *table) faster(name string, ours, baseline spread, target float64) {
	ratio := baseline.median() / ours.median()
	t.row(name, ours.String(), baseline.String(), fmt.Sprintf("%.1f× faster", ratio), fmt.Sprintf("≥ %g×", target), ratio >= target)
	t.bars = append(t.bars, bar{name, ours.median(), baseline.median()})
}

func (t *table) within(name string, ours, other spread, target float64) {
	ratio := ours.median() / other.median()
	t.row(name, ours.String(), other.String(), fmt.Sprintf("%.2f× the time", ratio), fmt.Sprintf("≤ %g×", target), ratio <= target)
}

// withinPlus allows 0.3 s on top.
func (t *table) withinPlus(name string, ours, other spread, target float64) {
	ratio := ours.median() / other.median()
	t.row(name, ours.String(), other.String(), fmt.Sprintf("%.2f× the time", ratio), fmt.Sprintf("≤ %g× + 0.3 s", target), ours.median() <= target*other.median()+300)
}

func (t *table) print(b *testing.B) {
	fmt.Printf("\n| Measure | Drydock | Compared with | Result | Target | |\n|---|---|---|---|---|---|\n%s\n\n", strings.Join(t.rows, "\n"))
	if *chart == "" || len(t.bars) == 0 {
		return
	}
	const width, pitch, top = 760, 58, 34
	longest := slices.MaxFunc(t.bars, func(a, b bar) int { return int(a.theirs - b.theirs) }).theirs
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#1f2933">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="20">Median seconds: <tspan fill="#0b6bcb" font-weight="bold">Drydock</tspan>, and <tspan fill="#6b7785" font-weight="bold">the usual script</tspan></text>
`, width, top+pitch*len(t.bars))
	for i, b := range t.bars {
		y := top + i*pitch
		svg += fmt.Sprintf(`<text x="12" y="%d">%s</text>`+"\n", y+13, html.EscapeString(strings.ReplaceAll(b.name, "`", "")))
		for j, ms := range []float64{b.ours, b.theirs} {
			length := ms / longest * (width - 80)
			svg += fmt.Sprintf(`<rect x="12" y="%d" width="%.1f" height="13" fill="%s"/><text x="%.1f" y="%d" font-size="12">%.2f</text>`+"\n",
				y+19+15*j, length, []string{"#0b6bcb", "#9aa5b1"}[j], 18+length, y+30+15*j, ms/1000)
		}
	}
	if err := os.WriteFile(*chart, []byte(svg+"</svg>\n"), 0o644); err != nil {
		b.Error(err)
	}
}
