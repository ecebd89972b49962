package check

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/verdict/testreport"
)

// stopped is the places where a failure kept tests from running, so that they were not removed.
type stopped struct {
	anywhere bool
	below    map[string]bool // Names of packages, files, groups and parent tests.
}

func whereStopped(before []*tally, now Result) stopped {
	s := stopped{anywhere: now.ExitCode != 0 && now.Report.Counts().Ran() == 0, below: map[string]bool{}}
	holders := map[string]bool{}
	for _, old := range before {
		for _, holder := range holdersOf(old.name) {
			holders[holder] = true
		}
	}
	for _, t := range now.Report.Failures() {
		s.below[t.Name] = true
		if outermost, _, nested := strings.Cut(t.Name, " > "); nested { // An exception can end its whole group.
			s.below[outermost] = true
		}
		// Some runners do not put a file's name in those of its tests.
		s.anywhere = s.anywhere || t.Suite && !holders[t.Name]
		if panicked(t) {
			goPackage, _, _ := strings.Cut(t.Name, ".Test")
			s.below[goPackage] = true
		}
	}
	return s
}

// panicked reports whether a Go test ended its process, and so the tests of its package that were to follow.
func panicked(t testreport.Test) bool {
	return strings.Contains(t.Name, ".Test") && strings.Contains("\n"+t.Output, "\npanic: ")
}

func (s stopped) covers(name string) bool {
	return s.anywhere || slices.ContainsFunc(holdersOf(name), func(holder string) bool { return s.below[holder] })
}

// holdersOf returns each start of a name that could be the name of what holds the test.
func holdersOf(name string) (holders []string) {
	for i := range len(name) {
		if strings.IndexByte("./: ", name[i]) >= 0 {
			holders = append(holders, name[:i])
		}
	}
	return holders
}
