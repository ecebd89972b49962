package personal

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/drydock/drydock/internal/base/input"
)

// Project is the user's checkout, from which a run's source was taken. The zero Project has no files.
type Project struct {
	Dir string
	// StartIn is the directory of it in which the agent starts. Agents read instructions from there up.
	StartIn string
	// Exclude has the patterns of the user's own exclude files.
	Exclude []string
	// Snapshot is a directory with the source as the box has it.
	Snapshot string
}

// directories returns the top, and each directory down to StartIn.
func (p Project) directories() []string {
	if p.Dir == "" {
		return nil
	}
	return append([]string{"."}, prefixesOf(path.Clean(p.StartIn))...)
}

// prefixesOf returns a, a/b and a/b/c for a/b/c.
func prefixesOf(name string) []string {
	if name == "." || !fs.ValidPath(name) {
		return nil
	}
	return append(prefixesOf(path.Dir(name)), name)
}

// onHost returns where a path is in the checkout. It is "" if a link of the repository's own is on the way, since
// that could lead to any file of the user's.
func (p Project) onHost(name string) string {
	if p.Dir == "" {
		return ""
	}
	for _, prefix := range prefixesOf(name) {
		info, err := os.Lstat(filepath.Join(p.Dir, prefix))
		if err != nil || info.Mode()&fs.ModeSymlink != 0 && !p.isOwn(prefix) {
			return ""
		}
	}
	return filepath.Join(p.Dir, name)
}

// isOwn reports whether a file is the user's and not the repository's: git ignores it, and the source lacks it.
func (p Project) isOwn(name string) bool {
	if _, err := os.Lstat(filepath.Join(p.Snapshot, name)); err == nil {
		return false
	}
	patterns, parts := parsePatterns(p.Exclude, nil), strings.Split(name, "/")
	for i := range parts {
		text, _ := input.ReadFile(filepath.Join(p.Dir, filepath.Join(parts[:i]...), ".gitignore")) // Most directories have none.
		patterns = append(patterns, parsePatterns(strings.Split(string(text), "\n"), parts[:i])...)
		if gitignore.NewMatcher(patterns).Match(parts[:i+1], i < len(parts)-1) {
			return true
		}
	}
	return false
}

func parsePatterns(lines, dir []string) (patterns []gitignore.Pattern) {
	for _, line := range lines {
		if line = strings.TrimSuffix(line, "\r"); strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, dir))
		}
	}
	return patterns
}
