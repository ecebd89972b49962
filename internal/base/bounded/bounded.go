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

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
)

// MaxDepth is how deep the values of a YAML or TOML document may nest.
const MaxDepth = 64

const (
	// maxPathBytes bounds the sum of the paths to all values. Errors and encoders spell each of them out.
	maxPathBytes = 16 << 20
	maxTOMLMarks = 50_000
	maxXMLMarks  = 200_000
	maxGoMarks   = 100_000
)

// ErrTooComplex is returned, wrapped, for a document that would take too much memory.
var ErrTooComplex = errors.New("it has too many values, or nests too deeply")

// limitMarks refuses text with more than limit of the characters that can start a value.
func limitMarks(data []byte, marks string, limit int) error {
	count := 0
	for i := range len(marks) {
		count += bytes.Count(data, []byte{marks[i]})
	}
	if count > limit {
		return fmt.Errorf("%w: more than %d of the characters %q", ErrTooComplex, limit, marks)
	}
	return nil
}

// TOML is toml.Unmarshal.
func TOML(data []byte, v any) error {
	if err := limitMarks(data, "[{=,.", maxTOMLMarks); err != nil {
		return err
	}
	var tree any
	if err := toml.Unmarshal(data, &tree); err != nil {
		return err
	}
	room := maxPathBytes
	if !pathsFit(tree, 0, 0, &room) {
		return ErrTooComplex
	}
	return toml.Unmarshal(data, v)
}

func pathsFit(v any, depth, path int, room *int) bool {
	*room -= path
	if depth > MaxDepth || *room < 0 {
		return false
	}
	switch v := v.(type) {
	case map[string]any:
		for key, item := range v {
			if !pathsFit(item, depth+1, path+len(key)+1, room) {
				return false
			}
		}
	case []any:
		for _, item := range v {
			if !pathsFit(item, depth+1, path, room) {
				return false
			}
		}
	}
	return true
}

// XML is xml.Unmarshal.
func XML(data []byte, v any) error {
	if err := limitMarks(data, "<=", maxXMLMarks); err != nil {
		return err
	}
	return xml.Unmarshal(data, v)
}

// goMarks are what ends or starts a token of go.mod.
const goMarks = " \t\r\n()[]{},\"`"

// GoMod is modfile.Parse.
func GoMod(name string, data []byte) (*modfile.File, error) {
	if err := limitMarks(data, goMarks, maxGoMarks); err != nil {
		return nil, err
	}
	return modfile.Parse(name, data, nil)
}

// GoWork is modfile.ParseWork.
func GoWork(name string, data []byte) (*modfile.WorkFile, error) {
	if err := limitMarks(data, goMarks, maxGoMarks); err != nil {
		return nil, err
	}
	return modfile.ParseWork(name, data, nil)
}
