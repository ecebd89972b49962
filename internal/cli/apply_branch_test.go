package cli

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/run"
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

func TestACommitMessageHasTheRemarks(t *testing.T) {
	chain := []run.Run{{Said: []run.Remark{{Text: "Use tabs."}}}, {Feedback: "Add a test."}}
	if got := commitMessage("Fix it.", chain, "", ""); !strings.HasPrefix(got, "Fix it.\n\nThen: Use tabs.\n\nThen: Add a test.\n\n") {
		t.Error(got)
	}
}
