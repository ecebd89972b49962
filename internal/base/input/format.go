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
	if err := encoder.Encode(parseJSON(text)); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return out.Bytes(), err
}

// FormatJSON writes v as one line of JSON, in which <, > and & stay legible.
func FormatJSON(v any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return line.Bytes(), err
}
