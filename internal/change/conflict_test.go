package change_test

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/change"
)

func TestMarkersOfAnyLengthAreUnresolved(t *testing.T) {
	for line, want := range map[string]int{
		"<<<<<<< the new base":       1,
		"<<<<<<<<<<<< the new base":  1,
		">>>>>>>>>>>> the change:a":  1,
		"> the change":               0,
		"as in <<<<<<< the new base": 0,
	} {
		patch := "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -0,0 +1 @@\n+" + line + "\n"
		if got, err := change.Unresolved(strings.NewReader(patch), int64(len(patch))); err != nil || len(got) != want {
			t.Errorf("%s: got %v, %v", line, got, err)
		}
	}
}
