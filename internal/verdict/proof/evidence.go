package proof

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
)

var (
	// cannotBuild matches what compilers, linkers and loaders say.
	cannotBuild = lazyregexp.New(`(?m)\[(build|setup) failed\]|^\S+\.go:\d+:\d+: |error(\[E\d+\]|: could not compile)|error (TS|CS)\d+|COMPILATION ERROR|Compilation failed|` +
		`^\S+:\d+(:\d+)?: (fatal )?error: |undefined reference to|No rule to make target|CMake Error|ERROR: File \S+ does not exist|` +
		`\b(ImportError|ModuleNotFoundError|IndentationError|SyntaxError|LoadError|CompileError|ParseError)\b|` +
		`Cannot find (module|package)|ERR_MODULE_NOT_FOUND|does not provide an export|Failed to (load|resolve) |Transform failed|Can't locate \S+\.pm|[Ss]yntax error`)
	// lacks matches what a program says when it is run, and something that it names is not there.
	lacks = lazyregexp.New(`(?im)^.*(is not a (function|constructor)|is not defined|has no attribute|unexpected keyword|undefined (method|local|function|subroutine)|` +
		`uninitialized constant|is undefined|can't locate object method|not found|no such file|ENOENT|cannot open|can't open).*$`)
	// onlyReads matches a check that judges code without running it.
	onlyReads = lazyregexp.New(`lint|\bvet\b|\btsc\b|type-?check|mypy|pyright|fmt\b|prettier|clippy|rubocop|\bruff\b|flake8|staticcheck`)
	word      = lazyregexp.New(`[\pL_][\pL\pN_]*`)
)

// Novelty is the names that only the change brings: those of new files, and the words that its code did not have before.
type Novelty map[string]bool

// AddFile notes a file that the change adds.
func (n Novelty) AddFile(file string) { n[path.Base(file)] = true }

// AddSource notes the new words of a file's code.
func (n Novelty) AddSource(s *Source) {
	had := map[string]bool{}
	for _, l := range s.old {
		for _, name := range word().FindAll(l.code(), -1) {
			had[string(name)] = true
		}
	}
	for _, h := range s.hunks {
		for _, l := range s.now[h.New.From:h.New.To] {
			for _, name := range word().FindAll(l.code(), -1) {
				n[string(name)] = n[string(name)] || !had[string(name)]
			}
		}
	}
}

// explains reports whether a failure's output says that something which the change brings is missing.
func (n Novelty) explains(output string) bool {
	isPunctuation := func(r rune) bool { return strings.ContainsRune(" \t/'\"`:,()", r) }
	for _, match := range lacks().FindAllStringSubmatch(output, 50) {
		rest := strings.Replace(match[0], match[1], " ", 1) // Its own words may be the language's too: function, not, is.
		names := slices.Concat(word().FindAllString(rest, -1), strings.FieldsFunc(rest, isPunctuation))
		if slices.ContainsFunc(names, func(name string) bool { return n[name] }) {
			return true
		}
	}
	return false
}

// Setup is what is Unbuilt in a version that did not get as far as its checks.
const Setup = "(setup)"

// Evidence is what fails on another version of a change, and passes on the change itself.
type Evidence struct {
	Failed  []string // Tests that ran, or whole checks that name none.
	Unbuilt []string // Tests, their files or whole checks that did not get as far.
}

// Add joins the evidence of another check.
func (e *Evidence) Add(more Evidence) {
	e.Failed, e.Unbuilt = append(e.Failed, more.Failed...), append(e.Unbuilt, more.Unbuilt...)
}

// NotSeenToPass returns what the evidence names, with all the tests of a check that broke down as a whole or did not build.
func (e *Evidence) NotSeenToPass(checks []Passed) map[string]bool {
	names := set.Of(slices.Concat(e.Failed, e.Unbuilt))
	// A package or file that did not build hides which tests were in it.
	hidesTests := slices.ContainsFunc(e.Unbuilt, func(name string) bool { return !isCheck(checks, name) })
	for _, c := range checks {
		if !names[c.Name] && !hidesTests {
			continue
		}
		for _, t := range c.Finding.Report.Tests {
			names[t.Name] = true
		}
	}
	return names
}

func isCheck(checks []Passed, name string) bool {
	return slices.ContainsFunc(checks, func(p Passed) bool { return p.Name == name })
}

