package input

import (
	"encoding/json"
	"strconv"
	"testing"
)

func TestFormatYAML(t *testing.T) {
	got, err := FormatYAML(json.RawMessage(`{"z": [1, "1", true, null], "a": {"text": "one\ntwo", "none": {}, "odd": "\u007f"}}`))
	const want = "z:\n- 1\n- \"1\"\n- true\n- null\na:\n  text: |-\n    one\n    two\n  none: {}\n  odd: \"\\x7F\"\n"
	if err != nil || string(got) != want {
		t.Errorf("got\n%s%v", got, err)
	}
}

func TestFormatYAMLKeepsTextAsText(t *testing.T) {
	for _, text := range []string{"yes", "on", "y", "1:30", "\tone\ntwo"} {
		if got, err := FormatYAML([]string{text}); err != nil || string(got) != "- "+strconv.Quote(text)+"\n" {
			t.Errorf("%q: got %s%v", text, got, err)
		}
	}
}

func TestFormatJSONLeavesHTMLLegible(t *testing.T) {
	got, err := FormatJSON([]string{"a < b && c"})
	if err != nil || string(got) != "[\"a < b && c\"]\n" {
		t.Errorf("got %s, %v", got, err)
	}
}
