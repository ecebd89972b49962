package cli

import (
	"strings"
	"testing"
)

func TestALongRequestGetsAShortSubject(t *testing.T) {
	long := strings.Repeat("wörd ", 20) + "end"
	for request, want := range map[string][2]string{
		"Fix  it.\n\nAs before.\n": {"Fix it.", "As before."},
		"Fix it. " + long:          {"Fix it", "Fix it. " + long},
		long:                       {strings.Repeat("wörd ", 13) + "wörd…", long},
	} {
		if subject, rest := splitSubject(request); [2]string{subject, rest} != want {
			t.Errorf("%q: got %q, %q", request, subject, rest)
		}
	}
}
