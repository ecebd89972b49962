// Package patch reads a git patch a page of files at a time, for showing it.
//
// A page's cursor is the offset of its first file, so reading one costs what that page holds, however
// long the patch is. Every line of a file's hunks starts with a mark, so no content can pass for the
// "diff --git" line that starts the next file.
package patch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
)

// How much text a file shows, and after how much a page ends early.
const (
	maxFileBytes = 256 << 10
	maxPageBytes = 512 << 10
)

// File is what a patch does to one file.
type File struct {
	Path      string `json:"path"`
	From      string `json:"from,omitempty" doc:"Its earlier path, if it was renamed."`
	Status    string `json:"status" enum:"added,deleted,renamed,modified"`
	Mode      string `json:"mode,omitempty" doc:"Its new mode, unless that is unchanged or a new plain file's."`
	Binary    bool   `json:"binary,omitempty"`
	Test      bool   `json:"test,omitempty" doc:"Its path is a test's."`
	Added     int    `json:"added"`
	Deleted   int    `json:"deleted"`
	Hunks     string `json:"hunks" doc:"The patch's lines from the first @@."`
	Truncated bool   `json:"truncated,omitempty" doc:"The hunks were cut at 256 KiB."`
}

// Page is some of a patch's files.
type Page struct {
	Files []File `json:"files"`
	Next  int64  `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
}

// Mentions reports whether the file's path, or its earlier one, contains a text, in any letter case.
func (f File) Mentions(text string) bool {
	return strings.Contains(strings.ToLower(f.Path+"\x00"+f.From), strings.ToLower(text))
}

// Read returns up to limit files that mention a text. r stands at offset in the patch.
func Read(r io.Reader, offset int64, limit int, containing string) (Page, error) {
	return ReadWhere(r, offset, limit, func(f File) bool { return f.Mentions(containing) })
}

// ReadWhere is Read for the files that are wanted.
func ReadWhere(r io.Reader, offset int64, limit int, wanted func(File) bool) (Page, error) {
	page, size := Page{Files: []File{}}, 0
	var file *section
	finish := func() {
		if file != nil && wanted(file.File) {
			file.Hunks = string(file.hunks)
			page.Files, size = append(page.Files, file.File), size+len(file.hunks)
		}
	}
	lines := bufio.NewReaderSize(r, 64<<10)
	atStart := true
	for {
		piece, err := lines.ReadSlice('\n')
		switch {
		case atStart && bytes.HasPrefix(piece, []byte("diff --git ")):
			finish()
			if len(page.Files) == limit || size >= maxPageBytes {
				page.Next = offset
				return page, nil
			}
			file = &section{File: File{Path: samePath(line(piece)[len("diff --git "):]), Status: "modified"}}
		case file != nil && len(piece) > 0:
			file.add(piece, atStart)
		}
		offset += int64(len(piece))
		atStart = err == nil
		if errors.Is(err, io.EOF) {
			finish()
			return page, nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return page, err
		}
	}
}

// section is a file that is being read.
type section struct {
	File
	hunks []byte
}

// add takes a line, or a piece of a long one.
func (s *section) add(piece []byte, atStart bool) {
	if len(s.hunks) == 0 && !bytes.HasPrefix(piece, []byte("@@ ")) {
		if atStart && !s.Binary {
			s.header(line(piece))
		}
		return
	}
	if atStart && piece[0] == '+' {
		s.Added++
	} else if atStart && piece[0] == '-' {
		s.Deleted++
	}
	s.Truncated = s.Truncated || len(s.hunks)+len(piece) > maxFileBytes
	if !s.Truncated {
		s.hunks = append(s.hunks, piece...)
	}
}

func (s *section) header(text string) {
	if mode, ok := strings.CutPrefix(text, "new file mode "); ok {
		s.Status = "added"
		if mode != "100644" {
			s.Mode = mode
		}
	} else if mode, ok := strings.CutPrefix(text, "new mode "); ok {
		s.Mode = mode
	} else if path, ok := strings.CutPrefix(text, "rename from "); ok {
		s.Status, s.From = "renamed", unquote(path)
	} else if path, ok := strings.CutPrefix(text, "rename to "); ok {
		s.Path = unquote(path)
	} else if strings.HasPrefix(text, "deleted file mode ") {
		s.Status = "deleted"
	}
	s.Binary = text == "GIT binary patch" || strings.HasPrefix(text, "Binary files ")
}

func line(piece []byte) string { return strings.TrimSuffix(string(piece), "\n") }

// samePath reads "a/PATH b/PATH". A path can hold " b/", but the two halves are equally long. A
// rename's are not, and its later lines put the path right.
func samePath(both string) string { return strings.TrimPrefix(unquote(both[:len(both)/2]), "a/") }

// unquote undoes git's quoting, whose escapes Go has too.
func unquote(path string) string {
	if plain, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return plain
	}
	return path
}
