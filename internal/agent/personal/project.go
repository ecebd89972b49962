package personal

import (
	"crypto/sha1"
	"crypto/sha256"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/index"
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

// checkout tells the user's own files in a Project from the repository's.
type checkout struct {
	Project
	top   string // Dir with no link in it, or "".
	index func() *index.Index
}

func (p Project) open() *checkout {
	c := &checkout{Project: p, index: sync.OnceValue(p.readIndex)}
	if p.Dir != "" {
		c.top, _ = filepath.EvalSymlinks(p.Dir) // One that is gone has no files.
	}
	return c
}

// readIndex returns what git tracks now, which after a switch of branches is not what the source has.
func (p Project) readIndex() *index.Index {
	gitDir := filepath.Join(p.Dir, ".git")
	if text, err := input.ReadFile(gitDir); err == nil { // A linked work tree.
		if gitDir = strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")); !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(p.Dir, gitDir)
		}
	}
	data, _ := os.ReadFile(filepath.Join(gitDir, "index")) // It need not be a repository.
	for _, format := range []git.Format{sha1.Size, sha256.Size} {
		if x, err := index.Parse(data, format); err == nil {
			return x
		}
	}
	return &index.Index{}
}

// isTheirs reports whether a path, whose directory has no link in it, is the repository's.
func (c *checkout) isTheirs(onHost string) bool {
	name, err := filepath.Rel(c.top, onHost)
	return c.top != "" && err == nil && filepath.IsLocal(name) && !c.isOwn(filepath.ToSlash(name))
}

// isOwn reports whether a file is the user's and not the repository's: git ignores it, and neither the source nor the index has it.
func (c *checkout) isOwn(name string) bool {
	if _, err := os.Lstat(filepath.Join(c.Snapshot, name)); err == nil || !c.ignores(name) {
		return false
	}
	return !slices.ContainsFunc(prefixesOf(name), func(prefix string) bool { // A submodule has one entry for all its files.
		_, isTracked := c.index().Find(prefix)
		return isTracked
	})
}

func (p Project) ignores(name string) bool {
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
