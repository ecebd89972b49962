package console_test

import (
	"os"
	"strings"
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

	s.Host.Must("gc", "--older-than", "1ms")
	b.click("Suites")
	b.see("6 of 8")
	b.click("<b>Dates</b>")
	b.see("8 of 8 done", "4 of 4", "2 of 4")
	Contains(t, eval[string](b, `document.querySelector(".mark").ariaLabel`), "Passed; its run has been deleted")
}

func TestAnInterruptedSuiteAndOneWithErrorsSaySo(t *testing.T) {
	t.Parallel()
	s := serve(t)
	u := s.Remote(AdminToken)
	long := strings.Repeat("W", 60)
	Write(t, u.Dir, Files{"errors.yaml": `
runners: {` + long + `: {type: command, command: "touch done"}, ` + long + `2: {type: command, command: "sleep 1"}}
defaults: {taskPrompt: Mend it., maxIterations: 1, checks: [{command: test -e done}]}
cases: [{id: sound}, {id: unsound, setup: ["false"]}]`, "slow.yaml": `
run: {parallel: 1, outputDir: slow}
runners: {slow: {type: command, command: "sleep 100000"}}
defaults: {taskPrompt: Mend it., checks: [{command: test -e done}]}
cases: [{id: a}, {id: b}]`})
	u.Drydock("suite", "run", "errors.yaml")
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.click("Suites")
	b.see("1 of 2", "2 without a verdict")
	b.click("errors")
	b.see("4 of 4 done")
	b.inspect("suite-long-names")
	if outside := eval[int](b, `[...document.querySelectorAll(".scatter g text")].map((e) => e.getBBox()).filter((box) => box.x < 0 || box.x + box.width > 470).length`); outside > 0 {
		t.Errorf("%d names run off their plot", outside)
	}

	running := u.Start("", "suite", "run", "slow.yaml")
	b.click("Suites")
	b.click("slow")
	eval[bool](b, `user.until(() => document.querySelector(".mark")?.ariaLabel.includes("Executing"))`)
	_ = running.Process.Signal(os.Interrupt)
	b.see("This suite was interrupted")
	Contains(t, eval[string](b, `[...document.querySelectorAll(".mark")].at(-1).ariaLabel`), "Not started")
	b.click("Suites")
	b.see("Interrupted")
}
