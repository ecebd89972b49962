package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/base/sleep"
)

const frameTime = 100 * time.Millisecond

// row is one line of a screen, which may hold anything that an agent printed.
type row struct {
	look style
	text string
}

// screen redraws some rows at the bottom of a terminal.
type screen struct {
	to    *printer
	drawn int
}

// draw replaces the rows that it drew last. Those in lasting stay, above the others.
func (s *screen) draw(lasting, passing []row) {
	columns, height := s.to.size()
	passing = passing[:min(len(passing), height-1)] // What has scrolled off cannot be erased.
	var frame strings.Builder
	if s.drawn > 0 {
		fmt.Fprintf(&frame, "\x1b[%dA", s.drawn)
	}
	frame.WriteString("\r")
	for _, r := range slices.Concat(lasting, passing) {
		fmt.Fprintf(&frame, "\x1b[K%s\n", s.to.paint(r.look, fit(r.text, columns)))
	}
	fmt.Fprint(s.to, frame.String(), "\x1b[J")
	s.drawn = len(passing)
}

// fit cuts a text so that it cannot wrap. From Hangul on, a character may take two columns.
func fit(text string, columns int) string {
	const firstWide = 0x1100
	text = oneLine(text)
	used := 0
	for i, r := range text {
		if used++; r >= firstWide {
			used++
		}
		if used >= columns {
			return text[:i]
		}
	}
	return text
}

func spinner(now time.Time) string {
	const frames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
	frame := now.UnixNano() / int64(frameTime) % int64(utf8.RuneCountInString(frames))
	return string([]rune(frames)[frame])
}

// announceIfSlow says what is being waited for, after two seconds and then now and again, until done is called.
func (a *app) announceIfSlow(what string) (done func()) {
	waiting, stop := context.WithCancel(context.Background())
	var announcer sync.WaitGroup
	announcer.Go(func() {
		for start, pause := time.Now(), 2*time.Second; sleep.For(waiting, pause); pause = longestSilence {
			a.err.line("%s", a.err.paint(dim, fmt.Sprintf("… %s, %s", what, time.Since(start).Truncate(time.Second))))
		}
	})
	return func() {
		stop()
		announcer.Wait()
	}
}
