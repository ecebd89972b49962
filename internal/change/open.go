package change

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
)

// Change is a patch that has been applied to its base, outside any box. What reaches a box from here
// is exactly what git apply gives anyone else.
type Change struct {
	Files []File // Sorted by path. A moved submodule is one, and so is each file that differs inside it.
	moves []*move
	bench *bench // Nil for an empty patch.
}

// Open applies a patch to its base, in a directory of its own below scratch. The caller closes it.
func Open(ctx context.Context, base Base, scratch string, patch io.Reader) (*Change, error) {
	first := make([]byte, 1)
	if _, err := io.ReadFull(patch, first); errors.Is(err, io.EOF) {
		return &Change{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the change: %w", err)
	}
	b, err := newBench(ctx, base, scratch)
	if err != nil {
		return nil, err
	}
	c := &Change{bench: b}
	if err := c.load(ctx, io.MultiReader(bytes.NewReader(first), patch)); err != nil {
		return nil, errors.Join(fmt.Errorf("apply the change to its base: %w", err), b.close())
	}
	return c, nil
}

func (c *Change) load(ctx context.Context, patch io.Reader) error {
	file := filepath.Join(c.bench.dir, "patch")
	f, err := os.Create(file)
	if err != nil {
		return err
	}
	pointers, err := SplitPointers(patch, f)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	for _, pointer := range pointers {
		if err := c.move(ctx, pointer); err != nil {
			return fmt.Errorf("move the submodule %s: %w", pointer.Path, err)
		}
	}
	if err := c.edit(ctx, file); err != nil {
		return err
	}
	return c.addMoves(ctx)
}

func (c *Change) move(ctx context.Context, pointer File) error {
	old, err := c.bench.pointerAt(pointer.Path)
	if err != nil {
		return err
	}
	if old != pointer.Old {
		return fmt.Errorf("the base does not have it at commit %.12s", pointer.Old.ID)
	}
	m, err := c.bench.resolveMove(ctx, pointer)
	if err != nil {
		return err
	}
	c.bench.objects.move(m.inside)
	c.moves = append(c.moves, m)
	return nil
}

// addMoves puts the submodules' files beneath the edits, which were made on top of them.
func (c *Change) addMoves(ctx context.Context) error {
	var added []File
	for _, m := range c.moves {
		for _, f := range append([]File{m.File}, m.inside...) {
			if i, edited := c.search(f.Path); edited {
				c.Files[i].Old = f.Old
			} else {
				added = append(added, f)
			}
		}
	}
	if len(added) == 0 {
		return nil
	}
	c.Files = append(c.Files, added...)
	slices.SortFunc(c.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return c.bench.index(ctx, slices.DeleteFunc(added, File.isPointer), func(f File) Entry { return f.New })
}

// isPointer reports whether it is a submodule that is added, moved or removed, and so has no content.
func (f File) isPointer() bool { return cmp.Or(f.New, f.Old).IsSubmodule() }

// Paths lists, sorted, the paths that the patch in a file touches.
func Paths(ctx context.Context, file string) (paths []string, err error) {
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		return nil, err
	}
	if file, err = filepath.Abs(file); err != nil {
		return nil, err
	}
	// Git names only the new side of a rename, so the patch is listed in both directions.
	for _, direction := range []string{"--no-reverse", "--reverse"} {
		listing, err := git.Repo{}.Output(ctx, nil, "apply", "--numstat", "-z", direction, file)
		if err != nil {
			return nil, err
		}
		for _, row := range git.SplitZ(string(listing)) {
			paths = append(paths, strings.SplitN(row, "\t", 3)[2])
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// edit applies the patch in a file.
func (c *Change) edit(ctx context.Context, file string) error {
	b := c.bench
	paths, err := Paths(ctx, file)
	if err != nil || len(paths) == 0 {
		return err
	}
	for _, name := range paths {
		old, err := b.objects.lookup(name)
		if err != nil {
			return err
		}
		c.Files = append(c.Files, File{Path: name, Old: old})
	}
	if err := b.stageAttributes(paths); err != nil {
		return err
	}
	if err := b.maskAttributes(c.Files); err != nil {
		return err
	}
	if err := b.index(ctx, c.Files, func(f File) Entry { return f.Old }); err != nil {
		return err
	}
	if err := b.repo.Run(ctx, nil, nil, "apply", "--cached", "--whitespace=nowarn", file); err != nil {
		return err
	}
	listing, err := b.repo.Output(ctx, nil, "ls-files", "--stage", "-z")
	for _, row := range git.SplitZ(string(listing)) {
		entry, name, _ := strings.Cut(row, "\t")
		if i, found := slices.BinarySearch(paths, name); found {
			parts := strings.Fields(entry)
			c.Files[i].New = Entry{Mode: parts[0], ID: parts[1]}
		}
	}
	return err
}

// Close removes the scratch directory.
func (c *Change) Close() error {
	if c.bench == nil {
		return nil
	}
	return c.bench.close()
}

// Read returns the content of one side of a file, as git stores it: nil if that side does not exist,
// and ErrTooLarge above limit. It is not safe for concurrent use.
func (c *Change) Read(e Entry, limit int64) ([]byte, error) {
	if !e.Exists() {
		return nil, nil
	}
	if e.IsSubmodule() {
		return []byte("Subproject commit " + e.ID + "\n"), nil
	}
	return c.bench.objects.read(e.ID, limit)
}

// Touches reports whether match is true of any changed path.
func (c *Change) Touches(match func(path string) bool) bool {
	return slices.ContainsFunc(c.Files, func(f File) bool { return match(f.Path) })
}

// Rewrite returns the same file with other content, as git would store it, for Apply and Commit.
func (c *Change) Rewrite(_ context.Context, f File, content []byte) (File, error) {
	blob := git.FormatOf(c.bench.base.Tree).Object("blob", content)
	name, loose := blob.Loose()
	if objects := filepath.Join(c.bench.dir, "objects"); !tree.Exists(filepath.Join(objects, name)) {
		if err := writeBelow(objects, name, loose); err != nil {
			return File{}, fmt.Errorf("rewrite %s: %w", f.Path, err)
		}
	}
	mode := git.ModeFile
	if cmp.Or(f.New, f.Old).IsExecutable() {
		mode = git.ModeExecutable
	}
	f.New = Entry{mode, blob.ID}
	return f, nil
}

func (c *Change) search(name string) (int, bool) {
	return slices.BinarySearchFunc(c.Files, name, func(f File, name string) int { return strings.Compare(f.Path, name) })
}

// find returns the change's own File for a path.
func (c *Change) find(name string) (File, bool) {
	i, found := c.search(name)
	if !found {
		return File{}, false
	}
	return c.Files[i], true
}

// after returns what a path is once the whole change is applied.
func (c *Change) after(name string) (Entry, error) {
	if f, found := c.find(name); found {
		return f.New, nil
	}
	return c.bench.objects.lookup(name)
}
