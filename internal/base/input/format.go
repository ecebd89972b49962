package input

import (
	"bytes"
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// FormatYAML writes v as people write YAML, with the fields that its JSON has, in their order.
func FormatYAML(v any) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	root := parseJSON(text)
	chooseQuotes(root)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return out.Bytes(), err
}

// chooseQuotes gives texts the style that the library gives a Go string. Unlike a node's, that quotes
// what YAML 1.1 would take for something else, such as yes or 1:30.
func chooseQuotes(n *yaml.Node) {
	for _, child := range n.Content {
		chooseQuotes(child)
	}
	if n.Tag != "!!str" {
		return
	}
	var styled yaml.Node
	if err := styled.Encode(n.Value); err != nil || styled.Value != n.Value { // It could not read its own block back.
		styled.Style = yaml.DoubleQuotedStyle
	}
	n.Style = styled.Style
}

// FormatJSON writes v as one line of JSON, in which <, > and & stay legible.
func FormatJSON(v any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return line.Bytes(), err
}
