package files

import (
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/base/tree"
)

// Glob emits the regular files that match any of the patterns.
func (a *Area) Glob(patterns []string, emit Emit) error {
	seen := map[string]bool{}
	for _, given := range patterns {
		pattern, err := tree.Clean(given)
		if err != nil {
			return err
		}
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a valid pattern", given)
		}
		base, _ := doublestar.SplitPattern(pattern)
		if base, err = tree.Clean(base); err != nil {
			return err
		}
		depth, anyDepth := strings.Count(pattern, "/"), strings.Contains(pattern, "**")
		err = a.walkPath(base, func(_ *os.Root, name string, info fs.FileInfo) error {
			if info.IsDir() && name != "." && !anyDepth && strings.Count(name, "/") >= depth {
				return fs.SkipDir
			}
			if !info.Mode().IsRegular() || seen[name] || !doublestar.MatchUnvalidated(pattern, name) {
				return nil
			}
			seen[name] = true
			e, _ := entry(name, info)
			return emit(e)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
