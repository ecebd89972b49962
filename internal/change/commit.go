package change

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/index"
	"github.com/drydock/drydock/internal/sandbox"
)

// The messages follow Conventional Commits, which is what a check on messages most often asks for.
const (
	changeMessage    = "chore: apply the change"
	bootstrapMessage = "chore: run the bootstrap"
)

// lfsAge is how far back an LFS file is dated. Git reads a file that is as new as the index, and
// without git-lfs would see that it is not its pointer.
const lfsAge = 2 * time.Second

// Commit does what Apply does, and also commits the files in the box's repository, whose tree and index
// are then as clean as the snapshot's were.
//
// It writes the objects, the index and the ref as plain files, so it needs no git in the box and runs none
// on what setup may have configured. A repository that setup has removed, or whose index it has split
// or made sparse, only gets the files, and the log says so.
func (c *Change) Commit(ctx context.Context, box *sandbox.Box, files []File, log io.Writer) error {
	if len(files) == 0 {
		return nil
	}
	k, err := c.newCommitter(ctx, box, files)
	if err != nil {
		return fmt.Errorf("commit the change: %w", err)
	}
	defer k.snapshot.Close()
	bootstrap, err := c.bench.absorbed(ctx)
	if err != nil {
		return fmt.Errorf("commit the change: %w", err)
	}
	k.rounds = []round{{bootstrap, bootstrapMessage}, {files, changeMessage}}
	if err := c.write(ctx, box, files, k); err != nil {
		return err
	}
	for _, dir := range slices.Sorted(maps.Keys(k.unusable)) {
		fmt.Fprintf(log, "the change is not committed in %q, so git there does not see it as CI would: %v\n", path.Join(sandbox.Workspace, dir), k.unusable[dir])
	}
	return nil
}

// round is files to stage, and the message to commit them with, if any.
type round struct {
	files   []File
	message string
}

// committer writes to a box's repositories.
type committer struct {
	*Change
	snapshot snapshotFiles
	inBox    reader // Its repository is not the snapshot's once setup has been undone.
	format   git.Format
	now      time.Time
	rounds   []round
	filters  map[string]string // By path.
	sizes    map[string]int64  // Of the files as they were sent.
	unusable map[string]error  // Why not, for each repository that takes no commit.
	out      *tar.Writer
}

func (c *Change) newCommitter(ctx context.Context, box *sandbox.Box, files []File) (k *committer, err error) {
	k = &committer{Change: c, format: git.FormatOf(c.bench.base.Tree), now: time.Now(), sizes: map[string]int64{}, unusable: map[string]error{}}
	k.inBox = func(name string, limit int64) []byte {
		content, _ := box.ReadFile(ctx, sandbox.Workspace, name, limit) // If the box is lost, so is the write.
		return content
	}
	if k.filters, err = c.Filters(ctx, files); err != nil {
		return nil, err
	}
	k.snapshot.Root, err = os.OpenRoot(c.bench.base.Workspace)
	return k, err
}

func (k *committer) dateOf(name string) time.Time {
	if k.filters[name] == LFS {
		return k.now.Add(-lfsAge)
	}
	return k.now
}

// date gives a file that is about to be sent the time that the index will have for it.
func (k *committer) date(h *tar.Header) {
	k.sizes[h.Name] = h.Size + int64(len(h.Linkname))
	sandbox.Date(h, k.dateOf(h.Name))
}

// repository is a checkout that gains commits.
type repository struct {
	*checkout
	dir     string
	index   *index.Index
	tree    string          // Its head's, unless setup made that commit.
	known   map[string]bool // Objects that were sent.
	inner   map[string]*repository
	touched bool
}

// send writes the rounds, whose files were sent before.
func (k *committer) send(w *tar.Writer) error {
	k.out = w
	top := k.open(".")
	if top == nil {
		return nil
	}
	for _, round := range k.rounds {
		if err := k.commit(top, round.files, round.message); err != nil {
			return err
		}
	}
	return k.finish(top)
}

func (k *committer) open(dir string) *repository {
	found := findCheckout(k.inBox, dir)
	if found == nil {
		k.unusable[dir] = errors.New("it is no git repository")
		return nil
	}
	staged, err := found.index(k.format)
	if err != nil {
		k.unusable[dir] = err
		return nil
	}
	return &repository{
		checkout: found, dir: dir, index: staged, tree: k.bench.objects.treeOf(found.head), known: map[string]bool{}, inner: map[string]*repository{},
	}
}

// commit stages these files in r and commits them, and does so first in each submodule that some are in.
func (k *committer) commit(r *repository, files []File, message string) error {
	if len(files) == 0 {
		return nil
	}
	if err := k.movePointers(r, files); err != nil {
		return err
	}
	var entries []index.Entry
	inside := map[string][]File{}
	for _, f := range files {
		if submodule := r.submoduleOf(f.Path); submodule != "" {
			inside[submodule] = append(inside[submodule], f)
		} else if !f.isPointer() {
			e, err := k.add(r, f)
			if err != nil {
				return err
			}
			entries = append(entries, e)
		}
	}
	for dir, files := range inside {
		inner := k.submodule(r, dir)
		if inner == nil {
			continue
		}
		if err := k.commit(inner, files, message); err != nil {
			return err
		}
		entries = append(entries, newIndexEntry(r.relative(dir), Entry{git.ModeGitlink, inner.head}))
	}
	r.index.Update(entries)
	r.touched = true
	if message == "" {
		return nil
	}
	return k.commitIndex(r, message)
}

