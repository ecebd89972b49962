package proof

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
)

// MaxSource bounds a file that variants are made of. A larger one was not written by hand.
const MaxSource = 1 << 20

var docName = lazyregexp.New(`(?i)(^|/)(readme|changelog|changes|history|news|license|licence|copying|authors|contributors|notice)([.-]\w+)?$|^docs?/.*\.txt$|\.(pod|rdoc|mdx|mkdn|[1-9])$`)

// IsDoc reports whether a file is only for people to read.
func IsDoc(file string) bool {
	_, isProgram := syntaxOf(file, nil)
	return ecosystem.IsProse(file) || !isProgram && docName().MatchString(file)
}

// RegistersTests reports whether a file may have to change for a new test to be built or found.
func RegistersTests(file string) bool {
	name := path.Base(file)
	return ecosystem.IsManifest(file) || slices.Contains([]string{"CMakeLists.txt", "meson.build", "Makefile", "Makefile.am", "GNUmakefile", "MANIFEST"}, name)
}

// Source is a changed file that is no test.
type Source struct {
	change.File
	old, now  []line
	hunks     []change.Hunk
	isProgram bool
}

// NewSource takes a file's two texts, and where they differ. It returns nil for one that is not text.
func NewSource(f change.File, old, now []byte, hunks []change.Hunk) *Source {
	if bytes.IndexByte(old, 0) >= 0 || bytes.IndexByte(now, 0) >= 0 {
		return nil
	}
	lexer, isProgram := syntaxOf(f.Path, now)
	s := &Source{File: f, old: lexer.lines(old), now: lexer.lines(now), isProgram: isProgram}
	if len(old) == 0 {
		hunks = []change.Hunk{{New: change.Span{To: len(s.now)}}}
	}
	for _, h := range s.realigned(hunks) {
		for _, part := range s.split(h) {
			if meaning(s.old[part.Old.From:part.Old.To]) != meaning(s.now[part.New.From:part.New.To]) {
				s.hunks = append(s.hunks, part)
			}
		}
	}
	return s
}

// realigned mends a way in which a diff misleads. Where a function's last statement is edited and a function is added after
// it, the diff keeps the old closing lines for the new function. They are given back, which makes two hunks of one.
func (s *Source) realigned(hunks []change.Hunk) (mended []change.Hunk) {
	const maxClosing = 4
	for i, h := range hunks {
		unchanged := s.now[h.New.To:]
		if i+1 < len(hunks) {
			unchanged = s.now[h.New.To:hunks[i+1].New.From]
		}
		closing := unchanged
		if end := slices.IndexFunc(unchanged, line.isEmpty); end >= 0 {
			closing = unchanged[:end]
		}
		n, at := len(closing), -1
		if n > 0 && n <= maxClosing {
			at = indexOfParagraphEnd(s.now[h.New.From:h.New.To], closing)
		}
		if at < 0 {
			mended = append(mended, h)
			continue
		}
		mended = append(mended,
			change.Hunk{Old: h.Old, New: change.Span{From: h.New.From, To: h.New.From + at}},
			change.Hunk{Old: change.Span{From: h.Old.To + n, To: h.Old.To + n}, New: change.Span{From: h.New.From + at + n, To: h.New.To + n}})
	}
	return mended
}

// indexOfParagraphEnd finds some lines among others, where an empty one follows them. It is -1 if they are not there.
func indexOfParagraphEnd(lines, ending []line) int {
	same := func(a, b line) bool { return bytes.Equal(a.text, b.text) }
	for at := 0; at+len(ending) < len(lines); at++ {
		if lines[at+len(ending)].isEmpty() && slices.EqualFunc(lines[at:at+len(ending)], ending, same) {
			return at
		}
	}
	return -1
}

// split takes the whole definitions that a hunk adds after its first lines as hunks of their own. Otherwise
// a function that nothing tests could hide behind its neighbour. One starts after an empty line, no deeper than the first.
func (s *Source) split(h change.Hunk) (parts []change.Hunk) {
	if !s.isProgram {
		return []change.Hunk{h}
	}
	added, depth := h.New, -1
	for i := added.From; i < added.To; i++ {
		l := s.now[i]
		if l.isEmpty() {
			continue
		}
		if depth >= 0 && l.indent() <= depth && s.now[i-1].isEmpty() && !l.continuesEarlier() {
			h.New.To = i
			parts = append(parts, h)
			h = change.Hunk{Old: change.Span{From: h.Old.To, To: h.Old.To}, New: change.Span{From: i, To: added.To}}
		}
		if depth < 0 || l.indent() < depth {
			depth = l.indent()
		}
	}
	return append(parts, h)
}

func (l line) isEmpty() bool { return len(bytes.TrimSpace(l.text)) == 0 }
func (l line) indent() int   { return len(l.text) - len(bytes.TrimLeft(l.text, " \t")) }

// continuesEarlier reports whether the line closes something, or lies within a string that an earlier one began.
func (l line) continuesEarlier() bool {
	first := l.indent()
	return strings.IndexByte("})]", l.text[first]) >= 0 || l.classes[first] == inString
}

// HasCode reports whether the change does more to the file than edit its comments.
func (s *Source) HasCode() bool { return len(s.hunks) > 0 }
