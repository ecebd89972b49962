package testedit

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/lazyregexp"
)

var (
	tableName = lazyregexp.New(`\.([cm]?[jt]s|py|rb|h|hpp|inc)$`)
	// logic matches what a table of cases, written as code, has none of.
	logic = lazyregexp.New(`\b(function|def|class|lambda|return|require|import|from|include)\b|=>|\)\s*[{;]`)
	// outputName matches a path that says that the code in it is a test's input or output.
	outputName  = lazyregexp.New(`(?i)(^|[^a-z])(expected|golden|want|baselines?|snapshots?)([^a-z]|$)`)
	fixturesDir = lazyregexp.New(`(^|/)fixtures/`)
)

// isTestData reports whether a file of the base is an expected output, an input or a table of cases,
// whatever it is called: tests refer to it, and the program does not.
func (s *survey) isTestData(file string) bool {
	if !s.couldBeData(file) {
		return false
	}
	byTests := s.mentionByTests(file)
	if byTests == unmentioned {
		return false
	}
	byProgram := s.mentionByProgram(file)
	return byProgram == unmentioned || byProgram == hinted && byTests > hinted
}

// isProgramData reports whether a file is among fixtures that are not the tests': the program names it, and no test refers to it.
func (s *survey) isProgramData(file string) bool {
	elsewhere := fixturesDir().ReplaceAllString(file, "$1")
	return !isTest(elsewhere) && s.couldBeData(file) && s.mentionByProgram(file) == named && s.mentionByTests(file) == unmentioned
}

func (s *survey) couldBeData(file string) bool {
	switch {
	case splitterFor(file) != nil || buildName().MatchString(path.Base(file)) || s.reach.runs(file):
		return false
	case !sourceName().MatchString(file):
		return !strings.HasPrefix(s.project.raw(file), "#!")
	}
	return outputName().MatchString(file) || tableName().MatchString(file) && !logic().MatchString(literal().ReplaceAllString(s.project.code(file), ""))
}

// mentionByTests leaves out a test that uses none of the program: the file is then what it tests.
func (s *survey) mentionByTests(file string) (best mention) {
	if s.reach.compares(file) {
		return named
	}
	tests := s.usage.byTests()
	mentions := tests.references.to(file)
	if sourceName().MatchString(file) {
		maps.DeleteFunc(mentions, func(_ string, m mention) bool { return m == hinted })
		for _, test := range tests.importers[stem(file)] {
			mentions[test] = named
		}
	} else {
		for _, test := range companionsOf(file, tests.sources) {
			mentions[test] = max(mentions[test], hinted)
		}
	}
	for test, m := range mentions {
		if m > best && s.project.exercises(test, file) {
			best = m
		}
	}
	return best
}

// companionsOf returns those of the sorted tests that a file is named for, and which can so find it by their own names.
func companionsOf(file string, tests []string) (companions []string) {
	prefix := strings.TrimSuffix(file, path.Ext(file)) + "."
	for i, _ := slices.BinarySearch(tests, prefix); i < len(tests) && strings.HasPrefix(tests[i], prefix); i++ {
		companions = append(companions, tests[i])
	}
	return companions
}

func (s *survey) mentionByProgram(file string) (best mention) {
	if sourceName().MatchString(file) && s.isImported(file, s.usage.byTests().sources) {
		return named
	}
	for _, m := range s.usage.byProgram().to(file) {
		best = max(best, m)
	}
	return best
}

// isImported reports whether a file of the program loads this one. Those in except, which is sorted, do not count.
func (s *survey) isImported(file string, except []string) bool {
	return slices.ContainsFunc(s.usage.importers()[stem(file)], func(source string) bool {
		_, excepted := slices.BinarySearch(except, source)
		return source != file && !excepted
	})
}

// usage is who refers to the files that a change edits. Each part is worked out when it is first needed.
type usage struct {
	byTests   func() testUsage
	byProgram func() references
	importers func() map[string][]string // In the program.
}

type testUsage struct {
	sources    []string
	references references
	importers  map[string][]string
}

func (s *survey) newUsage() (u usage) {
	var edited []string
	for _, f := range s.Files {
		if f.Old.Exists() {
			edited = append(edited, f.Path)
		}
	}
	u.byTests = sync.OnceValue(func() testUsage {
		tests := s.findTestSources()
		return testUsage{tests, s.project.referencesIn(tests, edited), s.project.importers(tests)}
	})
	u.byProgram = sync.OnceValue(func() references {
		return s.project.referencesIn(slices.DeleteFunc(slices.Clone(s.project.layout().program), func(source string) bool {
			_, isTest := slices.BinarySearch(u.byTests().sources, source)
			return isTest
		}), edited)
	})
	u.importers = sync.OnceValue(func() map[string][]string { return s.project.importers(s.project.layout().program) })
	return u
}

// findTestSources lists, sorted, the base's test code. It looks into a file with an ordinary name only if
// a check runs it or its name hints at that.
func (s *survey) findTestSources() []string {
	l := s.project.layout()
	tests := slices.Clone(l.tests)
	for _, file := range l.program {
		if s.reach.runsAsTest(file) || (hintsAtTests().MatchString(stem(file)) || s.reach.runs(file) || s.builds().runs(file)) && s.isTestProgram(file) {
			tests = append(tests, file)
		}
	}
	slices.Sort(tests)
	return tests
}
