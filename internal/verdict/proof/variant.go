package proof

import (
	"bytes"
	"slices"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/pkg/run"
)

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
