package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/pkg/run"
)

const (
	maxLine        = 16 << 10
	longestSilence = 30 * time.Second
)

var stageTitles = map[run.Stage]string{
	run.Materialize: "workspace", run.Baseline: "baseline", run.Execute: "agent", run.Verify: "checks", run.Collect: "collect",
}

// progress shows a run's output line by line, each under its stage. On a terminal a status line
// stays below them.
type progress struct {
	to       *printer
	baseline bool // Show it too. Live, it would only be noise between the agent's lines.
	reminds  bool // Where there is no status line, say now and then what is being waited for.

	mu      sync.Mutex
	current run.Output            // Whose heading was printed last. Its Text is empty.
	partial map[run.Output]string // Lines that have not ended yet.
	since   time.Time
	printed time.Time
	ticking bool
}

func title(source run.Output) string {
	text := stageTitles[source.Stage]
	if source.Attempt > 0 {
		text += fmt.Sprintf(", attempt %d", source.Attempt)
	}
	if source.Iteration > 1 {
		text += fmt.Sprintf(", iteration %d", source.Iteration)
	}
	return text
}

// follow shows a run's output, and with live goes on until the run ends.
func (a *app) follow(ctx context.Context, p *progress, id string, live bool) error {
	p.partial, p.since, p.ticking = map[run.Output]string{}, time.Now(), live && p.to.terminal
	ticking, stop := context.WithCancel(ctx)
	var ticker sync.WaitGroup
	if p.ticking {
		ticker.Go(func() { p.tick(ticking) })
	} else if p.reminds {
		ticker.Go(func() { p.remind(ticking) })
	}
	err := a.client.Logs(ctx, id, live, p.show)
	stop()
	ticker.Wait()
	p.clear()
	p.flush()
	return err
}

func (p *progress) show(o run.Output) error {
	if o.Stage == run.Baseline && !p.baseline {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	text := o.Text
	o.Text = ""
	if text == "" && o.Stage != run.Collect {
		p.flush()
		p.heading(o)
		p.since = time.Now()
	}
	text = p.partial[o] + text
	for {
		line, rest, ended := strings.Cut(text, "\n")
		if !ended && len(line) < maxLine {
			p.partial[o] = line
			return nil
		}
		if err := p.print(o, line); err != nil {
			return err
		}
		text = rest
	}
}

func (p *progress) heading(source run.Output) {
	if source != p.current {
		p.current = source
		p.to.line("%s", p.to.paint(bold, "── "+title(source)))
	}
}

func (p *progress) print(source run.Output, line string) error {
	p.heading(source)
	p.printed = time.Now()
	line = lastDrawn(line)
	look := dim
	if source.Stage == run.Execute {
		look = plain
	}
	_, err := fmt.Fprintf(p.to, "   %s\n", p.to.paint(look, line))
	return err
}

// lastDrawn returns a line as a terminal would be left showing it. A progress bar redraws its line.
func lastDrawn(line string) string {
	line = strings.TrimRight(escapes.ReplaceAllString(line, ""), "\r")
	return line[strings.LastIndexByte(line, '\r')+1:]
}

func (p *progress) flush() {
	for source, line := range p.partial {
		delete(p.partial, source)
		if line != "" {
			_ = p.print(source, line)
		}
	}
}

func (p *progress) clear() {
	if p.ticking {
		fmt.Fprint(p.to, "\r\x1b[K")
	}
}

// status says what the run is doing, and for how long it has.
func (p *progress) status() string {
	what := "queued"
	if p.current.Stage != "" {
		what = title(p.current)
	}
	return fmt.Sprintf("%s, %s", what, time.Since(p.since).Truncate(time.Second))
}

func (p *progress) tick(ctx context.Context) {
	for sleep.For(ctx, frameTime) {
		p.mu.Lock()
		p.clear()
		fmt.Fprint(p.to, p.to.paint(cyan, fit(spinner(time.Now())+" "+p.status(), p.to.width())))
		p.mu.Unlock()
	}
}

func (p *progress) remind(ctx context.Context) {
	for sleep.For(ctx, longestSilence) {
		p.mu.Lock()
		if time.Since(p.printed) >= longestSilence {
			p.to.line("   … %s", p.status())
		}
		p.mu.Unlock()
	}
}
