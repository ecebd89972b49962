package render

import (
	_ "embed" // For the page.
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

//go:embed report.html.tmpl
var page string

// The page shows this much of each diff and transcript, and less of each in a large suite.
const (
	maxExcerpt = 256 << 10
	maxPage    = 32 << 20
)

// HTML writes one page that needs nothing else, and runs no script.
func HTML(w io.Writer, r score.Results) error {
	limit := int64(min(max(maxPage/2/max(len(r.Executions), 1), 1<<10), maxExcerpt))
	t, err := template.New("").Funcs(template.FuncMap{
		"mark": Mark, "percent": Percent, "standings": Standings, "plot": plot,
		"elapsed":    func(ms int64) string { return Elapsed(float64(ms)) },
		"dollars":    func(usd *float64) string { return optional(usd, Dollars) },
		"next":       func(i int) int { return i + 1 },
		"diff":       func(e score.Execution) []line { return diff(e, limit) },
		"transcript": func(e score.Execution) string { return transcript(e, limit) },
	}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, r)
}

type line struct{ Class, Text string }

func open(e score.Execution, name string) (*os.File, error) {
	if e.Artifacts == "" {
		return nil, os.ErrNotExist
	}
	return os.Open(filepath.Join(e.Artifacts, name))
}

func cut(text string, limit int64, name string) string {
	if int64(len(text)) > limit {
		text = text[:limit] + "\n[The rest is in " + name + ".]"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func diff(e score.Execution, limit int64) (lines []line) {
	f, err := open(e, run.PatchFile)
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, limit+1)) // What could be read is shown.
	for text := range strings.Lines(cut(string(data), limit, run.PatchFile)) {
		class := map[byte]string{'+': "add", '-': "del", '@': "hunk", 'd': "file"}[text[0]]
		if last := len(lines) - 1; last >= 0 && lines[last].Class == class && len(lines[last].Text) < 4<<10 {
			lines[last].Text += text
		} else {
			lines = append(lines, line{class, text})
		}
	}
	return lines
}

func transcript(e score.Execution, limit int64) string {
	f, err := open(e, run.TranscriptFile)
	if err != nil {
		return ""
	}
	defer f.Close()
	var text strings.Builder
	for events := json.NewDecoder(f); int64(text.Len()) <= limit; {
		var event agent.Event
		if events.Decode(&event) != nil {
			break
		}
		text.WriteString(event.Render())
	}
	return cut(text.String(), limit, run.TranscriptFile)
}

// scatter is pass rate against what an execution takes, in the units of the page's SVG.
type scatter struct {
	Axis   string
	Ticks  []tick
	Points []point
}

type tick struct {
	X     float64
	Label string
}

type point struct {
	X, Y, Low, High, LabelY float64
	Runner, Title           string
}

// plot puts cost on the x axis, or time if no runner reported a cost.
func plot(r score.Results) scatter {
	p, format := scatter{Axis: "Mean time of an execution"}, Elapsed
	figure := func(s score.Standing) *float64 { return &s.MeanMs }
	for _, s := range r.Standings {
		if s.MeanCostUSD != nil {
			p.Axis, format, figure = "Mean cost of an execution", Dollars, func(s score.Standing) *float64 { return s.MeanCostUSD }
		}
	}
	most := 1e-4
	for _, s := range r.Standings {
		if figure(s) != nil {
			most = max(most, *figure(s)*1.2)
		}
	}
	unit := math.Pow(10, math.Floor(math.Log10(most/4)))
	most = 4 * unit * math.Ceil(most/4/unit) // So that the ticks are round.
	x := func(value float64) float64 { return 50 + 540*value/most }
	y := func(rate float64) float64 { return 220 - 200*rate }
	for i := range 5 {
		p.Ticks = append(p.Ticks, tick{x(most * float64(i) / 4), format(most * float64(i) / 4)})
	}
	for _, s := range r.Standings {
		if figure(s) == nil || s.Cases == 0 {
			continue
		}
		at := point{X: x(*figure(s)), Y: y(s.PassRate), Low: y(s.Low), High: y(s.High), LabelY: y(s.PassRate) - 4, Runner: s.Runner}
		for _, other := range p.Points { // They come from the top down.
			if other.X > at.X-70 && other.X < at.X+70 {
				at.LabelY = max(at.LabelY, other.LabelY+13)
			}
		}
		at.Title = fmt.Sprintf("%s: %s at %s", s.Runner, Percent(s.PassRate), format(*figure(s)))
		p.Points = append(p.Points, at)
	}
	return p
}
