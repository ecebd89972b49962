package verdicts_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestNoReportIsPassedOver(t *testing.T) {
	const script = `mkdir -p r; echo '<testsuite><testcase name="ok"/></testsuite>' >r/a.xml; test ! -f more || sh more`
	u, repo := NewUser(t), Repo(t, Files{"t.sh": script, "r/fixture.xml": "<<"})
	reporting := func(more string) Result {
		return u.Run(Script(repo, "cat >more <<'END'\n"+more+"\nEND", Order{"checks": []Order{{"name": "unit", "command": "sh t.sh", "junit": "r/*"}}}))
	}
	const huge = `{ echo '<testsuite><system-out>'; yes log | head -c 130M; echo '</system-out><testcase name="late"><failure/></testcase></testsuite>'; } >r/b.xml`
	Contains(t, reporting(huge).Want(run.Failed, run.ReasonChecks).Message, "tests failed: late")
	Contains(t, reporting(": >r/b.xml").Want(run.Failed, run.ReasonChecks).Message, "unit", `"r/b.xml" cannot be read`)
	others := reporting("echo text >r/b.txt; echo '<coverage/>' >r/c.xml").Want(run.Passed, "")
	Contains(t, others.Files()["verify.log"], "not JUnit reports: r/b.txt, r/c.xml, r/fixture.xml")
}
