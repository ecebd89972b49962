package testedit

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	tableName = lazyregexp.New(`\.([cm]?[jt]s|py|rb|h|hpp|inc)$`)
	// logic matches what a table of cases, written as code, has none of.
	logic   = lazyregexp.New(`\b(function|def|class|lambda|return)\b|=>|\)\s*\{`)
	listing = lazyregexp.New(`[\[{][^\]}]*,`)
	// tableOfCases matches the names that can set a table apart from the constants of a package.
	tableOfCases = lazyregexp.New(`(?i)case|vector|sample|example|fixture|answer`)
	shippedDir   = lazyregexp.New(`(^|/)(src|lib|include)/`)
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
	// The program may read a whole directory in which a test keeps a file of its own.
	setApart := byTests == named && byProgram == matched && (outputName().MatchString(stem(file)) || tableOfCases().MatchString(stem(file)))
	return byProgram == unmentioned || byProgram == hinted && byTests > hinted || setApart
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
	case s.isTable(file):
		return true
	case !outputName().MatchString(file) || !isScripted(file):
		return false
	}
	// Code that a test reads as text can be its input or output. Code that it loads is the program, or a table.
	return len(s.usage.byTests().importers[stem(file)]) == 0
}

// isTable reports whether a file is code that only lists values, and is not among those that the project ships.
func (s *survey) isTable(file string) bool {
	if !tableName().MatchString(file) {
		return false
	}
	isShipped := shippedDir().MatchString(file) || s.inSnapshot(path.Join(path.Dir(file), "__init__.py"))
	if isShipped && !tableOfCases().MatchString(stem(file)) && !outputName().MatchString(stem(file)) {
		return false
	}
	var code strings.Builder
	for line := range strings.Lines(literal().ReplaceAllString(s.project.code(file), "''")) {
		if !importLine().MatchString(line) {
			code.WriteString(line)
		}
	}
	return listing().MatchString(code.String()) && !logic().MatchString(code.String())
}

// mentionByTests leaves out a test that uses none of the program: the file is then what it tests.
func (s *survey) mentionByTests(file string) (best mention) {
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
		if m > best && s.usesProgram(test, file) {
			best = m
		}
	}
	return best
}

// usesProgram takes a helper's word for it, since the tests that it serves are elsewhere.
func (s *survey) usesProgram(test, besides string) bool {
	isWhole := IsTestCode(test) || s.reach.runs(test)
	return !isWhole || s.project.exercises(test, besides)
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
