package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/run"
)

func TestUntestedMarker(t *testing.T) {
	m := newUntestedMarker(&run.Proof{Untested: []run.Untested{{Path: "é b.go", Line: 11, Lines: 2}, {Path: "é b.go", Line: 15}, {Path: "other.go", Line: 13, Lines: 1}}})
	m.seeHeader(`+++ "b/\303\251 b.go"`)
	m.seeHeader("@@ -8,3 +10,6 @@ func a + b")
	var marked []string
	for line := range strings.SplitSeq(" ten\n-old\n+eleven\n+twelve\n+thirteen\n fourteen\n-gone\n fifteen", "\n") {
		if m.seeLine(line) {
			marked = append(marked, line)
		}
	}
	if !slices.Equal(marked, []string{"+eleven", "+twelve", "-gone"}) {
		t.Errorf("marked %q", marked)
	}
}
