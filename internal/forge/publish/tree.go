package publish

import (
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/drydock/drydock/internal/change"
)

type encoder interface {
	Encode(plumbing.EncodedObject) error
}

type rawBlob []byte

func (b rawBlob) Encode(o plumbing.EncodedObject) error {
	o.SetType(plumbing.BlobObject)
	w, err := o.Writer()
	if err == nil {
		_, err = w.Write(b)
	}
	return err
}

func put(objects storer.EncodedObjectStorer, e encoder) (plumbing.Hash, error) {
	o := objects.NewEncodedObject()
	if err := e.Encode(o); err != nil {
		return plumbing.ZeroHash, err
	}
	return objects.SetEncodedObject(o)
}

// editTree stores a tree with the files' new sides, and says how many entries it has. A zero id is a
// new directory. Only the trees above the files are read, so the cost grows with the change.
func editTree(objects storer.EncodedObjectStorer, id plumbing.Hash, files []change.File) (plumbing.Hash, int, error) {
	entries := map[string]object.TreeEntry{}
	if !id.IsZero() {
		tree, err := object.GetTree(objects, id)
		if err != nil {
			return id, 0, err
		}
		for _, e := range tree.Entries {
			entries[e.Name] = e
		}
	}
	var written []change.File
	below := map[string][]change.File{}
	for _, f := range files {
		if dir, rest, nested := strings.Cut(f.Path, "/"); nested {
			below[dir] = append(below[dir], change.File{Path: rest, New: f.New})
		} else if f.New.Exists() {
			written = append(written, f)
		} else {
			delete(entries, f.Path)
		}
	}
	// Deletions, then directories, then files: one name may be a file on one side and a directory on the other.
	for dir, files := range below {
		inner, size, err := editTree(objects, entries[dir].Hash, files)
		if err != nil {
			return id, 0, err
		}
		entries[dir] = object.TreeEntry{Name: dir, Mode: filemode.Dir, Hash: inner}
		if size == 0 {
			delete(entries, dir)
		}
	}
	for _, f := range written {
		mode, err := filemode.New(f.New.Mode)
		if err != nil {
			return id, 0, err
		}
		entries[f.Path] = object.TreeEntry{Name: f.Path, Mode: mode, Hash: plumbing.NewHash(f.New.ID)}
	}
	sorted := slices.Collect(maps.Values(entries))
	sort.Sort(object.TreeEntrySorter(sorted))
	id, err := put(objects, &object.Tree{Entries: sorted})
	return id, len(sorted), err
}
