// Package bounded decodes documents that someone else wrote, in a bounded amount of memory.
//
// A limit on bytes is not enough: "a," is two bytes of text and hundreds once it is decoded. So each
// function here counts what its format's parser would allocate, before it does or as it does, and
// refuses a document long before 100 MB. Real documents stay far below the limits.
package bounded

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
)

// MaxDepth is how deep the values of a YAML or TOML document may nest.
const MaxDepth = 64

const (
	// MaxPathBytes bounds the sum of the paths to all values. Errors and encoders spell each of them out.
	MaxPathBytes = 16 << 20
	maxXMLMarks  = 200_000
)

// ErrTooComplex is returned, wrapped, for a document that would take too much memory.
var ErrTooComplex = errors.New("it has too many values, or nests too deeply")

// LimitMarks refuses text with more than limit of the characters that can start a value.
func LimitMarks(data []byte, marks string, limit int) error {
	count := 0
	for i := range len(marks) {
		count += bytes.Count(data, []byte{marks[i]})
	}
	if count > limit {
		return fmt.Errorf("%w: more than %d of the characters %q", ErrTooComplex, limit, marks)
	}
	return nil
}

// XML is xml.Unmarshal.
func XML(data []byte, v any) error {
	if err := LimitMarks(data, "<=", maxXMLMarks); err != nil {
		return err
	}
	return xml.Unmarshal(data, v)
}

// ReadFile returns nil for what is not a regular file of at most limit bytes, or cannot be read.
func ReadFile(fsys fs.FS, name string, limit int64) []byte {
	if info, err := fs.Stat(fsys, name); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	content, _ := fs.ReadFile(fsys, name)
	return content
}
