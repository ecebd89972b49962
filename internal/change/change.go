// Package change turns what an agent did in a box into a patch, and a patch back into files in a box.
//
// Nothing in the box is trusted, its .git least of all. The box only lists and sends files; git runs
// outside, on the snapshot's own copy of the base tree, with an index that holds just the changed
// paths. So the cost grows with the change and not the repository, and whatever the agent committed,
// stashed or configured, the change is its files against the base. Its index and its HEADs are read as
// data, for what files cannot show: one that was added though ignored or is no longer tracked, and a
// submodule's commit.
package change

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
)

// modeDirectory is a directory's mode as a tree object holds it.
const modeDirectory = "40000"

const attributesFile = ".gitattributes"

// CheckedOutRef names, in a base's repository, its tree as it was before any Absorb.
const CheckedOutRef = "refs/drydock/tree"

// UncommittedMessage is that of a base commit which holds a work tree's edits, on top of its HEAD.
const UncommittedMessage = "Uncommitted changes"

// Base is what a change is made against.
type Base struct {
	GitDir    string // A bare repository that no box can reach.
	Commit    string
	Tree      string // The commit's, with the files of its submodules and the content of its LFS files.
	Workspace string // The snapshot's files: Tree, and what setup did to it.
	// Fetch, if set, makes in gitDir a repository with one commit of a submodule, from its remote.
	Fetch func(ctx context.Context, submodule, commit, gitDir string) error
}

// Entry is a file as git stores it. The zero Entry is no file.
type Entry struct{ Mode, ID string }

// Exists reports whether there is a file.
func (e Entry) Exists() bool { return e.Mode != "" }

// IsSymlink reports whether the file is a symbolic link, whose content is its target.
func (e Entry) IsSymlink() bool { return e.Mode == git.ModeSymlink }

// IsSubmodule reports whether the entry is a submodule's pointer, whose id is a commit.
func (e Entry) IsSubmodule() bool { return e.Mode == git.ModeGitlink }

// IsExecutable reports whether the file is a program.
func (e Entry) IsExecutable() bool { return e.Mode == git.ModeExecutable }

// File is one path that a change touches. A rename is two.
type File struct {
	Path     string
	Old, New Entry
}

// bench is a scratch repository over a base: new objects go to it, old ones are borrowed.
type bench struct {
	base    Base
	dir     string
	repo    git.Repo
	objects *objectReader
}

// newBench also borrows from more directories of objects.
func newBench(ctx context.Context, base Base, scratch string, more ...string) (*bench, error) {
	dir, err := os.MkdirTemp(scratch, "change-")
	if err != nil {
		return nil, err
	}
	objects, work := filepath.Join(dir, "objects"), filepath.Join(dir, "work")
	if err := os.Mkdir(work, 0o700); err != nil {
		return nil, err
	}
	alternates := Quote(filepath.Join(base.GitDir, "objects")) + "\n"
	for _, borrowed := range more {
		alternates += Quote(borrowed) + "\n"
	}
	if err := writeBelow(objects, "info/alternates", []byte(alternates)); err != nil {
		return nil, err
	}
	repo := git.Repo{GitDir: base.GitDir, WorkTree: work, Env: []string{"GIT_OBJECT_DIRECTORY=" + objects, "GIT_INDEX_FILE=" + filepath.Join(dir, "index")}}
	return &bench{base: base, dir: dir, repo: repo, objects: readObjects(ctx, repo, base.Tree)}, nil
}

func (b *bench) close() error {
	b.objects.close()
	return tree.Remove(b.dir)
}

// withIndex returns the same bench with another index, which starts empty.
func (b *bench) withIndex(name string) *bench {
	other := *b
	other.repo = b.repo.With("GIT_INDEX_FILE=" + filepath.Join(b.dir, name))
	return &other
}

// index sets one side of each file in the index. An entry that does not exist is removed.
func (b *bench) index(ctx context.Context, files []File, side func(File) Entry) error {
	var removals, entries bytes.Buffer
	for _, f := range files {
		if e := side(f); e.Exists() {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", e.Mode, e.ID, f.Path)
		} else {
			fmt.Fprintf(&removals, "0 %s\t%s\x00", strings.Repeat("0", len(b.base.Tree)), f.Path)
		}
	}
	removals.Write(entries.Bytes())
	return b.repo.Run(ctx, &removals, nil, "update-index", "-z", "--index-info")
}

// stageAttributes gives the work tree the base's attributes for these paths, and so hides the agent's.
func (b *bench) stageAttributes(paths []string) error {
	for dir := range Directories(paths) {
		name := path.Join(dir, attributesFile)
		e, err := b.objects.lookup(name)
		if err != nil {
			return err
		}
		if !e.Exists() || e.IsSymlink() || hasAttributesName(dir) {
			continue
		}
		content, err := b.objects.read(e.ID, maxRules)
		if err != nil {
			return err
		}
		if err := writeBelow(b.repo.WorkTree, name, content); err != nil {
			return err
		}
	}
	return nil
}

func hasAttributesName(name string) bool {
	return strings.Contains("/"+name+"/", "/"+attributesFile+"/")
}

// Directories returns every directory that holds one of the paths, at any depth, with "." for the top.
func Directories(paths []string) map[string]bool {
	dirs := map[string]bool{}
	for _, name := range paths {
		for dir := path.Dir(name); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return dirs
}

// createBelow makes a file in a directory that holds no symbolic links, since only we write there.
func createBelow(dir, name string) (*os.File, error) {
	full := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(full), 0o700); err != nil {
		return nil, err
	}
	return os.Create(full)
}

func writeBelow(dir, name string, content []byte) error {
	f, err := createBelow(dir, name)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// PathsOf returns those of the files.
func PathsOf(files []File) (paths []string) {
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	return paths
}

// Quote writes a path for git's line-based inputs.
func Quote(name string) string { return `"` + quoter.Replace(name) + `"` }
