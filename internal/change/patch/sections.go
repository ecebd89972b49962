package patch

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
)

// Side is a file before or after a Section. Its Path is empty if there is no such file. Git gives no ID
// for content that stays the same, and no Mode for a file that is only renamed.
type Side struct{ Path, Mode, ID string }

// Section is the part of a patch that is about one file. It applies by itself.
type Section struct {
	Old, New Side

	patch      io.ReaderAt
	start, end int64
}

// Text returns the section's bytes.
func (s Section) Text() io.Reader { return io.NewSectionReader(s.patch, s.start, s.end-s.start) }

// EachLine calls visit with each line of a patch and its offset. Of a very long line, visit gets only the start.
func EachLine(patch io.ReaderAt, size int64, visit func(offset int64, line []byte) error) error {
	lines := bufio.NewReaderSize(io.NewSectionReader(patch, 0, size), 64<<10)
	for offset, atStart := int64(0), true; ; {
		piece, err := lines.ReadSlice('\n')
		if atStart {
			if err := visit(offset, piece); err != nil {
				return err
			}
		}
		offset, atStart = offset+int64(len(piece)), err == nil
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// Sections divides a patch, and holds none of its content in memory.
func Sections(patch io.ReaderAt, size int64) (sections []Section, err error) {
	inHeader := false
	err = EachLine(patch, size, func(offset int64, piece []byte) error {
		switch last := len(sections) - 1; {
		case bytes.HasPrefix(piece, []byte("diff --git ")):
			if last >= 0 {
				sections[last].end = offset
			}
			side := Side{Path: samePath(line(piece)[len("diff --git "):])}
			sections, inHeader = append(sections, Section{Old: side, New: side, patch: patch, start: offset, end: size}), true
		case inHeader:
			inHeader = sections[last].readHeader(line(piece))
		}
		return nil
	})
	return sections, err
}

// readHeader takes a line, and reports whether more of the header may follow it.
func (s *Section) readHeader(text string) bool {
	if mode, ok := strings.CutPrefix(text, "new file mode "); ok {
		s.Old, s.New.Mode = Side{}, mode
	} else if mode, ok := strings.CutPrefix(text, "deleted file mode "); ok {
		s.Old.Mode, s.New = mode, Side{}
	} else if mode, ok := strings.CutPrefix(text, "old mode "); ok {
		s.Old.Mode = mode
	} else if mode, ok := strings.CutPrefix(text, "new mode "); ok {
		s.New.Mode = mode
	} else if path, ok := strings.CutPrefix(text, "rename from "); ok {
		s.Old.Path = unquote(path)
	} else if path, ok := strings.CutPrefix(text, "rename to "); ok {
		s.New.Path = unquote(path)
	} else if rest, ok := strings.CutPrefix(text, "index "); ok {
		ids, mode, _ := strings.Cut(rest, " ")
		before, after, _ := strings.Cut(ids, "..")
		s.Old.identify(before, mode)
		s.New.identify(after, mode)
		return false
	}
	return true
}

func (s *Side) identify(id, mode string) {
	if s.Path != "" {
		s.ID, s.Mode = id, cmp.Or(s.Mode, mode)
	}
}
