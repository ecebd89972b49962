package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"

	"github.com/drydock/drydock/pkg/run"
)

// style is a terminal's code for a look.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// escapes matches the sequences with which programs colour text, move the cursor or set a title.
var escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))`)

// printer writes to standard output or standard error.
type printer struct {
	*os.File
	terminal bool
	colour   bool
}

func newPrinter(f *os.File) *printer {
	terminal := term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	return &printer{File: f, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// harmless keeps text from steering a terminal: a sandbox's output must not be able to redraw the
// verdict, reorder a line, or set the clipboard. What it removes leaves a mark.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return '\uFFFD'
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// oneLine is for a name, which must not be able to pass for the lines around it.
func oneLine(text string) string { return strings.NewReplacer("\n", "\uFFFD", "\t", " ").Replace(text) }

// painted is text that is already harmless, and may hold Drydock's own colours.
type painted string

func (p *printer) paint(s style, text string) painted {
	text = harmless(text)
	if !p.colour || s == plain {
		return painted(text)
	}
	return painted("\x1b[" + string(s) + "m" + text + "\x1b[0m")
}

// line prints a line. Every text among its arguments is made harmless, unless it is painted.
func (p *printer) line(format string, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i] = harmless(arg)
		case error:
			args[i] = harmless(arg.Error())
		}
	}
	fmt.Fprintf(p, format+"\n", args...)
}

// table prints rows in columns, under a header.
func (p *printer) table(header string, rows [][]string) error {
	w := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	for _, row := range rows {
		for i := range row {
			row[i] = harmless(oneLine(row[i]))
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}

// fields prints each label that has a value.
func (p *printer) fields(rows [][2]string) {
	for _, row := range rows {
		if row[1] != "" {
			p.line("%-9s %s", row[0], oneLine(row[1]))
		}
	}
}

func (p *printer) json(v any) error {
	encoder := json.NewEncoder(p)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func (p *printer) width() int {
	columns, _ := p.size()
	return columns
}

func (p *printer) size() (columns, rows int) {
	if columns, rows, err := term.GetSize(int(p.Fd())); err == nil && columns > 0 && rows > 0 {
		return columns, rows
	}
	return 80, 24
}

func statusStyle(s run.Status) style {
	switch s {
	case run.Passed:
		return green
	case run.Failed, run.Error:
		return red
	}
	return yellow
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// printList prints what a list command fetched, as JSON or as a table.
func printList[T any](a *app, items []T, err error, header string, row func(T) []string) error {
	if err != nil {
		return err
	}
	if a.json {
		return a.out.json(items)
	}
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return a.out.table(header, rows)
}
