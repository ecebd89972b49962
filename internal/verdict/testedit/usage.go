package testedit

import (
	"path"
	"slices"
	"sync"
)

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
		tests, refs := s.findTestSources(), newReferences(edited)
		rust := slices.DeleteFunc(slices.Clone(s.project.layout().program), func(file string) bool { return path.Ext(file) != ".rs" })
		for _, source := range slices.Concat(tests, rust) {
			refs.add(source, s.project.testCode(source), isShell(source))
		}
		refs.add("", s.reach.comparisons(), true)
		return testUsage{tests, refs, s.project.importers(tests)}
	})
	u.byProgram = sync.OnceValue(func() references {
		refs := newReferences(edited)
		for _, source := range s.project.layout().program {
			if _, isTest := slices.BinarySearch(u.byTests().sources, source); !isTest {
				refs.add(source, s.project.programCode(source), isShell(source) || path.Ext(source) == "")
			}
		}
		return refs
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
