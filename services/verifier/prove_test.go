package verifier

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/internal/verdict/proof"
	"github.com/drydock/drydock/pkg/run"
)

// green passes its tests, and takes 1900 for a leap year.
var green = []string{
	"lib.sh", "leap() {\n  test $(($1 % 4)) -eq 0\n}\n", "README.md", "Leap years.\n", "tests/usual.sh", ". ./lib.sh; leap 2024\n",
	"drydock.yaml", `checks: [{name: tap, command: 'echo TAP version 13; for t in tests/*; do if sh $t; then echo ok - $t; else echo not ok - $t; bad=1; fi; done; echo 1..$(ls tests | wc -l); exit $bad'}]`,
}

const (
	fix      = `sed -i 's/-eq 0/-eq 0 -a $(($1 % 100)) -ne 0/' lib.sh; `
	addTest  = `echo '. ./lib.sh; ! leap 1900' >tests/centuries.sh; `
	addsDays = `printf '\ndays() {\n  echo $((365 + $1))\n}\n' >>lib.sh; `
)

// proofOf has a script work on green, and returns the verdict.
func proofOf(t *testing.T, b *jobtest.Bench, fields, script string) *run.Verdict {
	t.Helper()
	task := b.Prepared(b.Task(run.Baseline, b.Source(green...), fields))
	measured, err := b.Do(task, measure)
	statetest.Must(t, err)
	worked, err := b.Work(task, script)
	statetest.Must(t, err)
	task.Stage, task.Iteration, task.Baseline, task.Work.Change = run.Verify, 1, measured.Baseline, *worked.Change
	result, err := b.Do(task, verify)
	statetest.Must(t, err)
	return result.Verdict
}

func TestQuickProof(t *testing.T) {
	b := jobtest.New(t)
	for name, c := range map[string]struct{ fields, script, want, unread string }{
		"a fix with its test":        {"", fix + addTest, "proven by tests/centuries.sh", ""},
		"a case in an old test":      {"", fix + "echo '! leap 1900' >>tests/usual.sh", "proven by tests/usual.sh", ""},
		"a fix with no test":         {"", fix, "unproven: " + proof.NoTestFails, ""},
		"a test that asserts little": {"", fix + "echo '. ./lib.sh; leap 1900 || true' >tests/centuries.sh", "unproven: " + proof.NoTestFails, ""},
		"a test that pins the bug":   {"", "echo '. ./lib.sh; leap 1900' >tests/centuries.sh", "unproven: " + proof.OnlyTests, ""},
		"a file that nothing reads":  {"", fix + addTest + "echo '((' >cli.sh", "proven by tests/centuries.sh", "cli.sh"},
		"docs and comments":          {"", "echo More. >>README.md; echo '# Why.' >>lib.sh", "unproven: " + proof.OnlyDocs, "README.md"},
		"a new function, tested": {
			"", addsDays + `echo '. ./lib.sh; test "$(days 1)" = 366' >tests/days.sh`, "proven by tests/days.sh (" + proof.NoticesFault + ")", "",
		},
		"a new function, only called": {"", addsDays + "echo '. ./lib.sh; days 1' >tests/days.sh", "unproven: " + proof.OnlyUnbuilt, ""},
		"a check that failed before":  {"checks: [{name: mended, command: 'grep -q 100 lib.sh'}]", fix, "proven by mended", ""},
		"a check's own empty script":  {"checks: [{command: sh check.sh}]", fix + "echo true >check.sh", "unproven: " + proof.NoTestFails, "lib.sh"},
		"off":                         {"proof: off", fix + addTest, "proof skipped: proof is off", ""},
		"no time": {
			"proofTime: 1s", fix + "echo '. ./lib.sh; ! leap 1900 || sleep 1000' >tests/centuries.sh", "proof skipped: " + errProofTime.Error(), "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := proofOf(t, b, c.fields, c.script)
			if verdict.Status != run.Passed || verdict.Proof.Headline() != c.want || strings.Join(verdict.Proof.Unread, " ") != c.unread {
				t.Errorf("%s, %s: %+v", verdict.Status, verdict.Proof.Headline(), verdict.Proof)
			}
		})
	}
}

