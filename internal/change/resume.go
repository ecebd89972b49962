package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drydock/drydock/internal/sandbox"
)

// Resume is Apply for a box whose change will be captured again. It also tells the box's git what the files
// alone do not show: that an ignored file was added, and where a submodule stands.
func (c *Change) Resume(ctx context.Context, box *sandbox.Box, files []File) error {
	if len(files) == 0 {
		return nil
	}
	k, err := c.newCommitter(ctx, box, files)
	if err != nil {
		return fmt.Errorf("resume the change: %w", err)
	}
	defer k.snapshot.Close()
	staged, err := k.forced(ctx, files)
	if err != nil {
		return fmt.Errorf("resume the change: %w", err)
	}
	for _, m := range c.moves {
		if slices.Contains(files, m.File) {
			staged = slices.Concat(staged, []File{m.File}, m.inside)
		}
	}
	if len(staged) == 0 {
		return c.Apply(ctx, box, files)
	}
	k.rounds = []round{{files: staged}}
	return c.write(ctx, box, files, k)
}

// forced returns the new files that the change's own ignore rules exclude.
func (k *committer) forced(ctx context.Context, files []File) ([]File, error) {
	var added []string
	for _, f := range files {
		if !f.Old.Exists() && !f.New.IsSubmodule() {
			added = append(added, f.Path)
		}
	}
	ignored, err := k.bench.ignored(ctx, added, k.snapshot.read(ExcludeFile, maxRules), func(name string) ([]byte, error) {
		f, changed := k.find(name)
		if !changed {
			return k.snapshot.read(name, maxRules), nil
		}
		content, err := k.Read(f.New, maxRules)
		if errors.Is(err, ErrTooLarge) {
			return nil, nil
		}
		return content, err
	})
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return !ignored[f.Path] }), err
}
