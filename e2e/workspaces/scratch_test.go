package workspaces_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
)

func TestHistoryLeavesOutAVirtualEnvironment(t *testing.T) {
	t.Parallel()
	s := newSpace(t, Files{"a": ""})
	s.sh(`mkdir -p tools/bin; touch tools/pyvenv.cfg tools/bin/python kept`)
	s.sh(`touch tools/bin/later also`)
	equal(t, s.sh(`echo $(git -C .state ls-tree -r --name-only HEAD)`), "a also kept")
}
