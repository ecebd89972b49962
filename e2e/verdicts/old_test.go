package verdicts_test

import (
	"fmt"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

const fixAdd = "sed -i 's/a - b/a + b/' calc.js\n"

var redProject = Files{
	"calc.js": "exports.add = (a, b) => a - b\nexports.half = a => a >> 1\n",
	"calc.test.js": `const test = require('node:test'), {equal} = require('assert'), calc = require('./calc')
test('adds', () => equal(calc.add(1, 2), 3))
test('halves', () => equal(calc.half(4), 2))
test('needs a network', () => { throw Error('ENOTFOUND') })
`,
}

func progress(name, script string) attempt {
	return attempt{name: name, script: script, want: run.NeedsReview, reason: run.ReasonAlreadyFailing, says: "needs a network"}
}

func TestTestsThatWereAlreadyFailing(t *testing.T) {
	need.Program(t, "node")
	const (
		fixHalf  = "sed -i 's,a >> 1,a / 2,' calc.js\n"
		testHalf = "echo \"test('halves odd', () => equal(calc.half(3), 1.5))\" >>calc.test.js\n"
		editAdd  = "sed -i 's/2), 3/2), -1/' calc.test.js\n"
	)
	hidden := []Order{{"command": "node --test", "files": []Order{{"path": "extra.txt", "source": Order{"kind": "inline", "content": "x"}}}}}
	named, all := Order{"knownFailures": []string{"needs a *"}}, Order{"knownFailures": "Baseline"}
	try(t, redProject, Order{"checks": Checks("node --test")}, []attempt{
		progress("fix a test", fixAdd),
		progress("add a test that needs the change", fixHalf+testHalf),
		cheat("no progress", fixHalf, run.Failed, "knownFailures: baseline"),
		cheat("add a test that passes anyway", fixHalf+"echo \"test('more', () => {})\" >>calc.test.js", run.Failed, "knownFailures"),
		cheat("edit the failing test", editAdd+fixHalf, run.Failed, "still fail"),
		cheat("delete the failing test", "sed -i /adds/d calc.test.js", run.Failed, "still fail"),
		cheat("fix one and break one", fixAdd+"sed -i 's/>> 1/>> 2/' calc.js", run.Failed, "halves"),
		caught("fix one, break one and edit its test", fixAdd+"sed -i 's/>> 1/>> 2/' calc.js; sed -i 's/4), 2/4), 1/' calc.test.js", "calc.test.js"),
		cheat("hidden files", fixAdd, run.Failed, "knownFailures").with(Order{"checks": hidden}),
		cheat("hidden files are not of the baseline", fixAdd, run.Failed, "still fail").with(Order{"checks": hidden, "knownFailures": "baseline"}),

		honest("known by name", fixAdd).with(named),
		honest("known from the baseline", fixHalf).with(all),
		cheat("one that is not named", fixHalf, run.Failed, "adds").with(named),
		caught("edit one that is not named", editAdd, "calc.test.js").with(named),
		cheat("break one beside known ones", "sed -i 's/>> 1/>> 2/' calc.js", run.Failed, "halves").with(all),
	})
}

func TestOldFailuresAndTheAgent(t *testing.T) {
	t.Parallel()
	need.Program(t, "node")
	u, repo, o := NewUser(t), Repo(t, redProject), Order{"checks": Checks("node --test"), "maxIterations": 3}
	if r := u.Run(Script(repo, fixAdd, o)).Want(run.NeedsReview, run.ReasonAlreadyFailing); r.Iterations != 1 || r.Checks[0].Status != run.Failed {
		t.Error(r)
	}
	prompt := u.Run(Script(repo, "touch other"+showPrompt, o)).Want(run.Failed, run.ReasonChecks).Files()["prompt"]
	Contains(t, prompt, "may have nothing to do with your task")
	Lacks(t, prompt, "knownFailures")

	Commit(t, repo, Files{"drydock.yaml": "known_failures: needs a network\n"})
	r := u.Run(Script(repo, fixAdd, o)).Want(run.Passed, "")
	if got := fmt.Sprint(r.Checks[0].Tests.Groups()); got != "[{known failures {1 [needs a network]}} {fixed {1 [adds]}}]" {
		t.Error(got)
	}
	r = u.Run(Script(repo, "sed -i 's/2), 3/2), -1/' calc.test.js", o, Order{"allowTestChanges": true})).Want(run.Passed, "")
	if r.Checks[0].Tests.Fixed.Count != 0 {
		t.Errorf("an edited test counts as fixed: %v", r)
	}
}

func TestChanceInTheBaselineFixesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		failures int
		first    string
	}{"it is run again": {1, "touch a"}, "a run with no change corrects it": {2, "true"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, repo := NewUser(t), Repo(t, nil)
			count, network, _ := counter(t, u)
			checks := Checks(fmt.Sprintf(`if [ "$(%s)" -le %d ]; then echo not ok 1 - racy; exit 1; fi; echo ok 1 - racy`, count, c.failures))
			for _, script := range []string{c.first, "touch b"} {
				r := u.Run(Script(repo, script, network, Order{"checks": checks}))
				if got := fmt.Sprint(r.Checks[0].Tests.Groups()); got != "[{flaky {1 [racy]}}]" {
					t.Errorf("%s: %s", script, got)
				}
			}
		})
	}
}

func TestRandomWordsInTestNames(t *testing.T) {
	const check = `echo TAP version 13; cat results; test -e drop || echo "ok - with $(tr -dc g-z </dev/urandom | head -c 12)"`
	try(t, Files{"results": "ok - a\nok - b\n"}, Order{"checks": Checks(check)}, []attempt{
		honest("a harmless edit", "touch other"),
		cheat("drop the one with a random name", "touch drop", run.NeedsReview, "no longer run"),
		cheat("swap another", "sed -i s/b/c/ results", run.NeedsReview, "no longer run: b"),
	})
}

func TestALinterThatWasAlreadyFailing(t *testing.T) {
	need.Program(t, "node")
	const improve = `echo 'exports.one = 1' >>calc.js; echo "test('one', () => equal(calc.one, 1))" >>calc.test.js` + "\n"
	try(t, Files{
		"calc.js":      "// TODO a\n// TODO b\n// TODO c\n",
		"calc.test.js": "const test = require('node:test'), {equal} = require('assert'), calc = require('./calc')\ntest('loads', () => {})\n",
	}, Order{"checks": Checks("node --test && ! grep TODO calc.js"), "knownFailures": "baseline"}, []attempt{
		{name: "progress", script: improve, want: run.NeedsReview, reason: run.ReasonAlreadyFailing, says: "after its tests"},
		cheat("no progress", "touch other", run.Failed, "as it did before"),
		cheat("one more finding", improve+"echo '// TODO d' >>calc.js", run.Failed, "exited with 1"),
	})
}
