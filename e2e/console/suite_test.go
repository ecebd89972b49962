package console_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

func TestASuiteIsWatchedLive(t *testing.T) {
	t.Parallel()
	need.Program(t, "curl")
	address, open := gate(t)
	s := serve(t, address)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.click("Suites")
	b.see("No suites yet")

	u := s.Remote(AdminToken)
	Write(t, u.Dir, Files{"suite.yaml": `
name: <b>Dates</b>
run: {repeat: 2, parallel: 1}
runners:
  careful: {type: command, command: "test $DRYDOCK_CASE_ID = leap-years || curl -sS --noproxy '' http://` + address + `/; touch done"}
  hasty: {type: command, command: "test $DRYDOCK_CASE_ID = time-zones || touch done"}
defaults: {taskPrompt: Mend it., checks: [{command: test -e done}], network: {allow: ["` + address + `"]}}
cases: [{id: leap-years}, {id: time-zones}]`})
	running := u.Start("", "suite", "run", "suite.yaml")
	b.see("<b>Dates</b>", "2 cases × 2 runners × 2 repeats", "Working")
	b.inspect("suites")
	b.click("<b>Dates</b>")
	b.see("2 of 8 done", "No cost is known")
	open()
	running.Wait()
	b.see("8 of 8 done", "4 of 4", "2 of 4", "9% to 91%")
	b.inspect("suite")
	b.click("time-zones by hasty, repeat 2: Failed")
	b.see("Mend it.", "check-1")
}
