package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/order"
)

// move is a submodule at another commit, or removed.
type move struct {
	File
	// inside is what that does to the base's tree, which holds a submodule's files.
	inside []File
	// fetched holds, by commit, the packs of those that the snapshot lacks.
	fetched map[string][]string
}

// pointerAt returns the base commit's entry for a submodule, or the zero Entry.
func (b *bench) pointerAt(name string) (Entry, error) {
	root := b.objects.treeOf(b.base.Commit)
	if root == "" {
		return Entry{}, nil
	}
	e, err := b.objects.at(root).entry(name)
	if !e.IsSubmodule() {
		e = Entry{}
	}
	return e, err
}

// resolveMove works out a move. Its files come from the submodule's own history or its remote, never from a
// box, so they are what anyone gets who checks the new commit out.
func (b *bench) resolveMove(ctx context.Context, pointer File) (*move, error) {
	m := &move{File: pointer, fetched: map[string][]string{}}
	return m, b.expand(ctx, m, pointer)
}

func (b *bench) expand(ctx context.Context, m *move, pointer File) error {
	checkedOut, err := b.objects.stored(pointer.Path)
	if err != nil || checkedOut.Mode != modeDirectory {
		return err
	}
	from, to := checkedOut.ID, git.FormatOf(b.base.Tree).Object("tree", nil).ID
	if pointer.New.IsSubmodule() {
		if err := b.ensureCommit(ctx, m, pointer); err != nil {
			return err
		}
		from, to = pointer.Old.ID, pointer.New.ID
	}
	files, err := Diff(ctx, b.repo, from, to)
	if err != nil {
		return err
	}
	for _, f := range files {
		if f.Path = pointer.Path + "/" + f.Path; !Trackable(f.Path) {
			return fmt.Errorf("it has a file that cannot be checked out, %.200q", f.Path)
		}
		if f.Old.IsSubmodule() {
			err = b.expand(ctx, m, f)
		} else {
			f.Old, err = b.objects.lookup(f.Path)
		}
		if err != nil {
			return err
		}
		m.inside = append(m.inside, f)
	}
	return nil
}

// ensureCommit sees to it that the bench has a submodule's new commit.
func (b *bench) ensureCommit(ctx context.Context, m *move, pointer File) error {
	if b.objects.reaches(pointer.Old.ID, pointer.New.ID) {
		return nil
	}
	if b.base.Fetch == nil {
		return errors.New("the snapshot lacks that commit")
	}
	gitDir, err := os.MkdirTemp(b.dir, "fetched-")
	if err != nil {
		return err
	}
	if err := b.base.Fetch(ctx, pointer.Path, pointer.New.ID, gitDir); err != nil {
		return err
	}
	packs := filepath.Join(b.dir, "objects", "pack")
	if err := os.MkdirAll(packs, 0o700); err != nil {
		return err
	}
	files, err := os.ReadDir(filepath.Join(gitDir, "objects", "pack"))
	if err != nil {
		return err
	}
	for _, file := range files {
		kept := filepath.Join(packs, file.Name())
		if err := os.Rename(filepath.Join(gitDir, "objects", "pack", file.Name()), kept); err != nil {
			return err
		}
		m.fetched[pointer.New.ID] = append(m.fetched[pointer.New.ID], kept)
	}
	return nil
}

// reaches reports whether a commit is in the history of another, as far as the repository has that.
func (r *objectReader) reaches(from, wanted string) bool {
	seen := map[string]bool{from: true}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		content, err := r.read(queue[0], maxRules)
		if err == nil && queue[0] == wanted {
			return true
		}
		header, _, _ := strings.Cut(string(content), "\nauthor ")
		for line := range strings.SplitSeq(header, "\n") {
			if parent, ok := strings.CutPrefix(line, "parent "); ok && git.IsID(parent) && !seen[parent] {
				seen[parent], queue = true, append(queue, parent)
			}
		}
	}
	return false
}

// followPointers makes the submodules' new commits the base that the box's files are compared with. It
// returns the pointers that go in the patch.
func (c *capture) followPointers(ctx context.Context) (moved []File, err error) {
	for _, pointer := range c.pointers {
		if pointer.Old, err = c.pointerAt(pointer.Path); err != nil {
			return nil, err
		}
		if !pointer.Old.Exists() || pointer.Old == pointer.New {
			continue
		}
		m, err := c.resolveMove(ctx, pointer)
		if err != nil {
			c.leaveOut(pointer.Path, fmt.Sprintf("the submodule's move to commit %.12s, of which the change has only the files: %v", pointer.New.ID, err))
			continue
		}
		if c.touchesProtected(m) {
			c.Protected = append(c.Protected, pointer.Path)
			continue
		}
		c.objects.move(m.inside)
		moved = append(moved, pointer)
	}
	return moved, nil
}

func (c *capture) touchesProtected(m *move) bool {
	protected := func(f File) bool { return order.Matches(c.rules.Protect, f.Path) }
	return protected(m.File) || slices.ContainsFunc(m.inside, protected)
}
