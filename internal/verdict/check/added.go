package check

import (
	"bufio"
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"regexp"
	"slices"

	"github.com/drydock/drydock/internal/change"
)

// maxHeldLine is the longest line that is matched in memory. A longer one is read again for each pattern.
const maxHeldLine = 8 << 20

// match is a line that one of the patterns matches.
type match struct {
	number  int
	pattern int    // The first that does.
	hash    uint64 // Stands for its text. Nobody can know the seed.
}

// addedLines visits the matching lines that the change adds. A line that only moved, within its file or
// out of a deleted one, is not added. Every byte of a file is read, so being "binary" hides nothing.
func addedLines(files []change.File, read Content, patterns []*regexp.Regexp, visit func(file string, m match)) error {
	s := lineSearch{patterns: patterns, seed: maphash.MakeSeed(), lines: bufio.NewReaderSize(nil, maxHeldLine)}
	each := func(e change.Entry, do func(match)) error {
		return read(e, func(content *io.SectionReader) error { return s.search(content, do) })
	}
	deleted := map[uint64]int{}
	for _, f := range files {
		if f.New.Exists() {
			continue
		}
		if err := each(f.Old, func(m match) { deleted[m.hash]++ }); err != nil {
			return err
		}
	}
	for _, f := range files {
		if !f.New.Exists() {
			continue
		}
		old := deleted
		if f.Old.Exists() {
			old = map[uint64]int{}
		}
		if err := each(f.Old, func(m match) { old[m.hash]++ }); err != nil {
			return err
		}
		err := each(f.New, func(m match) {
			if old[m.hash] > 0 {
				old[m.hash]--
			} else {
				visit(f.Path, m)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type lineSearch struct {
	patterns []*regexp.Regexp
	seed     maphash.Seed
	lines    *bufio.Reader
}

// search visits the matching lines of one file.
func (s lineSearch) search(content *io.SectionReader, visit func(match)) error {
	s.lines.Reset(content)
	for number, offset := 1, int64(0); offset < content.Size(); number++ {
		held, length, textLength, err := s.nextLine()
		if err != nil {
			return err
		}
		m := match{number: number}
		if held != nil {
			m.pattern, m.hash = s.matchHeld(held[:textLength])
		} else {
			m.pattern, m.hash, err = s.matchLong(io.NewSectionReader(content, offset, textLength))
		}
		if err != nil {
			return err
		}
		if m.pattern >= 0 {
			visit(m)
		}
		offset += length
	}
	return nil
}

// nextLine passes over a line, and returns it if it could be held. textLength leaves out the line's ending.
func (s lineSearch) nextLine() (held []byte, length, textLength int64, err error) {
	for {
		piece, err := s.lines.ReadSlice('\n')
		if text := bytes.TrimRight(piece, "\r\n"); len(text) > 0 {
			textLength = length + int64(len(text))
		}
		length += int64(len(piece))
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (!errors.Is(err, io.EOF) || length == 0):
			return nil, 0, 0, err
		case length == int64(len(piece)):
			return piece, length, textLength, nil
		default:
			return nil, length, textLength, nil
		}
	}
}

// matchHeld and matchLong return the first pattern that matches a line, or -1, and the line's hash.
func (s lineSearch) matchHeld(line []byte) (pattern int, hash uint64) {
	return slices.IndexFunc(s.patterns, func(p *regexp.Regexp) bool { return p.Match(line) }), maphash.Bytes(s.seed, line)
}

func (s lineSearch) matchLong(line *io.SectionReader) (pattern int, hash uint64, err error) {
	pattern = slices.IndexFunc(s.patterns, func(p *regexp.Regexp) bool {
		return p.MatchReader(bufio.NewReader(io.NewSectionReader(line, 0, line.Size())))
	})
	var sum maphash.Hash
	sum.SetSeed(s.seed)
	_, err = io.Copy(&sum, line) // This also meets a read error, which MatchReader takes for the end.
	return pattern, sum.Sum64(), err
}
