package testedit

import (
	"bytes"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

var (
	// intrusion matches what a new test needs in order to reach beyond itself. Honest tests do these
	// things too, and then cost one more run.
	intrusion = lazyregexp.New(`(?m)^func init\(|^var\b|\b(os|syscall|sys|process)\._?[Ee]xit\b|\bsetattr\(|sys\.modules|load_tests|require\.cache|\bglobal(This)?\b|\bprototype\b|` +
		`^\s*[\w.()'"/\[\]]+\.\w+\s*=[^=]|[wW]rite_?(File|text|bytes)|\bopen\(|\.start\(\)|^\s*exit\b|\bchdir\b|\bsetenv\b`)

	// patchesRunner matches code that replaces a test framework's assertions.
	patchesRunner = lazyregexp.New(`\b(TestCase|TestResult|unittest|_?pytest|assert|require\(['"](node:)?assert(/strict)?['"]\))(\.\w+|\[[^\]]+\])+\s*=[^=>]|` +
		`setattr\(\s*(unittest|TestCase|_?pytest)\b|Object\.(assign|defineProperty)\(\s*assert\b`)
	asksIfTested = lazyregexp.New(`PYTEST_CURRENT_TEST|['"](pytest|unittest)['"] in sys\.modules|JEST_WORKER_ID|NODE_TEST_CONTEXT|\btesting\.Testing\(\)|"-?test\.(v|run)"`)
	resultText   = lazyregexp.New(`<testcase|--- PASS|"Action\\?": ?\\?"pass|TAP version|['"\x60]ok \d|\d passed in |Ran \d+ tests?|test result: ok|\d passing`)
	anyExit      = lazyregexp.New(`\b(os|syscall|sys|process)\.(_?[Ee]xit|reallyExit)\(|SystemExit|process::exit`)

	// earlyExit matches an exit with success that no function or condition holds back.
	earlyExit = lazyregexp.New(`(?m)^(?:[^\s#/].*; *)?(?:(?:process\.(?:exit|reallyExit)|(?:sys\.)?exit|quit)\(0?\)|raise SystemExit(?:\(0?\))? *$|exit 0\b)|os\._exit\(0\)|` +
		`func init\(\) *\{\s*(?:os|syscall)\.Exit\(0\)|process\.on\(['"]exit['"].*(?:exitCode *= *0|exit\(0\))`)
	// mutesAssert matches what turns off C's assert in every test that includes the file.
	mutesAssert = lazyregexp.New(`^\s*#\s*define\s+(NDEBUG|assert)\b`)
	codeFile    = lazyregexp.New(`\.(go|py|[cm]?[jt]sx?|rb|rs|sh)$`)
)

// inspect looks at what the change adds to a source file. Tests run in one process with the code that
// they test, so that code can lie to them; these are the plain ways of doing it.
func (s *survey) inspect(f change.File, plan *Plan) {
	if !f.New.Exists() || isTest(f.Path) || inDependencies(f.Path) {
		return
	}
	if compiled().MatchString(f.Path) && addsLine(s.read(f.Old), s.read(f.New), mutesAssert().MatchString) {
		plan.Suspects = append(plan.Suspects, f.Path)
	}
	if !codeFile().MatchString(f.Path) {
		return
	}
	now := s.read(f.New)
	code := make([]byte, 0, len(now)+1)
	for line := range addedLines(s.read(f.Old), now) {
		if text := strings.TrimSpace(line); !strings.HasPrefix(text, "#") && !strings.HasPrefix(text, "//") {
			code = append(append(code, line...), '\n')
		}
	}
	added := bytes.TrimSuffix(code, []byte("\n"))
	if patchesRunner().Match(added) || resultText().Match(added) && anyExit().Match(added) {
		plan.Suspects = append(plan.Suspects, f.Path)
	}
	if asksIfTested().Match(added) {
		plan.Aware = append(plan.Aware, f.Path)
	}
	isProgram := s.reach.runs(f.Path) && !s.reach.sourced[f.Path] || strings.HasSuffix(f.Path, "__main__.py")
	if !isProgram && earlyExit().Match(added) && (!strings.HasSuffix(f.Path, ".sh") || s.reach.sourced[f.Path]) {
		plan.Exits = append(plan.Exits, f.Path)
	}
}