// submodule returns the repository of one of r's submodules, or nil if it is not checked out.
func (k *committer) submodule(r *repository, dir string) *repository {
	if r.inner[dir] == nil {
		r.inner[dir] = k.open(dir)
	}
	return r.inner[dir]
}

// movePointers stages those of the files that are submodules of r's, and detaches each at its new commit.
func (k *committer) movePointers(r *repository, files []File) error {
	for _, f := range files {
		if !f.Old.IsSubmodule() && !f.New.IsSubmodule() || r.submoduleOf(f.Path) != "" {
			continue
		}
		r.index.Update([]index.Entry{newIndexEntry(r.relative(f.Path), f.New)})
		if !f.New.IsSubmodule() {
			delete(r.inner, f.Path)
			continue
		}
		inner := k.submodule(r, f.Path)
		if inner == nil {
			delete(k.unusable, f.Path) // One that is not checked out has only its pointer.
			continue
		}
		inner.ref, inner.head, inner.tree, inner.touched = "HEAD", f.New.ID, k.bench.objects.treeOf(f.New.ID), true
		if err := k.sendFetched(inner); err != nil {
			return err
		}
	}
	return nil
}

// sendFetched gives r its head, with no history, if that had to be fetched.
func (k *committer) sendFetched(r *repository) error {
	var packs []string
	for _, m := range k.moves {
		packs = append(packs, m.fetched[r.head]...)
	}
	if len(packs) == 0 {
		return nil
	}
	for _, pack := range packs {
		if err := k.copy(r.path("objects/pack/"+filepath.Base(pack)), pack); err != nil {
			return err
		}
	}
	return k.put(r.path("shallow"), append(r.read(r.path("shallow"), maxRules), r.head+"\n"...))
}

func (r *repository) relative(name string) string { return strings.TrimPrefix(name, r.dir+"/") }

// submoduleOf returns the submodule of r that a path is inside, or "".
func (r *repository) submoduleOf(name string) string {
	for dir := path.Dir(name); dir != r.dir; dir = path.Dir(dir) {
		if e, ok := r.index.Find(r.relative(dir)); ok && e.Mode == index.Gitlink {
			return dir
		}
	}
	return ""
}

func newIndexEntry(name string, e Entry) index.Entry {
	mode, _ := strconv.ParseUint(e.Mode, 8, 32) // No mode is no file.
	id, _ := hex.DecodeString(e.ID)
	return index.Entry{Path: name, Mode: uint32(mode), ID: id}
}

// add stores a file's content in r, and returns its entry for the index.
func (k *committer) add(r *repository, f File) (index.Entry, error) {
	if !f.New.Exists() {
		return index.Entry{Path: r.relative(f.Path)}, nil
	}
	id, err := k.storeBlob(r, f)
	if err != nil {
		return index.Entry{}, err
	}
	e := newIndexEntry(r.relative(f.Path), Entry{f.New.Mode, id})
	if size, sent := k.sizes[f.Path]; sent {
		e.Date(k.dateOf(f.Path), size)
	} else if info := k.snapshot.stat(f.Path); info != nil {
		e.Date(info.ModTime(), info.Size())
	}
	return e, nil
}

// commitIndex moves r's head to a commit of its index, unless it is one. merged are its other parents.
func (k *committer) commitIndex(r *repository, message string, merged ...string) error {
	top, trees := r.index.WriteTree()
	if top == r.tree && len(merged) == 0 {
		return nil
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "tree %s\n", top)
	if r.head != "" {
		fmt.Fprintf(&text, "parent %s\n", r.head)
	}
	for _, parent := range merged {
		fmt.Fprintf(&text, "parent %s\n", parent)
	}
	fmt.Fprintf(&text, "author %[1]s %[2]d +0000\ncommitter %[1]s %[2]d +0000\n\n%[3]s\n", git.Identity, k.now.Unix(), message)
	commit := k.format.Object("commit", text.Bytes())
	for _, o := range append(trees, commit) {
		if err := k.store(r, o); err != nil {
			return err
		}
	}
	r.head, r.tree = commit.ID, top
	return nil
}

func (k *committer) store(r *repository, o git.Object) error {
	if r.known[o.ID] {
		return nil
	}
	r.known[o.ID] = true
	name, content := o.Loose()
	return k.put(r.path("objects/"+name), content)
}

// finish writes the index and the ref of r, and of its submodules.
func (k *committer) finish(r *repository) error {
	if r == nil || !r.touched {
		return nil
	}
	for _, inner := range r.inner {
		if err := k.finish(inner); err != nil {
			return err
		}
	}
	if err := k.put(r.path("index"), r.index.Bytes()); err != nil || r.head == "" {
		return err
	}
	return k.put(r.path(r.ref), []byte(r.head+"\n"))
}

func (k *committer) put(name string, content []byte) error {
	h := k.header(name)
	h.Size = int64(len(content))
	return archive.WriteMember(k.out, h, bytes.NewReader(content))
}

func (k *committer) copy(name, from string) error {
	return archive.WriteFile(k.out, k.header(name), from)
}

// header dates a file like those of the change. With an index that is no newer than they are, git
// notices an edit that comes within the same second.
func (k *committer) header(name string) *tar.Header {
	h := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644}
	sandbox.Date(h, k.now)
	return h
}
