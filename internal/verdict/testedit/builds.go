package testedit

import (
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

// statementPattern matches a call in CMake, Meson or Bazel, or a rule or an assignment in a makefile, with its recipe.
const statementPattern = `(?m)^[ \t]*(?:\w+ *\+?= *)?\w+ *\((?:[^()]|\([^()]*\))*\)|^[^\s#].*(?:\n\t.*)*`

var (
	statement = lazyregexp.New(statementPattern)
	buildWord = lazyregexp.New(`[\w./+-]+`)
	// declaresTest matches a program that is run with no input and no pipe, so that it must judge itself.
	declaresTest = lazyregexp.New(`(?i:add_test)\s*\(\s*(?:NAME\s+)?\S+\s+(?:COMMAND\s+)?"?(?:\$<TARGET_FILE:)?([^\s()">]+)>?"?(?:\s+(?:-[vq]+|--verbose|--quiet))*\s*(?:\)|WORKING_DIRECTORY|CONFIGURATIONS)|` +
		`_discover_tests\s*\(\s*([^\s()]+)|^\s*test\s*\(\s*'[^']*'\s*,\s*(?:executable\s*\(\s*')?([\w-]+)|^\s*cc_test\s*\(\s*name\s*=\s*"([^"]+)"|^(?:TESTS|check_PROGRAMS)\s*\+?=(.*)`)
	testRule = lazyregexp.New(`^(?:[\w-]*[-_])?(?:tests?|check)(?:[-_][\w-]*)?\s*:[^=]`)
	runsBare = lazyregexp.New(`(?m)(?:^\t[@-]*|(?:&&|;)[ \t]*)(?:(?:valgrind|timeout|\$\(\w+\))(?: +[-\d]\S*)* +)?(\.?[\w$(){}.-]*/[\w$(){}./-]+)(?: +(?:-[vq]+|--verbose|--quiet))*[ \t]*(?:$|&&|;)`)
	// defines matches the words in a statement that name what it makes.
	defines = lazyregexp.New(`(?i:add_executable|target_sources|set)\s*\(\s*([^\s()]+)|executable\s*\(\s*'([^']+)'|\bname\s*=\s*"([^"]+)"|^\s*([\w./-]+?)(?:_SOURCES)?\s*[:+?]*[:=]`)

	registersTest = lazyregexp.New(`(?i)\b(add_test|enable_testing|set_tests_properties|\w+_discover_tests|add_subdirectory\s*\(\s*\w*test\w*|subdir\s*\(\s*'\w*test|test\s*\()`)
	excusesTest   = lazyregexp.New(`\b(DISABLED|WILL_FAIL|SKIP_RETURN_CODE|SKIP_REGULAR_EXPRESSION|PASS_REGULAR_EXPRESSION|should_fail)\b`)
)

// builds is what the base's makefiles, and CMake, Meson and Bazel files, say about test programs.
type builds struct {
	tested map[string]bool     // Programs, and variables that hold their names.
	partOf map[string][]string // For each word, without its extension, what is made from it.
}

func (p *project) readBuilds() builds {
	b := builds{tested: map[string]bool{}, partOf: map[string][]string{}}
	for _, file := range p.layout().builds {
		for _, text := range statement().FindAllString(strings.ReplaceAll(strings.ReplaceAll(p.code(file), "\r", ""), "\\\n", " "), -1) {
			b.add(text)
		}
	}
	return b
}

func (b builds) add(text string) {
	tested := groups(declaresTest().FindAllStringSubmatch(text, -1))
	if testRule().MatchString(text + " ") {
		tested = append(tested, groups(runsBare().FindAllStringSubmatch(text, -1))...)
	}
	for _, name := range tested {
		b.tested[name] = true
	}
	if len(tested) > 0 && !strings.Contains(text, "executable") && !strings.Contains(text, "cc_test") && !strings.Contains(text, " -o ") {
		return
	}
	made := append(groups(defines().FindAllStringSubmatch(text, -1)), tested...)
	for _, word := range buildWord().FindAllString(text, -1) {
		b.partOf[stem(word)] = append(b.partOf[stem(word)], made...)
	}
}

// groups returns the stems of the words that a pattern's groups matched.
func groups(matches [][]string) (stems []string) {
	for _, m := range matches {
		for _, word := range buildWord().FindAllString(strings.Join(m[1:], " "), -1) {
			if word = path.Base(word); word != "." && word != "/" {
				stems = append(stems, stem(word))
			}
		}
	}
	return stems
}

// runs reports whether a C or C++ file goes into a program that the build runs as a test: directly, or
// through a variable.
func (b builds) runs(file string) bool {
	if !cName().MatchString(file) {
		return false
	}
	isTested := func(name string) bool { return b.tested[name] }
	return isTested(stem(file)) || slices.ContainsFunc(b.partOf[stem(file)], func(made string) bool {
		return isTested(made) || slices.ContainsFunc(b.partOf[made], isTested)
	})
}

// splitBuild looks for a test that a CMake or Meson file no longer runs, or no longer counts.
func splitBuild(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
	if addsLine(now, old, registersTest().MatchString) || addsLine(old, now, excusesTest().MatchString) {
		return Config, nil
	}
	return none, nil
}
