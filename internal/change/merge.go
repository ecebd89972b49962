package change

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

// Merged is a change merged into another base. A file that both edited on the same lines has conflict markers.
type Merged struct {
	Conflicts []Conflict // Sorted.

	from     Base
	bench    *bench // On the new base.
	pointers []File // The change's moves of submodules that are still to be made.
	before   string // The old base's tree with the change.
	moved    string // The new base's tree with those moves.
	after    string
}

// Merge does to c what git rebase would, renames included, in a directory of its own below scratch.
// The caller closes the result, before it closes c.
func Merge(ctx context.Context, c *Change, from, onto Base, scratch string) (*Merged, error) {
	borrowed := []string{filepath.Join(from.GitDir, "objects")}
	if c.bench != nil {
		borrowed = append(borrowed, filepath.Join(c.bench.dir, "objects"))
	}
	b, err := newBench(ctx, onto, scratch, borrowed...)
	if err != nil {
		return nil, err
	}
	m := &Merged{bench: b, from: from}
	if err := m.merge(ctx, c); err != nil {
		return nil, errors.Join(fmt.Errorf("merge the change into commit %.12s: %w", onto.Commit, err), b.close())
	}
	slices.SortFunc(m.Conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	return m, nil
}

// Close removes the scratch directory.
func (m *Merged) Close() error { return m.bench.close() }

func (m *Merged) merge(ctx context.Context, c *Change) error {
	b, from := m.bench, m.from
	// Edits inside a moved submodule were made on top of the move, so only they are merged as files.
	var movedThen, movedNow []File
	for _, made := range c.moves {
		again, err := m.moveAgain(ctx, made.File)
		if err != nil {
			return fmt.Errorf("move the submodule %s: %w", made.Path, err)
		}
		movedThen, movedNow = append(movedThen, made.inside...), append(movedNow, again...)
	}
	ancestor, err := b.treeWith(ctx, from.Tree, movedThen)
	if err != nil {
		return err
	}
	if m.before, err = b.treeWith(ctx, from.Tree, c.Files); err != nil {
		return err
	}
	if m.moved, err = b.treeWith(ctx, b.base.Tree, movedNow); err != nil {
		return err
	}
	m.after, err = m.mergeTrees(ctx, ancestor)
	return err
}

// moveAgain makes one of the change's moves on the new base, and returns what that does to the submodule's files.
func (m *Merged) moveAgain(ctx context.Context, pointer File) ([]File, error) {
	now, err := m.bench.pointerAt(pointer.Path)
	if err != nil || now == pointer.New {
		return nil, err
	}
	if now != pointer.Old {
		wanted := "removed it"
		if pointer.New.Exists() {
			wanted = "moved it to commit " + pointer.New.ID
		}
		m.Conflicts = append(m.Conflicts, Conflict{pointer.Path, "the submodule is as the new base has it, and the change had " + wanted})
		return nil, nil
	}
	made, err := m.bench.resolveMove(ctx, pointer)
	m.pointers = append(m.pointers, pointer)
	return made.inside, err
}

// treeWith stores a tree with the new side of some files, and leaves it in the index.
func (b *bench) treeWith(ctx context.Context, tree string, files []File) (string, error) {
	if err := b.repo.Run(ctx, nil, nil, "read-tree", tree); err != nil {
		return "", err
	}
	if err := b.index(ctx, slices.DeleteFunc(slices.Clone(files), File.isPointer), func(f File) Entry { return f.New }); err != nil {
		return "", err
	}
	return b.repo.Line(ctx, "write-tree", "--missing-ok")
}

// mergeTrees merges into the index, which holds m.moved. It uses merge-recursive, since merge-tree needs git 2.38.
// That writes the files that it merges, and so gets a work tree of its own, which nothing else reads.
func (m *Merged) mergeTrees(ctx context.Context, ancestor string) (string, error) {
	repo := m.bench.repo.With("GITHEAD_"+m.moved+"="+baseLabel, "GITHEAD_"+m.before+"="+changeLabel)
	repo.WorkTree = filepath.Join(m.bench.dir, "merging")
	if err := os.Mkdir(repo.WorkTree, 0o700); err != nil {
		return "", err
	}
	err := repo.Run(ctx, nil, nil, "-c", "merge.directoryRenames=true", "merge-recursive", ancestor, "--", m.moved, m.before)
	if git.ExitCode(err) == 1 {
		err = m.stageConflicts(ctx, repo)
	}
	if err != nil {
		return "", err
	}
	return repo.Line(ctx, "write-tree", "--missing-ok")
}

// sides is what an index has of an unmerged path, each as a mode and an id, or empty.
type sides struct{ ancestor, base, change string }

func unmergedIn(ctx context.Context, repo git.Repo) (map[string]sides, error) {
	listing, err := repo.Output(ctx, nil, "ls-files", "--unmerged", "-z")
	unmerged := map[string]sides{}
	for _, row := range git.SplitZ(string(listing)) {
		staged, name, _ := strings.Cut(row, "\t")
		s := unmerged[name]
		switch entry := staged[:len(staged)-2]; staged[len(staged)-1] {
		case '1':
			s.ancestor = entry
		case '2':
			s.base = entry
		default:
			s.change = entry
		}
		unmerged[name] = s
	}
	return unmerged, err
}

// stageConflicts notes the unmerged paths, and stages one file for each, or none.
func (m *Merged) stageConflicts(ctx context.Context, repo git.Repo) error {
	unmerged, err := unmergedIn(ctx, repo)
	if err != nil {
		return err
	}
	// Where a file meets a directory, git gives the file another name.
	displaced, err := repo.Output(ctx, nil, "ls-files", "--others", "-z")
	if err != nil {
		return err
	}
	var entries, written bytes.Buffer
	for name, s := range unmerged {
		file := filepath.Join(repo.WorkTree, name)
		reason := describeConflict(s, file)
		m.Conflicts = append(m.Conflicts, Conflict{name, reason})
		fmt.Fprintf(&entries, "0 %s\t%s\x00", strings.Repeat("0", len(m.moved)), name)
		switch info, err := os.Lstat(file); {
		case reason == cannotMerge: // The change's version may exist nowhere else.
			fmt.Fprintf(&entries, "%s\t%s\x00", s.change, name)
		case err == nil && !info.IsDir():
			written.WriteString(name + "\x00")
		case errors.Is(err, fs.ErrNotExist) && s.base != "": // Git takes it to be checked out already.
			fmt.Fprintf(&entries, "%s\t%s\x00", s.base, name)
		}
	}
	if err := repo.Run(ctx, &entries, nil, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	written.Write(displaced)
	return repo.Run(ctx, &written, nil, "-c", "core.safecrlf=false", "update-index", "--add", "--replace", "-z", "--stdin")
}

// Patch writes the change as a patch against the new base, and returns the paths that it touches.
func (m *Merged) Patch(ctx context.Context, patch io.Writer) (paths []string, err error) {
	b := m.bench
	files, err := Diff(ctx, b.repo, m.moved, m.after)
	if err != nil {
		return nil, err
	}
	if err := b.withIndex("pointers").diff(ctx, m.pointers, patch, "--no-renames", "--ignore-submodules=none"); err != nil {
		return nil, err
	}
	if err := b.stageAttributes(PathsOf(files)); err != nil {
		return nil, err
	}
	paths = PathsOf(slices.Concat(m.pointers, files))
	slices.Sort(paths)
	return paths, b.withIndex("edits").diff(ctx, files, patch, "-M", "-l400")
}
