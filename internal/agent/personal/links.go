package personal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// People keep instructions and skills among their dotfiles, so links are followed. But a link can also be a repository's,
// a stranger's skill's, or one that an agent's patch left, and lead to any file of the user's.

const (
	skillFile = "SKILL.md"
	maxLinks  = 40
)

var (
	errTheirLink   = errors.New("a link of the repository's is on the way")
	errLeavesSkill = errors.New("it is a link out of its skill")
	errStrays      = errors.New("a link leads to it, and it is neither Markdown nor part of a skill")
)

// resolve is filepath.EvalSymlinks, but fails at a link that is the repository's.
func (c *checkout) resolve(name string) (string, error) {
	const separator = string(filepath.Separator)
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	resolved, rest := separator, strings.Split(name, separator)
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		if c.isTheirs(next) {
			return "", errTheirLink
		}
		if links++; links > maxLinks {
			return "", errors.New("its links form a loop")
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", err
		}
		if filepath.IsAbs(target) {
			resolved = separator
		}
		rest = append(strings.Split(target, separator), rest...)
	}
	return resolved, nil
}

// isInSkill reports whether a resolved path is a skill's directory, or in one.
func isInSkill(name string) bool {
	if strings.HasSuffix(name, skillFile) { // Nix keeps each file apart.
		return true
	}
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if _, err := os.Lstat(filepath.Join(name, skillFile)); err == nil {
			return true
		}
	}
	return false
}
