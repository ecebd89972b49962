package shell

import (
	"errors"
	"strings"
	"testing"
)

func TestHowDeepAScriptMayNest(t *testing.T) {
	for depth, want := range map[int]error{100: nil, 20_000: errTooComplex} {
		if _, err := Parse(strings.Repeat("$( ", depth) + "a" + strings.Repeat(" )", depth)); !errors.Is(err, want) {
			t.Errorf("%d levels: %v", depth, err)
		}
	}
}
