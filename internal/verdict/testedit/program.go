package testedit

import (
	"path"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

var (
	// definesTest matches a test as a framework's runner finds it, in any language.
	definesTest = lazyregexp.New(`(?m)^\s*(?:(?:TEST(?:_[FP]|_CASE\w*)?|SCENARIO|BOOST_\w+_TEST_CASE|START_TEST|RUN_TEST|UTEST|cmocka_unit_test)\s*\(|` +
		`(?:describe|it|test|suite)(?:\.\w+)?\(\s*['"\x60]|@Test\b|\[(?:Fact|Test|TestMethod|Theory)\]|(?:RSpec\.)?describe\s.*\bdo$|use Test::|` +
		`class \w+ *(?:\(.*TestCase\)|< *(?:Minitest::Test|Test::Unit)|extends TestCase))|^def test_|["']node:test["']`)
	assertion = lazyregexp.New(`(?i)\b\w*(?:assert|expect|check|verify|test)\w*[ \t]*[(.]|^\s*assert\b|\b(?:REQUIRE|FAIL)\w*\(`)
	// hintsAtTests needs no separator, as in xmltest and unittests.
	hintsAtTests = lazyregexp.New(`(?i)^test|tests?$|test(s|suite|runner|main|er)$`)
	// ordinaryWord is the words that only happen to end that way.
	ordinaryWord = lazyregexp.New(`(?i)(^|[^a-z])(la|con|at|pro|de|fas|grea|shor|smar|ligh|brigh|hot|fit|sof|stric)test$`)
	cName        = lazyregexp.New(`\.(c|cc|cpp|cxx|m|mm)$`)
	definesMain  = lazyregexp.New(`\bmain\s*\(`)
)

// editsTestProgram reports whether a change to code of the base is one to its tests. In a file that may
// hold the program too, it is only if it takes out an assertion or a test.
func (s *survey) editsTestProgram(f change.File) bool {
	if !sourceName().MatchString(f.Path) || path.Ext(f.Path) == ".go" || path.Ext(f.Path) == ".rs" { // Those have exact rules.
		return false
	}
	if s.isTestProgram(f.Path) {
		return true
	}
	text := s.project.code(f.Path)
	if !definesTest().MatchString(text) && !s.reach.runs(f.Path) {
		return false
	}
	return addsLine(s.read(f.New), s.read(f.Old), func(line string) bool {
		return definesTest().MatchString(line) || strings.Contains(strings.ToLower(line), "assert")
	})
}

// isTestProgram reports whether a file of the base is there only to test other code.
func (s *survey) isTestProgram(file string) bool {
	text := s.project.code(file)
	hinted := hintsAtTests().MatchString(stem(file)) && !ordinaryWord().MatchString(stem(file))
	switch {
	case definesTest().MatchString(text), hinted && assertion().MatchString(text):
	case !cName().MatchString(file) || !definesMain().MatchString(text):
		return false
	case !hinted && !s.builds().runs(file):
		return false
	}
	return s.project.exercises(file, "") && (cName().MatchString(file) || !s.isImported(file, nil))
}
