package ciconfig

import (
	"encoding/json"
	"testing"
)

func TestYAMLIsReadAsCISystemsReadIt(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  `null`,
		"\uFEFFa: 1\na: 2":                  `{"a":"2"}`,
		"a: {1: 2024-01-02, true: x}":       `{"a":{"1":"2024-01-02","true":"x"}}`,
		"[08, 3.10, 0755, 1234e56]":         `["08","3.10","0755","1234e56"]`,
		"a: !reference [.job, script]":      `{"a":[".job","script"]}`,
		"a: {<<: {x: 1, y: 1}, <<: {y: 2}}": `{"a":{"x":"1","y":"2"}}`,
		"a: &a {x: 1}\nb: {x: 2, <<: [*a]}": `{"a":{"x":"1"},"b":{"x":"2"}}`,
	} {
		var value any
		err := decode([]byte(text), &value)
		if got, _ := json.Marshal(value); err != nil || string(got) != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
