package testedit

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

var (
	// sourceList matches what may list source files: an array in Meson, a call there or in CMake, or a rule or an
	// assignment in a makefile.
	sourceList = lazyregexp.New(`(?m)^[ \t]*\w+ *\+?= *\[[^\]]*\]|` + statementPattern)
	compiled   = lazyregexp.New(`\.(c|cc|cpp|cxx|m|mm|h|hh|hpp|hxx|s|S|f90|l?o|obj)$`)
	// listed is a word with the variable that it may start with, as in $(SRC)/a.c.
	listed = lazyregexp.New(`(?:\$[({]\w+[)}])?[\w./+-]+`)
	// separators are what goes with an item of a list. In a makefile, a line's end is more than that.
	separators     = lazyregexp.New(`[\s,'"]+`)
	makeSeparators = lazyregexp.New(`[ \r]+`)
	continuation   = lazyregexp.New(`[ \t]*\\\r?\n[ \t]*`)
)

// withNewSources returns the original of a build file, but with the change's lists of source files: the old
// build cannot make a program that has gained or lost one. It is nil if that is just the original.
func (s *survey) withNewSources(f change.File) []byte {
	if !buildName().MatchString(path.Base(f.Path)) || !f.Old.Exists() || !f.New.Exists() || f.New.IsSymlink() {
		return nil
	}
	moved := s.movedSources()
	if len(moved) == 0 {
		return nil
	}
	space := separators()
	if name := strings.ToLower(path.Base(f.Path)); strings.Contains(name, "makefile") || path.Ext(name) == ".mk" {
		space = makeSeparators()
	}
	withoutMoved := func(text []byte) string {
		text = listed().ReplaceAllFunc(text, func(word []byte) []byte {
			if compiled().Match(word) && moved[stem(string(word))] {
				return nil
			}
			return word
		})
		return string(space.ReplaceAll(text, nil))
	}
	old := continuation().ReplaceAll(s.read(f.Old), []byte(" "))
	updates := map[string][][]byte{}
	for _, text := range sourceList().FindAll(continuation().ReplaceAll(s.read(f.New), []byte(" ")), -1) {
		key := withoutMoved(text)
		updates[key] = append(updates[key], text)
	}
	merged := sourceList().ReplaceAllFunc(old, func(text []byte) []byte {
		if key := withoutMoved(text); len(updates[key]) > 0 {
			text, updates[key] = updates[key][0], updates[key][1:]
		}
		return text
	})
	if bytes.Equal(merged, old) {
		return nil
	}
	return merged
}

// movedSources returns the stems of the program's files that the change adds or deletes. One that a recipe
// could run, in the place of the tests, does not count.
func (s *survey) movedSources() map[string]bool {
	stems := map[string]bool{}
	for _, f := range s.Files {
		if f.Old.Exists() != f.New.Exists() && compiled().MatchString(f.Path) && !isTest(f.Path) && !f.New.IsExecutable() && !f.New.IsSymlink() {
			stems[stem(f.Path)] = true
		}
	}
	return stems
}

// listsNewTest reports whether an edit is to a build file, without which one of the new tests would not run.
func (s *survey) listsNewTest(e Edit, edits []Edit) bool {
	if !buildName().MatchString(path.Base(e.Path)) {
		return false
	}
	old, now := s.read(e.Old), s.read(e.New)
	return slices.ContainsFunc(edits, func(test Edit) bool {
		name := []byte(stem(test.Path))
		return test.Kind == NewTest && bytes.Count(now, name) > bytes.Count(old, name)
	})
}
