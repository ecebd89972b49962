package change

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drydock/drydock/pkg/sandbox"
	"github.com/drydock/drydock/pkg/secret"
)

// MaxBytes bounds the files that one change adds or edits, in total.
const MaxBytes = 256 << 20

// Rules say what is not part of a change, besides what .gitignore files say.
type Rules struct {
	Protect   []string // Globs of paths that stay as they are in the snapshot.
	Generated []string // Globs of directories that tools fill. They count only where the base has no such directory.
	Secrets   *secret.Set
}

// Report says what went into a patch, and what could not.
type Report struct {
	Files     []string // Sorted.
	Protected []string // The agent touched them, to no effect.
	TooLarge  []string // Left out, largest first, to stay within MaxBytes.
	Leaks     []Leak   // Left out.
}

// Leak is a file that holds a secret's value.
type Leak struct{ Path, Secret string }

// capture is one run of Capture.
type capture struct {
	*bench
	Report
	box       *sandbox.Box
	rules     Rules
	snapshot  snapshotFiles
	generated map[string]bool // For each directory that was met, whether tools fill it.
}

// Capture writes the box's change as a patch for git apply. Nothing may be running in the box.
// It works in a directory of its own below scratch.
func Capture(ctx context.Context, box *sandbox.Box, base Base, rules Rules, scratch string, patch io.Writer) (_ Report, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("capture the change: %w", err)
		}
	}()
	entries, err := box.Changed(ctx, sandbox.Workspace)
	if err != nil || len(entries) == 0 {
		return Report{}, err
	}
	c, err := newCapture(ctx, box, base, rules, scratch)
	if err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, c.close()) }()

	if entries, err = c.choose(ctx, entries); err != nil {
		return Report{}, err
	}
	files, err := c.store(ctx, entries)
	if err != nil || len(files) == 0 {
		return c.Report, err
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	for _, f := range files {
		c.Files = append(c.Files, f.Path)
	}
	return c.Report, c.diff(ctx, files, patch)
}

func (b *bench) diff(ctx context.Context, files []File, patch io.Writer) error {
	if err := b.index(ctx, files, func(f File) Entry { return f.Old }); err != nil {
		return err
	}
	old, err := b.repo.Line(ctx, "write-tree")
	if err != nil {
		return err
	}
	if err := b.index(ctx, files, func(f File) Entry { return f.New }); err != nil {
		return err
	}
	if err := b.maskAttributes(files); err != nil {
		return err
	}
	// Detecting renames compares every deleted file with every added one, so -l bounds it.
	return b.repo.Run(ctx, nil, patch, "diff-index", "--cached", "--patch", "--binary", "--full-index", "-M", "-l400", old)
}

// maskAttributes keeps git from reading an attributes file that the change adds. Git looks in the
// index only when the work tree has none, so an empty one there is enough.
func (b *bench) maskAttributes(files []File) error {
	for _, f := range files {
		if dir, ok := strings.CutSuffix("/"+f.Path, "/"+attributesFile); ok && !hasAttributesName(dir) && (!f.Old.Exists() || f.Old.IsSymlink()) {
			if err := writeBelow(b.repo.WorkTree, f.Path, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
