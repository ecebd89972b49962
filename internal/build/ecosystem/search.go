package ecosystem

import (
	"io/fs"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A search for a sign of tests looks this far into a project, which can be of any size.
const maxSearchDepth, maxSearched = 5, 20_000

// files yields the project's files, the shallowest first. It stays out of fixtures, vendored code, hidden
// directories and what tools fill.
func (p project) files() iter.Seq[string] {
	return func(yield func(string) bool) {
		filled, seen := filledDirs(), 0
		for queue := []string{"."}; len(queue) > 0 && seen < maxSearched; queue = queue[1:] {
			entries, _ := fs.ReadDir(p.workspace, path.Join(p.dir, queue[0])) // findAll tells of those that cannot be read.
			seen += len(entries)
			for _, e := range entries {
				name := path.Join(queue[0], e.Name())
				isOwn := e.Name()[0] != '.' && !slices.Contains(filled, e.Name())
				if !e.IsDir() && !yield(name) {
					return
				}
				if e.IsDir() && isOwn && placeOf(e.Name()) < fixture && strings.Count(name, "/") < maxSearchDepth {
					queue = append(queue, name)
				}
			}
		}
	}
}

// named yields the files whose names match any of the globs.
func (p project) named(globs ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for file := range p.files() {
			if matchesAny(globs, path.Base(file)) && !yield(file) {
				return
			}
		}
	}
}

// mentions reports whether a file with such a name has text that matches.
func (p project) mentions(text *regexp.Regexp, globs ...string) bool {
	for file := range p.named(globs...) {
		if text.Match(p.read(file)) {
			return true
		}
	}
	return false
}

// matching lists the paths that match any of the globs, which start at the project.
func (p project) matching(globs ...string) (names []string) {
	sub, _ := fs.Sub(p.workspace, p.dir)
	for _, glob := range globs {
		found, _ := fs.Glob(sub, glob)
		names = append(names, found...)
	}
	return names
}

// first returns the first of the names that exists, or nothing.
func (p project) first(names ...string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return p.has(name) }); i >= 0 {
		return names[i]
	}
	return ""
}

// text returns the files one after the other, with Unix line endings.
func (p project) text(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.Write(p.read(name))
		text.WriteByte('\n')
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		if !strings.Contains(glob, "*") {
			return glob == name
		}
		matched, _ := path.Match(glob, name)
		return matched
	})
}

// captured returns the first group of each match.
func captured(pattern *regexp.Regexp, text string) (groups []string) {
	for _, m := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, m[1])
	}
	return groups
}
