package testreport

import (
	"bytes"
	"io"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// maxLine is how much of a line is looked at. Of a longer one that is both ends, since runners put results at either.
const maxLine = 64 << 10

var escapes = lazyregexp.New(`\x1b\[[0-9;?]*[A-Za-z]`)

// Plain returns text without a terminal's colour and cursor codes.
func Plain(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapes().ReplaceAllString(text, "")
}

// parser knows the output of one runner. It sees every line, so it rules most out cheaply.
type parser interface {
	line(r *Report, text string)
	// end reports what can be believed of a runner that stopped before its summary.
	end(r *Report)
	// held appends the batches that it holds.
	held([]*batch) []*batch
}

// quoter is a parser whose runner repeats what its tests printed. That may look like another runner's
// results, and would come and go as the test fails and passes, so no other parser is shown it.
type quoter interface{ isQuoting() bool }

// Scanner finds tests in the output that is written to it.
type Scanner struct {
	text    io.Writer
	report  Report
	golang  *golang
	parsers []parser
	quoting parser
	line    []byte
	held    bool // The line may be a JSON event, so it has not been passed on yet.
	out     []byte
	batches []*batch
}

// NewScanner returns a scanner that passes the output on to text, with the events of go test -json
// turned back into what go test -v prints.
func NewScanner(text io.Writer) *Scanner {
	g := &golang{packages: map[string]*goPackage{}}
	return &Scanner{text: text, golang: g, parsers: []parser{
		g, &tap{}, &nodeSpec{}, &jest{}, &vitest{}, &mocha{}, &ava{}, &uvu{}, &deno{}, &pytest{}, &unittest{}, &cargo{},
		&minitest{}, &testUnit{}, &rspec{}, &prove{}, &exunit{}, &dotnet{}, &ctest{}, &meson{}, &automake{},
	}}
}

func (s *Scanner) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if len(s.line) == 0 {
			s.held = piece[0] == '{'
		}
		if s.held && len(s.line)+len(piece) > maxLine {
			s.out, s.held = append(s.out, s.line...), false
		}
		if !s.held {
			s.out = append(s.out, piece...)
		}
		if s.line = append(s.line, piece...); len(s.line) > 2*maxLine {
			s.line = bothEnds(s.line)
		}
		if piece[len(piece)-1] == '\n' {
			s.endLine()
		}
	}
	return len(p), s.pass()
}

// Close ends the output, and returns its tests.
func (s *Scanner) Close() (Report, error) {
	if len(s.line) > 0 {
		s.endLine()
	}
	for _, p := range s.parsers {
		p.end(&s.report)
	}
	return s.report, s.pass()
}

func (s *Scanner) pass() error {
	if len(s.out) == 0 {
		return nil
	}
	_, err := s.text.Write(s.out)
	s.out = s.out[:0]
	return err
}

// bothEnds cuts the middle out of a line that is too long, in place.
func bothEnds(line []byte) []byte {
	if len(line) <= maxLine {
		return line
	}
	return append(line[:maxLine/2], line[len(line)-maxLine/2:]...)
}

// shareRoom tells each batch how much the others hold.
func (s *Scanner) shareRoom() {
	s.batches = s.batches[:0]
	for _, p := range s.parsers {
		s.batches = p.held(s.batches)
	}
	total := 0
	for _, b := range s.batches {
		total += b.weight()
	}
	for _, b := range s.batches {
		b.others = total - b.weight()
	}
}

func (s *Scanner) endLine() {
	s.shareRoom()
	line := bothEnds(s.line)
	s.line = s.line[:0]
	if s.held {
		if text, ok := s.golang.event(&s.report, line); ok {
			s.out = append(s.out, text...)
			return
		}
		s.out = append(s.out, line...)
	}
	text := strings.TrimRight(Plain(string(line)), "\r\n ")
	text = text[strings.LastIndexByte(text, '\r')+1:] // What a terminal would be left showing.
	if s.quoting != nil {
		s.offer(s.quoting, text)
		return
	}
	for _, p := range s.parsers {
		s.offer(p, text)
	}
}

func (s *Scanner) offer(p parser, text string) {
	p.line(&s.report, text)
	if q, ok := p.(quoter); ok && q.isQuoting() {
		s.quoting = p
	} else if s.quoting == p {
		s.quoting = nil
	}
}
