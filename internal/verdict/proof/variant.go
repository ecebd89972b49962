package proof

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/pkg/run"
)

// MaxSource bounds a file that variants are made of. A larger one was not written by hand.
const MaxSource = 1 << 20

var docName = lazyregexp.New(`(?i)(^|/)(readme|changelog|changes|history|news|license|licence|copying|authors|contributors|notice)([.-]\w+)?$|^docs?/.*\.txt$|\.(pod|rdoc|mdx|mkdn|[1-9])$`)

// IsDoc reports whether a file is only for people to read.
func IsDoc(file string) bool {
	_, isProgram := syntaxOf(file, nil)
	return ecosystem.IsProse(file) || !isProgram && docName().MatchString(file)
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
	for _, h := range hunks {
		for _, part := range s.split(h) {
			if meaning(s.old[part.Old.From:part.Old.To]) != meaning(s.now[part.New.From:part.New.To]) {
				s.hunks = append(s.hunks, part)
			}
		}
	}
	return s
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

// Variant is a change with one of its files otherwise.
type Variant struct {
	File  change.File
	Place run.Untested
	// Faults are the variants in this one's lines, if it takes back a hunk.
	Faults []Variant

	source  *Source
	lines   change.Span // Of the changed file, which instead replaces.
	instead []byte
}

// Content returns the file as the variant has it.
func (v Variant) Content() []byte {
	return slices.Concat(joined(v.source.now[:v.lines.From]), v.instead, joined(v.source.now[v.lines.To:]))
}

func joined(lines []line) []byte {
	text := []byte{}
	for _, l := range lines {
		text = append(text, l.text...)
	}
	return text
}

// Variants returns one for each hunk that has code, with that hunk taken back.
func (s *Source) Variants() (variants []Variant) {
	for _, h := range s.hunks {
		v := Variant{File: s.File, Place: s.place(h.New), source: s, lines: h.New, instead: joined(s.old[h.Old.From:h.Old.To])}
		if len(v.instead) > 0 && !bytes.HasSuffix(v.instead, []byte("\n")) && h.New.To < len(s.now) {
			v.instead = append(v.instead, '\n')
		}
		for i := h.New.From; i < h.New.To && s.isProgram; i++ {
			for _, f := range s.now[i].faults() {
				place := run.Untested{Path: s.Path, Line: i + 1, Lines: 1, Fault: f.says}
				v.Faults = append(v.Faults, Variant{File: s.File, Place: place, source: s, lines: change.Span{From: i, To: i + 1}, instead: f.text})
			}
		}
		variants = append(variants, v)
	}
	return variants
}

// place leaves out the empty lines around a hunk's.
func (s *Source) place(lines change.Span) run.Untested {
	for lines.From < lines.To && s.now[lines.To-1].isEmpty() {
		lines.To--
	}
	for lines.From < lines.To && s.now[lines.From].isEmpty() {
		lines.From++
	}
	return run.Untested{Path: s.Path, Line: min(lines.From+1, max(len(s.now), 1)), Lines: lines.To - lines.From}
}

// RegistersTests reports whether a file may have to change for a new test to be built or found.
func RegistersTests(file string) bool {
	name := path.Base(file)
	return ecosystem.IsManifest(file) || slices.Contains([]string{"CMakeLists.txt", "meson.build", "Makefile", "Makefile.am", "GNUmakefile", "MANIFEST"}, name)
}

// InTurn returns the faults of some hunks: the first of each, then the second of each. So a budget that ends has reached them all.
func InTurn(hunks []Variant) (faults []Variant) {
	for turn := 0; len(hunks) > 0; turn++ {
		hunks = slices.DeleteFunc(slices.Clone(hunks), func(h Variant) bool { return turn >= len(h.Faults) })
		for _, h := range hunks {
			faults = append(faults, h.Faults[turn])
		}
	}
	return faults
}

// LikelyFaults is InTurn, beginning with the hunks that bring a name which the new tests use.
func LikelyFaults(hunks []Variant, novelty Novelty, testsText []byte) []Variant {
	used := map[string]bool{}
	for _, name := range word().FindAll(testsText, -1) {
		used[string(name)] = novelty[string(name)]
	}
	var named, others []Variant
	for _, h := range hunks {
		words := word().FindAll(joined(h.source.now[h.lines.From:h.lines.To]), -1)
		if slices.ContainsFunc(words, func(name []byte) bool { return used[string(name)] }) {
			named = append(named, h)
		} else {
			others = append(others, h)
		}
	}
	return InTurn(append(named, others...))
}
