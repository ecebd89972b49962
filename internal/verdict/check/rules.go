package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/pkg/order"
)

// maxViolations is how many lines are listed for one pattern.
const maxViolations = 20

// Content gives use one side of a changed file, as change.Change.Use does.
type Content func(e change.Entry, use func(*io.SectionReader) error) error

// Rules returns each way in which a change breaks a check's require and forbid. snapshot is the
// workspace without the change.
func Rules(c order.Check, snapshot fs.FS, files []change.File, read Content) (broken []string, err error) {
	for _, glob := range c.Require {
		if !exists(glob, snapshot, files) {
			broken = append(broken, "no file matches the required "+glob)
		}
	}
	var forbidden []string
	for _, f := range files {
		if order.Matches(c.Forbid.Paths, f.Path) {
			forbidden = append(forbidden, f.Path)
		}
	}
	if len(forbidden) > 0 {
		broken = append(broken, "the change must not touch "+Some(forbidden))
	}
	if len(c.Forbid.Patterns) == 0 {
		return broken, nil
	}
	patterns, found := make([]*regexp.Regexp, len(c.Forbid.Patterns)), make([]int, len(c.Forbid.Patterns))
	for i, pattern := range c.Forbid.Patterns {
		if patterns[i], err = regexp.Compile(pattern); err != nil {
			return nil, err
		}
	}
	err = addedLines(files, read, patterns, func(file string, m match) {
		found[m.pattern]++
		if found[m.pattern] <= maxViolations {
			broken = append(broken, fmt.Sprintf("%s:%d adds a line that matches the forbidden %s", file, m.number, patterns[m.pattern]))
		}
	})
	return broken, err
}

func exists(glob string, snapshot fs.FS, files []change.File) bool {
	gone := map[string]bool{}
	for _, f := range files {
		gone[f.Path] = !f.New.Exists()
		if f.New.Exists() && order.Matches([]string{glob}, f.Path) {
			return true
		}
	}
	errFound := errors.New("found")
	return slices.ContainsFunc([]string{glob, glob + "/**"}, func(pattern string) bool {
		return errors.Is(doublestar.GlobWalk(snapshot, pattern, func(name string, e fs.DirEntry) error {
			if e.IsDir() || gone[name] {
				return nil
			}
			return errFound
		}, doublestar.WithNoFollow()), errFound)
	})
}
