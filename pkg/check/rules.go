package check

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/pkg/change"
	"github.com/drydock/drydock/pkg/order"
)

// maxViolations is how many lines are listed for one pattern.
const maxViolations = 20

// Content reads one side of a changed file, as change.Change.Read does.
type Content func(e change.Entry, limit int64) ([]byte, error)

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
	err = addedLines(files, read, func(line []byte) bool {
		return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.Match(line) })
	}, func(file string, number int, line []byte) {
		i := slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return p.Match(line) })
		if found[i]++; found[i] <= maxViolations {
			broken = append(broken, fmt.Sprintf("%s:%d adds a line that matches the forbidden %s", file, number, patterns[i]))
		}
	})
	return broken, err
}

func exists(glob string, snapshot fs.FS, files []change.File) bool {
	gone := map[string]bool{}
	for _, f := range files {
		if gone[f.Path] = !f.New.Exists(); f.New.Exists() && order.Matches([]string{glob}, f.Path) {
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

// addedLines visits the wanted lines that the change adds. A line that only moved, within its file or
// out of a deleted one, is not added. Files are read whole, so being "binary" hides nothing.
func addedLines(files []change.File, read Content, wanted func([]byte) bool, visit func(file string, number int, line []byte)) error {
	each := func(e change.Entry, do func(number int, line []byte)) error {
		content, err := read(e, change.MaxBytes)
		if errors.Is(err, change.ErrTooLarge) { // Only a file of the base can be.
			return nil
		}
		number := 0
		for line := range bytes.Lines(content) {
			if number, line = number+1, bytes.TrimRight(line, "\r\n"); wanted(line) {
				do(number, line)
			}
		}
		return err
	}
	deleted := map[string]int{}
	for _, f := range files {
		if !f.New.Exists() {
			if err := each(f.Old, func(_ int, line []byte) { deleted[string(line)]++ }); err != nil {
				return err
			}
		}
	}
	for _, f := range files {
		if !f.New.Exists() {
			continue
		}
		old := deleted
		if f.Old.Exists() {
			old = map[string]int{}
		}
		err := errors.Join(each(f.Old, func(_ int, line []byte) { old[string(line)]++ }), each(f.New, func(number int, line []byte) {
			if old[string(line)] > 0 {
				old[string(line)]--
			} else {
				visit(f.Path, number, line)
			}
		}))
		if err != nil {
			return err
		}
	}
	return nil
}
