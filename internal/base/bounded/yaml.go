package bounded

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// maxYAMLTokens is some 50,000 fields. A token makes at most two nodes.
const maxYAMLTokens = 220_000

// YAMLDecoder reads documents as trees, in which an alias is not yet expanded.
type YAMLDecoder struct {
	text    io.Reader
	decoder *yaml.Decoder
	refused error
}

// NewYAMLDecoder returns a decoder of data.
func NewYAMLDecoder(data []byte) *YAMLDecoder {
	d := &YAMLDecoder{text: bytes.NewReader(data)}
	d.decoder = yaml.NewDecoder(readerFunc(d.feed))
	return d
}

// Decode reads the next document, or returns io.EOF.
func (d *YAMLDecoder) Decode(document *yaml.Node) error {
	err := d.decoder.Decode(document)
	if d.refused != nil {
		return d.refused
	}
	return err
}

// feed gives the parser its next few hundred bytes, unless it has found too much in the last ones.
//
// The library has no limit and no hook, and only its own scanner knows whether a comma is syntax or part
// of a prompt. So its private counters are read. A test fails if a new release renames them.
func (d *YAMLDecoder) feed(p []byte) (int, error) {
	scanner := reflect.ValueOf(d.decoder).Elem().FieldByName("parser").Elem().FieldByName("parser")
	queued := scanner.FieldByName("tokens").Len() - int(scanner.FieldByName("tokens_head").Int())
	// A comment, and a token in the queue, take more than a node does, and their slices grow.
	if int(scanner.FieldByName("tokens_parsed").Int())+2*queued+4*scanner.FieldByName("comments").Len() > maxYAMLTokens {
		d.refused = ErrTooComplex
		return 0, d.refused
	}
	return d.text.Read(p)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// YAML is yaml.Unmarshal, for a file of settings.
func YAML(data []byte, v any) error {
	if err := CheckYAML(data); err != nil {
		return err
	}
	return yaml.Unmarshal(data, v)
}

// What a file of settings may expand to, each alias counting as what it stands for.
const maxSettings, maxSettingBytes = 50_000, 8 << 20

// CheckYAML refuses a file of settings that is not YAML, or that would take too much memory in any decoder.
func CheckYAML(data []byte) error {
	room := expansion{values: maxSettings, bytes: maxSettingBytes}
	documents := NewYAMLDecoder(data)
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !room.take(&document, 0, 0) {
			return fmt.Errorf("%w: the most is %d values, %d deep, aliases included", ErrTooComplex, maxSettings, MaxDepth)
		}
	}
}

type expansion struct{ values, bytes int }

// take charges a value with its text and the path to it.
func (e *expansion) take(n *yaml.Node, depth, path int) bool {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	e.values--
	e.bytes -= len(n.Value) + path
	if depth > MaxDepth || e.values < 0 || e.bytes < 0 {
		return false
	}
	for i, child := range n.Content {
		key := 0
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			key = len(n.Content[i-1].Value)
		}
		if !e.take(child, depth+1, path+key+1) {
			return false
		}
	}
	return true
}
