package console_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestProofAndAttemptsAreShown(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"lib.sh": "answer() { echo 41; }\n", "tests/old.sh": ". ./lib.sh\n"})
	s := serve(t, forge)
	const script = `sed -i s/41/42/ lib.sh; test $DRYDOCK_ATTEMPT = 1 && exit
printf '\nspare() { echo 7; }\n' >>lib.sh; echo 'echo "<b>"' >cli.sh; echo '. ./lib.sh; test $(answer) = 42' >tests/new.sh`
	checks := []Order{{"name": "unit", "command": "for t in tests/*; do sh $t || exit; done"}}
	r := s.Submit(AdminToken, Script("", script, Order{"workspaceSource": source, "attempts": 2, "proof": "thorough", "checks": checks}))
	s.Ended(AdminToken, r.ID, run.Passed)

	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.see("Proven rate", "1 passed with proof")
	b.open("/runs/" + r.ID)
	b.see("Passed, proven by unit", "No check opened or ran cli.sh", "lib.sh:3", "unproven: no test fails without this change", "Attempt 1: agent", "Attempt 2: checks")
	Contains(t, b.text(".diff-line:has(.tag)"), "untested")
	b.inspect("run-proof")
	b.click("View attempt 1")
	b.see("1 file changed", "--attempt 1")
	b.inspect("run-attempt")
}
