// Package input reads the YAML and JSON files that people write: orders, templates and suites.
//
// Text is parsed into a tree that remembers lines, and the tree is walked beside the Go type. So an
// error names its field and line, an unknown field suggests the nearest name, and a text field gets
// what was typed: 3.10, 007 and true are not turned into numbers or booleans and back. Field names
// match in any letter case, with or without underscores and hyphens.
package input

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"reflect"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drydock/drydock/internal/base/bounded"
)

// Limits on one file. Aliases count each time they are used.
const (
	MaxBytes  = 4 << 20
	maxDepth  = bounded.MaxDepth
	maxValues = 150_000
	// maxMemory bounds what the values take once decoded, with the names of their fields.
	maxMemory = 24 << 20
)

// largeTurns makes large files take turns, so that many at once cost no more memory than two. Each needs
// only the processor, and well under a second of it.
var largeTurns = make(chan struct{}, 2)

const largeFile = 32 << 10

// File is a decoded file. It remembers where each field stood.
type File struct {
	name  string
	lines map[string]int
}

// ReadFile reads at most one byte more than MaxBytes, which is enough for Decode to refuse it.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxBytes+1))
}

// DecodeBody is Decode for the body of a request, which may be empty.
func DecodeBody(body io.Reader, v any) error {
	data, err := io.ReadAll(io.LimitReader(body, MaxBytes+1))
	if err == nil && len(data) > 0 {
		_, err = Decode("", data, v)
	}
	return err
}

// Decode fills v, a pointer to a struct with json tags. Its error is a Problems.
func Decode(name string, data []byte, v any) (File, error) {
	if len(data) > largeFile {
		largeTurns <- struct{}{}
		defer func() { <-largeTurns }()
	}
	file := File{name: name, lines: map[string]int{}}
	d := decoder{lines: file.lines}
	if text, ok := d.text(data); ok {
		if root := d.parse(text); root != nil {
			d.value(root, reflect.ValueOf(v).Elem(), "", 0)
		}
	}
	return file, file.Locate(d.problems)
}

// Locate adds the file's name and lines to problems found after decoding. It returns nil for none.
func (f File) Locate(problems Problems) error {
	for i := range problems {
		p := &problems[i]
		p.File = f.name
		for field := p.Field; p.Line == 0 && field != ""; field = parent(field) {
			p.Line = f.lines[field]
		}
	}
	return problems.Err()
}

func (d *decoder) text(data []byte) ([]byte, bool) {
	if len(data) > MaxBytes {
		d.fail(0, "", "the file is larger than %d MiB; move bulk content out of it", MaxBytes>>20)
		return nil, false
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		d.fail(0, "", "%v; save the file as UTF-8", err)
		return nil, false
	}
	line := 0
	for row := range bytes.Lines(text) {
		line++
		if !utf8.Valid(row) || bytes.IndexByte(row, 0) >= 0 {
			d.fail(line, "", "this line is not UTF-8 text; save the file as UTF-8")
			return nil, false
		}
	}
	return text, true
}

// Index names an element of a list field, as problems do.
func Index(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }
