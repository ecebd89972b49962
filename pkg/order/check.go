package order

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/base/input"
)

const maxChecks = 100

// Check is a command that must succeed, or a rule on the change.
type Check struct {
	Name    string   `json:"name,omitempty" doc:"The default is check-1, check-2 and so on."`
	Command Command  `json:"command,omitzero" doc:"Passes when it exits with 0."`
	JUnit   string   `json:"junit,omitempty" doc:"A glob of the JUnit XML reports that the command writes."`
	Files   []File   `json:"files,omitempty" doc:"Files that exist only in the verifier."`
	Expect  string   `json:"expect,omitempty" doc:"The path of one of files, which lists tests as FAIL_TO_PASS and PASS_TO_PASS. Only their results count."`
	Require []string `json:"require,omitempty" doc:"Globs that must each match a file once the change is applied."`
	Forbid  Forbid   `json:"forbid,omitzero" doc:"What the change must not contain."`

	Transcript Assertion `json:"transcript,omitzero" doc:"What the agent must have done, or never have done."`
	Reward     bool      `json:"reward,omitempty" doc:"With inPlace: passes by a reward of 1 or more in $DRYDOCK_ARTIFACT_DIR/verifier/reward.json or reward.txt, whatever its exit code."`
}

// Forbid is what must not appear in a change. A plain list is read as Paths.
type Forbid struct {
	Paths    []string `json:"paths,omitempty" doc:"Globs of files that the change must not touch."`
	Patterns []string `json:"patterns,omitempty" doc:"Regular expressions that no added line may match."`
}

// UnmarshalList implements input.ListUnmarshaler.
func (f *Forbid) UnmarshalList(paths []string) error {
	*f = Forbid{Paths: paths}
	return nil
}

// IsZero reports whether nothing is forbidden.
func (f Forbid) IsZero() bool { return len(f.Paths)+len(f.Patterns) == 0 }

func completeChecks(ps *input.Problems, field string, checks []Check) {
	if len(checks) > maxChecks {
		ps.Add(field, "there are more than %d; join some in a script", maxChecks)
		return
	}
	names := map[string]bool{}
	for i := range checks {
		c, at := &checks[i], input.Index(field, i)
		if c.Name = strings.TrimSpace(c.Name); c.Name == "" {
			c.Name = fmt.Sprintf("check-%d", i+1)
		}
		checkLine(ps, at+".name", c.Name, 100)
		if names[c.Name] {
			ps.Add(at+".name", "another check is named %q; give each its own name", input.Clip(c.Name))
		}
		names[c.Name] = true
		if isRule := len(c.Require) > 0 || !c.Forbid.IsZero() || c.Transcript != (Assertion{}); !isRule || !c.Command.IsZero() {
			CheckCommand(ps, at+".command", c.Command)
		} else {
			ps.Only(at, *c, "a check without a command", "name", "require", "forbid", "transcript")
		}
		c.Transcript.complete(ps, at+".transcript")
		if c.JUnit != "" {
			c.JUnit = cleanGlob(ps, at+".junit", c.JUnit)
		}
		completeFiles(ps, at+".files", c.Files)
		if c.Expect != "" && (c.JUnit != "" || !slices.ContainsFunc(c.Files, func(f File) bool { return f.Path == c.Expect })) {
			ps.Add(at+".expect", "must be the path of one of the check's files, and cannot go with junit")
		}
		cleanGlobs(ps, at+".require", c.Require)
		cleanGlobs(ps, at+".forbid.paths", c.Forbid.Paths)
		for j, pattern := range c.Forbid.Patterns {
			if _, err := regexp.Compile(pattern); err != nil {
				ps.Add(input.Index(at+".forbid.patterns", j), "%v", err)
			}
		}
	}
}

func cleanGlobs(ps *input.Problems, field string, globs []string) {
	if len(globs) > 1000 {
		ps.Add(field, "there are more than 1000 globs; use fewer, wider ones")
		return
	}
	for i := range globs {
		globs[i] = cleanGlob(ps, input.Index(field, i), globs[i])
	}
}

func cleanGlob(ps *input.Problems, field, glob string) string {
	glob = cleanPath(ps, field, strings.TrimPrefix(glob, "/workspace/"))
	// Each pair of braces multiplies the work of a match.
	if !doublestar.ValidatePattern(glob) || strings.Count(glob, "{") > 4 || strings.HasPrefix(glob, "!") {
		ps.Add(field, "%q is not a glob; use *, **, ?, [a-z] and up to four {a,b}", input.Clip(glob))
	}
	return glob
}

// Matches reports whether a glob matches the file, or a directory that holds it.
func Matches(globs []string, file string) bool {
	for _, glob := range globs {
		if doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file) {
			return true
		}
	}
	return false
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// Literal returns the glob that matches only this path.
func Literal(path string) string { return globEscaper.Replace(path) }