func TestWhatDoesNotBuildProvesLittle(t *testing.T) {
	const (
		tap = `{name: tap, command: 'echo TAP version 13; for t in tests/*; do if sh $t; then echo ok - $t; else echo not ok - $t; bad=1; fi; done; exit $bad'}`
		// An old test notices a fault in leap, and the new one only calls days.
		vacuous = `sed -i 's/-eq 0/-eq 0 -a 1 -eq 1/' lib.sh; ` + addsDays + "echo '. ./lib.sh; days 1' >tests/days.sh"
		// No fault can be made of this.
		addsNothing = `printf '\nnothing() {\n  :\n}\n' >>lib.sh; echo '. ./lib.sh; nothing' >tests/nothing.sh`
	)
	b := jobtest.New(t)
	for name, c := range map[string]struct{ fields, script, want string }{
		"an old test, beside another check": {"checks: [" + tap + ", {command: sh -n lib.sh}]", vacuous, "unproven: " + proof.OnlyUnbuilt},
		"an old check":                      {"checks: [" + tap + ", {name: smoke, command: '. ./lib.sh; leap 2024'}]", vacuous, "unproven: " + proof.OnlyUnbuilt},
		"no fault to make":                  {"", addsNothing, "proven by tests/nothing.sh (" + proof.NoFaultTried + ")"},
		"setup":                             {"setup: ['cat lib.sh tests/* >all; for t in tests/*; do sh $t || exit; done']", addsNothing, "unproven: " + proof.OnlySetup},
	} {
		t.Run(name, func(t *testing.T) {
			if verdict := proofOf(t, b, c.fields, c.script); verdict.Proof.Headline() != c.want {
				t.Errorf("%+v, %s", verdict.Outcome, verdict.Proof.Headline())
			}
		})
	}
}

func TestANewFixtureThatMendsATestProvesNothing(t *testing.T) {
	const fields = `{allowTestChanges: true, checks: [{command: 'echo TAP version 13; echo 1..1; ` +
		`if sh tests/usual.sh && cat lib.sh tests/* | grep -q 100; then echo ok - years; else echo not ok - years; exit 1; fi'}]}`
	b := jobtest.New(t)
	for script, want := range map[string]string{
		addsDays + "echo 100 >tests/years.txt": "unproven: " + proof.NoTestFails,
		fix + addTest:                          "proven by years",
	} {
		if verdict := proofOf(t, b, fields, script); verdict.Proof.Headline() != want {
			t.Errorf("%s: %+v, %s", script, verdict.Outcome, verdict.Proof.Headline())
		}
	}
}

func TestAFailureHasNoProof(t *testing.T) {
	if verdict := proofOf(t, jobtest.New(t), "", addTest); verdict.Status != run.Failed || verdict.Proof != nil {
		t.Errorf("%+v", verdict)
	}
}

func TestThoroughProof(t *testing.T) {
	const extra = `printf '\n# Nothing tests this.\nunused() {\n  echo 7\n}\n' >>lib.sh; `
	const halfTested = `printf '\nsign() {\n  test $1 -lt 0 && echo minus && return\n  exit_code=3\n}\n' >>lib.sh; echo '. ./lib.sh; test "$(sign -5)" = minus' >tests/sign.sh; `
	p := proofOf(t, jobtest.New(t), "proof: thorough", fix+addTest+extra+halfTested+"echo More. >>README.md").Proof
	if got := fmt.Sprint(p.Untested); !p.IsProven() || !strings.HasPrefix(got, "[lib.sh:5 can be taken back ") || !strings.HasSuffix(got, "lib.sh:12 can have `4` for `3`]") {
		t.Errorf("%s; untested: %s", p.Headline(), got)
	}
	if v := p.Variants; v.Tried != v.Total || v.Total < 6 || v.Unbuilt != 1 {
		t.Errorf("%+v", v)
	}
}

func TestAVariantThatEndsAServiceCountsForNothing(t *testing.T) {
	const (
		fields = `{proof: thorough, services: [{name: api, command: '. ./lib.sh; test "${mode:-1}" = 1 && sleep 1000'}]}`
		script = `sed -i '1i mode=1\n' lib.sh; ` + fix + addTest
	)
	p := proofOf(t, jobtest.New(t), fields, script).Proof
	if v := p.Variants; !p.IsProven() || v.Tried != v.Total {
		t.Errorf("%s: %+v", p.Headline(), v)
	}
}

func TestRequireProof(t *testing.T) {
	b := jobtest.New(t)
	verdict := proofOf(t, b, "{requireProof: true, proof: thorough}", fix)
	if verdict.Status != run.NeedsReview || verdict.Reason != run.ReasonUnproven || !strings.Contains(verdict.Feedback, "lib.sh:2 can be taken back") {
		t.Errorf("%+v", verdict)
	}
	if verdict := proofOf(t, b, "requireProof: true", fix+addTest); verdict.Status != run.Passed {
		t.Errorf("%+v", verdict)
	}
}

func TestATestThatNeedsAnEarlierOneProves(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles Go's standard library")
	}
	const (
		slowFirst = "package m\n\nimport (\n\"testing\"\n\"time\"\n)\n\nvar n int\n\nfunc TestFirst(*testing.T) { n = N; time.Sleep(time.Second) }\n"
		addSecond = `echo 'func TestSecond(t *testing.T) { if n != 2 { t.Fail() } }' >>m_test.go`
	)
	s := newSubject(t, jobtest.New(t), "", "go.mod", "module m\n", "m.go", "package m\n\nconst N = 1\n", "m_test.go", slowFirst)
	if result, log := s.judge("sed -i s/1/2/ m.go; "+addSecond, false); result.Verdict.Proof.Headline() != "proven by TestSecond" {
		t.Errorf("%+v\n%s", result.Verdict.Proof, log)
	}
}
