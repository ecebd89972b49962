package input

import (
	"strings"
	"testing"
)

func TestDecodeBody(t *testing.T) {
	for body, wantErr := range map[string]bool{"": false, `{"name": "a"}`: false, `{"other": 1}`: true} {
		var v struct {
			Name string `json:"name"`
		}
		if err := DecodeBody(strings.NewReader(body), &v); (err != nil) != wantErr {
			t.Errorf("%q: got %v", body, err)
		}
	}
}
