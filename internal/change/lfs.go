package change

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"

	"github.com/drydock/drydock/internal/git"
)

// LFS is the filter of the files that git-lfs keeps.
const LFS = "lfs"

// Filters returns, by path, the filter that git would store each of these files through, if any. It goes
// by the attributes as the change leaves them.
func (c *Change) Filters(ctx context.Context, files []File) (map[string]string, error) {
	var paths []string
	var request bytes.Buffer
	for _, f := range files {
		if f.New.Mode == git.ModeFile || f.New.Mode == git.ModeExecutable {
			paths = append(paths, f.Path)
			request.WriteString(f.Path + "\x00")
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	repo := c.bench.withIndex("none").repo
	repo.WorkTree = filepath.Join(c.bench.dir, "filters")
	defer os.RemoveAll(repo.WorkTree)
	if named, err := c.stageFilters(repo.WorkTree, paths); err != nil || !named {
		return nil, err
	}
	answers, err := repo.Output(ctx, &request, "check-attr", "-z", "--stdin", "filter")
	return git.ParseAttributes(answers), err
}

// stageFilters writes the attributes files for these paths below dir, and reports whether any names a filter.
func (c *Change) stageFilters(dir string, paths []string) (named bool, err error) {
	for parent := range Directories(paths) {
		name := path.Join(parent, attributesFile)
		e, err := c.after(name)
		if err != nil {
			return false, err
		}
		if !e.Exists() || e.IsSymlink() || hasAttributesName(parent) {
			continue
		}
		content, err := c.Read(e, maxRules)
		if errors.Is(err, ErrTooLarge) {
			continue
		} else if err != nil {
			return false, err
		}
		if err := writeBelow(dir, name, content); err != nil {
			return false, err
		}
		named = named || bytes.Contains(content, []byte("filter="))
	}
	return named, nil
}

// PointerFor returns the pointer that git-lfs commits for a file's content. It commits as it is content
// that is a pointer already, or is empty.
func PointerFor(content []byte) (git.Pointer, bool) {
	if _, isPointer := git.ParsePointer(content); isPointer || len(content) == 0 {
		return git.Pointer{}, false
	}
	return git.PointerTo(content), true
}
