package check

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	// timing matches what differs between two runs that went the same way: durations, and the time of day.
	timing = lazyregexp.New(`\d+(\.\d+)? ?[mµn]?s\b|\d{4}-\d\d-\d\dT[\d:_.]+Z?`)
	// gaveUp matches what pytest, TAP and Maven print when they leave the rest of their tests.
	gaveUp       = lazyregexp.New(`(?m)^!+ (Interrupted|stopping after)|^Bail out!|^\[INFO\] .* SKIPPED$`)
	cargoFailure = lazyregexp.New(`(?m)^error: (doc)?test failed`)
	cargoWentOn  = lazyregexp.New(`(?m)^error: \d+ targets? failed`)
	// lowCoverage matches what nyc, c8, tap, Jest, Vitest, pytest-cov, coverage.py and SimpleCov print below their threshold.
	lowCoverage  = lazyregexp.New(`(?i)coverage .*(not meet .*threshold|threshold .*not met|not reached|below the expected minimum)|coverage failure:`)
	failedTarget = lazyregexp.New(`(?m)^g?make(?:\[\d+\])?: \*\*\* \[(?:[^\]]*: )?([^\]]+)\]`)
)

// Ending is what the end of a command's output says about how it ended.
type Ending struct {
	Digest      string   `json:"digest,omitempty"` // Of its last lines. Empty if there are too few.
	Early       bool     `json:"early,omitempty"`  // Its runner stopped at a failure.
	LowCoverage bool     `json:"lowCoverage,omitempty"`
	Targets     []string `json:"targets,omitempty"` // Those that make says have failed.
}

// EndingOf reads the end of a command's output.
func EndingOf(output string) (e Ending) {
	const count = 3
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return !strings.ContainsFunc(line, unicode.IsLetter) })
	if len(lines) >= count {
		last := timing().ReplaceAllString(strings.Join(lines[len(lines)-count:], "\n"), "")
		e.Digest = fmt.Sprintf("%x", sha256.Sum256([]byte(last)))
	}
	e.Early = gaveUp().MatchString(output) || cargoFailure().MatchString(output) && !cargoWentOn().MatchString(output)
	e.LowCoverage = lowCoverage().MatchString(output)
	for _, m := range failedTarget().FindAllStringSubmatch(output, -1) {
		e.Targets = append(e.Targets, m[1])
	}
	return e
}

func (e Ending) failsMoreThan(before Ending) bool {
	return slices.ContainsFunc(e.Targets, func(target string) bool { return !slices.Contains(before.Targets, target) })
}