// Passed is a check as it ran on the whole change.
type Passed struct {
	order.Check
	Finding check.Finding
}

// Evidence reads the check's result on another version. focused says that only some of its tests were run there.
func (p Passed) Evidence(other check.Result, focused bool, novelty Novelty) (e Evidence) {
	tail := testreport.Plain(other.Tail)
	unbuilt := func(output string) bool { return cannotBuild().MatchString(output) || novelty.explains(output) }
	excluded, failures := p.ProvesNothing(), other.Report.Failures()
	for _, t := range failures {
		output := t.Output
		if output == "" || t.Suite {
			output += "\n" + tail
		}
		switch {
		case excluded[t.Name]:
		case t.Unbuilt || unbuilt(output):
			e.Unbuilt = append(e.Unbuilt, t.Name)
		default:
			e.Failed = append(e.Failed, t.Name)
		}
	}
	whole, ran := p.Finding, other.Report.Counts().Ran()
	unnamedFail := other.Report.Unnamed.Failed > whole.Report.Unnamed.Failed
	switch {
	case len(failures) > 0 || other.ExitCode == 0 || whole.ExitCode != 0 || len(whole.Flaky) > 0 && !whole.HasTests():
	case unbuilt(tail) || onlyReads().MatchString(p.Command.String()) && ran == 0:
		e.Unbuilt = []string{p.Name}
	case unnamedFail || !whole.HasTests():
		e.Failed = []string{p.Name}
	case other.Ending.LowCoverage || focused && other.Report.Seen:
	case ran > 0 && ran < whole.Report.Counts().Ran(): // Its runner crashed on the way.
		e.Failed = []string{p.Name}
	default: // A step before or after its tests failed.
		e.Unbuilt = []string{p.Name}
	}
	return e
}

// ProvesNothing returns the tests that did not plainly pass on the whole change.
func (p Passed) ProvesNothing() map[string]bool {
	names := set.Of(p.Finding.Flaky)
	for _, t := range p.Finding.Report.Tests {
		if t.Status == testreport.Failed || t.Status == testreport.Skipped && !t.Suite {
			names[t.Name] = true
		}
	}
	return names
}

// NewAmong leaves out the tests that were there before the change, whose tests have this new text. If it adds only cases,
// any test may be new. A whole check counts if it has new tests, or is among what is unbuilt without the change.
func NewAmong(tests []string, checks []Passed, addedText []byte, unbuilt []string) []string {
	addsTests := slices.ContainsFunc(checks, func(p Passed) bool { return p.Finding.Added.Count > 0 })
	return slices.DeleteFunc(slices.Clone(tests), func(test string) bool {
		whole := slices.IndexFunc(checks, func(p Passed) bool { return p.Name == test })
		if whole < 0 {
			return addsTests && !slices.ContainsFunc(checks, func(p Passed) bool { return p.adds(test, addedText) })
		}
		found := checks[whole].Finding
		mayHaveNew := found.Added.Count > 0 || !addsTests && found.HasTests()
		return !mayHaveNew && !slices.Contains(unbuilt, test) && !slices.Contains(unbuilt, Setup)
	})
}

func (p Passed) adds(test string, addedText []byte) bool {
	added := p.Finding.Added
	if added.Count == 0 || len(added.Names) > 0 {
		return slices.Contains(added.Names, test)
	}
	titles := nameSeparator().Split(test, -1)
	return bytes.Contains(addedText, []byte(titles[len(titles)-1]))
}

var nameSeparator = lazyregexp.New(` [›>] |::|\.`)

// Distinct returns tests in order, each once, and without the subtests of those that are among them. Go's tests lose
// their package's path, unless it tells two apart.
func Distinct(tests []string) []string {
	all := set.Of(tests)
	tests = slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(test string) bool {
		for cut := strings.LastIndex(test, "/"); cut > 0; cut = strings.LastIndex(test[:cut], "/") {
			if all[test[:cut]] && !strings.Contains(test[cut:], ".Test") {
				return true
			}
		}
		return false
	})
	short := make([]string, len(tests))
	for i, test := range tests {
		short[i] = goPackage().ReplaceAllString(test, "$1")
	}
	if len(set.Of(short)) < len(tests) {
		return tests
	}
	return short
}

var goPackage = lazyregexp.New(`^[\w./~-]+?\.((?:Test|Example|Fuzz)\w*(?:/.*)?)$`)
