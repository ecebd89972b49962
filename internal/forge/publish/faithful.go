package publish

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
)

// lfsServer is source.LargeFiles.
type lfsServer interface {
	Import(ctx context.Context, objects []git.Pointer) (ids []string, err error)
	Upload(ctx context.Context, objects []git.Pointer, read git.LFSContent) error
}

// lfsFile is a file of the base commit whose content LFS keeps.
type lfsFile struct {
	git.Pointer
	path string
	mode filemode.FileMode
}

// checkFaithful refuses a change to what a workspace shows as plain files, and the repository keeps where
// no pull request can reach. It returns the files that the change touches and LFS keeps.
func checkFaithful(ctx context.Context, repo git.Repo, scratch string, parent *object.Commit, patch *os.File) ([]lfsFile, error) {
	tree, err := parent.Tree()
	if err != nil {
		return nil, err
	}
	paths, err := editedPaths(ctx, scratch, patch)
	if err != nil {
		return nil, err
	}
	var attributes bytes.Buffer
	seen := map[string]bool{}
	for _, name := range paths {
		for at := name; !seen[at]; at = path.Dir(at) {
			seen[at] = true
			if e, err := tree.FindEntry(at); err == nil && e.Mode == filemode.Submodule {
				return nil, refuse("the change edits %s, in the submodule %s, and one pull request cannot hold that", name, at)
			}
			rules := path.Join(at, ".gitattributes")
			if e, err := tree.FindEntry(rules); err == nil && e.Mode.IsRegular() {
				fmt.Fprintf(&attributes, "100644 %s\t%s\x00", e.Hash, rules)
			}
		}
	}
	if attributes.Len() == 0 {
		return nil, nil
	}
	indexed := repo.With("GIT_INDEX_FILE=" + filepath.Join(scratch, "attributes.index"))
	if err := indexed.Run(ctx, &attributes, nil, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	answers, err := indexed.Output(ctx, strings.NewReader(strings.Join(paths, "\x00")+"\x00"), "check-attr", "--cached", "-z", "--stdin", "filter")
	if err != nil {
		return nil, err
	}
	var large []lfsFile
	filters := git.ParseAttributes(answers)
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		if filters[name] != change.LFS {
			return nil, refuseFiltered(name, filters[name])
		}
		if f, ok := pointerIn(tree, name); ok {
			large = append(large, f)
		}
	}
	return large, nil
}

// refuseFiltered is for a filter such as encryption, where the repository does not want the file's own bytes.
func refuseFiltered(name, filter string) error {
	return refuse("the change edits %s, which the repository stores through the filter %q; commit it with your own git", name, filter)
}

// editedPaths lists the paths of a patch, but for the submodules that it only moves or removes.
func editedPaths(ctx context.Context, scratch string, patch *os.File) ([]string, error) {
	edits, err := os.CreateTemp(scratch, "edits-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(edits.Name())
	defer edits.Close()
	if _, err := patch.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if _, err := change.SplitPointers(patch, edits); err != nil {
		return nil, err
	}
	return change.Paths(ctx, edits.Name())
}

func pointerIn(tree *object.Tree, name string) (lfsFile, bool) {
	f, err := tree.File(name)
	if err != nil || f.Mode == filemode.Symlink || f.Size > git.MaxPointerSize {
		return lfsFile{}, false
	}
	content, _ := f.Contents() // What cannot be read is no pointer, and the patch then does not apply.
	pointer, ok := git.ParsePointer([]byte(content))
	return lfsFile{pointer, name, f.Mode}, ok
}

// withContent returns a tree in which these files have their content, as they had in the workspace.
func withContent(ctx context.Context, objects storer.EncodedObjectStorer, large lfsServer, tree plumbing.Hash, files []lfsFile) (string, error) {
	if len(files) == 0 {
		return tree.String(), nil
	}
	var pointers []git.Pointer
	for _, f := range files {
		pointers = append(pointers, f.Pointer)
	}
	ids, err := large.Import(ctx, pointers)
	if err != nil {
		return "", err
	}
	var filled []change.File
	for i, f := range files {
		filled = append(filled, change.File{Path: f.path, New: change.Entry{Mode: fmt.Sprintf("%o", uint32(f.mode)), ID: ids[i]}})
	}
	tree, _, err = editTree(objects, tree, filled)
	return tree.String(), err
}
