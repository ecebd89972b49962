package change

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/index"
	"github.com/drydock/drydock/internal/sandbox"
)

const (
	// pulledRef names the last commit that Advance has brought to a repository.
	pulledRef   = "refs/drydock/pulled"
	remoteRefs  = "refs/remotes"
	pullMessage = "chore: merge the source's new commits"
)

// Unfinished names the git command that is under way in a box's repository, if one is.
func Unfinished(ctx context.Context, box *sandbox.Box) string {
	for file, command := range map[string]string{"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert", "rebase-merge": "rebase", "rebase-apply": "rebase"} {
		if e, err := box.Resolve(ctx, sandbox.Workspace, ".git/"+file, false); err == nil && e.Kind != sandbox.Gone {
			return command
		}
	}
	return ""
}

// Update returns what takes a box that has the change on its old base to the merged one. It is closed with m.
func (m *Merged) Update(ctx context.Context) (*Change, error) {
	files, err := Diff(ctx, m.bench.repo, m.before, m.after)
	if err != nil {
		return nil, err
	}
	// A sparse checkout leaves files of its tree out.
	files = slices.DeleteFunc(files, func(f File) bool {
		listed, _ := m.bench.objects.lookup(f.Path) // If it cannot be read, the file is written.
		return f.isPointer() || listed.Exists() && listed == f.New && !tree.Exists(filepath.Join(m.bench.base.Workspace, f.Path))
	})
	b := m.bench.withIndex("update")
	if err := b.stageAttributes(PathsOf(files)); err != nil {
		return nil, err
	}
	return &Change{Files: files, bench: b}, b.index(ctx, files, func(f File) Entry { return f.New })
}

// PartlyStaged names a file of which Advance would replace a staged version that exists nowhere else, or returns "".
// It cannot tell once commits were made in the box, since a staged version may then be a committed one.
func (m *Merged) PartlyStaged(ctx context.Context, box *sandbox.Box) (string, error) {
	k, err := (&Change{bench: m.bench}).newCommitter(ctx, box, nil)
	if err != nil {
		return "", err
	}
	defer k.snapshot.Close()
	r := k.open(".")
	if r == nil || r.head != m.from.Commit {
		return "", nil
	}
	files, err := Diff(ctx, m.bench.repo, m.from.Commit, m.bench.base.Commit)
	if err != nil {
		return "", err
	}
	inBox, empty := m.bench.objects.at(m.before), k.format.Object("blob", nil).ID // git add -N stages an empty file.
	for _, f := range files {
		staged := r.staged(f.Path)
		if !staged.Exists() || staged.IsSubmodule() || slices.Contains([]string{f.Old.ID, f.New.ID, empty}, staged.ID) {
			continue
		}
		if file, err := inBox.lookup(f.Path); err != nil || file.ID != staged.ID {
			return f.Path, err
		}
	}
	return "", nil
}

// Advance does for the box's repository what git pull would, once the box has the files of Update. HEAD moves to the new
// base, or if commits were made in the box, to a merge with it, which is left unfinished if those conflict. As Commit
// does, it writes plain files and runs no git there.
func (m *Merged) Advance(ctx context.Context, box *sandbox.Box) error {
	k, err := (&Change{bench: m.bench}).newCommitter(ctx, box, nil)
	if err != nil {
		return err
	}
	defer k.snapshot.Close()
	err = box.Put(ctx, sandbox.Workspace, func(w *tar.Writer) error {
		k.out = w
		top := k.open(".")
		if top == nil {
			return nil
		}
		if err := m.advance(ctx, k, top, m.from.Commit, m.bench.base.Commit); err != nil {
			return err
		}
		return k.finish(top)
	})
	if err != nil {
		return fmt.Errorf("bring the new commits to the workspace's repository: %w", err)
	}
	return nil
}

// advance takes one repository from one commit of the source to another, and its submodules along.
func (m *Merged) advance(ctx context.Context, k *committer, r *repository, from, to string) error {
	if err := m.sendHistory(ctx, k, r, from, to); err != nil {
		return err
	}
	files, err := Diff(ctx, m.bench.repo, from, to)
	if err != nil {
		return err
	}
	hasOwnCommits, conflicts := r.head != from && r.head != to && r.head != "", false
	var entries []index.Entry
	for _, f := range files {
		name := path.Join(r.dir, f.Path)
		switch {
		case !hasOwnCommits || r.staged(f.Path) == f.Old:
			entries = append(entries, k.entryOfBase(f.Path, name, f.New))
		case slices.ContainsFunc(m.Conflicts, func(c Conflict) bool { return c.Path == name }):
			conflicts = true
		case !f.isPointer():
			e, err := m.stageMerged(k, r, name)
			if err != nil {
				return err
			}
			entries = append(entries, e)
		}
		if !f.Old.IsSubmodule() || !f.New.IsSubmodule() {
			continue
		}
		if inner := k.submodule(r, name); inner != nil && inner.head == f.Old.ID {
			if err := m.advance(ctx, k, inner, f.Old.ID, f.New.ID); err != nil {
				return err
			}
		}
	}
	r.index.Update(entries)
	r.touched = true
	switch {
	case !hasOwnCommits:
		r.head = to
		return nil
	case !conflicts:
		return k.commitIndex(r, pullMessage, to)
	}
	if err := k.put(r.path("MERGE_MSG"), []byte(pullMessage+"\n")); err != nil {
		return err
	}
	return k.put(r.path("MERGE_HEAD"), []byte(to+"\n"))
}

// staged returns what the repository's index has at a path.
func (r *repository) staged(name string) Entry {
	e, ok := r.index.Find(name)
	if !ok {
		return Entry{}
	}
	return Entry{fmt.Sprintf("%o", e.Mode), hex.EncodeToString(e.ID)}
}

// entryOfBase returns an index's entry for a file of the new base, which is at name in the workspace.
func (k *committer) entryOfBase(inRepository, name string, e Entry) index.Entry {
	entry := newIndexEntry(inRepository, e)
	if e.Exists() && !e.IsSubmodule() && k.snapshot.stat(name) == nil {
		entry.PassOver()
	}
	return entry
}

func (m *Merged) stageMerged(k *committer, r *repository, name string) (index.Entry, error) {
	merged, err := m.bench.objects.at(m.after).lookup(name)
	if err != nil {
		return index.Entry{}, err
	}
	if merged.Exists() {
		merged.ID, err = k.storeBlob(r, File{Path: name, New: merged})
	}
	return newIndexEntry(r.relative(name), merged), err
}

// sendHistory gives a repository the commits up to one, and moves its remote branches as far as the new base has them.
func (m *Merged) sendHistory(ctx context.Context, k *committer, r *repository, from, to string) error {
	source := findCheckout(k.snapshot.read, r.dir)
	if source == nil { // Setup has removed it.
		source = &checkout{read: k.snapshot.read, gitDir: r.gitDir}
	}
	ownCut, newCut := r.ids("shallow"), source.ids("shallow")
	shallow := filepath.Join(m.bench.dir, "shallow")
	if err := os.WriteFile(shallow, []byte(asLines(newCut)), 0o600); err != nil {
		return err
	}
	repo, revisions := m.bench.repo.With("GIT_SHALLOW_FILE="+shallow), to+"\n"
	if r.has(from) {
		revisions += "^" + from + "\n"
	}
	listing, err := repo.Output(ctx, strings.NewReader(revisions), "rev-list", "--stdin")
	if err != nil {
		return err
	}
	if err := m.sendPack(ctx, k, r, repo, revisions); err != nil {
		return err
	}
	sent := strings.Fields(string(listing))
	newCut = slices.DeleteFunc(newCut, func(id string) bool { return !slices.Contains(sent, id) || slices.Contains(ownCut, id) })
	if len(newCut) > 0 {
		if err := k.put(r.path("shallow"), []byte(asLines(slices.Concat(ownCut, newCut)))); err != nil {
			return err
		}
	}
	if err := k.moveRemoteBranches(r, source, append(sent, to)); err != nil {
		return err
	}
	return k.put(r.path(pulledRef), []byte(to+"\n"))
}

func (m *Merged) sendPack(ctx context.Context, k *committer, r *repository, repo git.Repo, revisions string) error {
	prefix := filepath.Join(m.bench.dir, "pack")
	// A partial clone's history lacks old files.
	id, err := repo.Output(ctx, strings.NewReader(revisions), "pack-objects", "--quiet", "--revs", "--missing=allow-any", prefix)
	if err != nil {
		return err
	}
	for _, kind := range []string{".pack", ".idx"} {
		file := prefix + "-" + string(bytes.TrimSpace(id)) + kind
		if err := k.copy(r.path("objects/pack/"+filepath.Base(file)), file); err != nil {
			return err
		}
	}
	return nil
}

// moveRemoteBranches gives r those of source's that stand at one of some commits.
func (k *committer) moveRemoteBranches(r *repository, source *checkout, commits []string) error {
	return fs.WalkDir(k.snapshot.FS(), source.path(remoteRefs), func(name string, _ fs.DirEntry, _ error) error {
		ref := strings.TrimPrefix(name, source.gitDir+"/")
		if ids := source.ids(ref); len(ids) == 1 && slices.Contains(commits, ids[0]) {
			return k.put(r.path(ref), []byte(asLines(ids)))
		}
		return nil
	})
}

// has reports whether the repository is known to have a commit. Its user may have started it afresh.
func (c *checkout) has(commit string) bool {
	atCommit := &checkout{head: commit, read: func(string, int64) []byte { return nil }}
	return c.buildsOn(atCommit) || slices.Contains(c.ids(pulledRef), commit)
}

// ids reads one of the repository's files that list commits.
func (c *checkout) ids(name string) []string {
	return slices.DeleteFunc(strings.Fields(string(c.read(c.path(name), maxRules))), func(id string) bool { return !git.IsID(id) })
}

func asLines(ids []string) (text string) {
	for _, id := range ids {
		text += id + "\n"
	}
	return text
}

// missingSince returns, as deleted, the files that the base has gained since the one beneath a box, and that the box lacks.
// A box can list only what it lacks of its own snapshot.
func (c *capture) missingSince(ctx context.Context, beneath Base, written []sandbox.Entry) (gone []sandbox.Entry, err error) {
	repo := c.repo.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + Quote(filepath.Join(beneath.GitDir, "objects")))
	files, err := Diff(ctx, repo, beneath.Tree, c.base.Tree)
	listed := set.Of(sandbox.Paths(written))
	for _, f := range files {
		if !f.Old.Exists() && !listed[f.Path] && c.snapshot.stat(f.Path) != nil && !tree.Exists(filepath.Join(beneath.Workspace, f.Path)) {
			gone = append(gone, sandbox.Entry{Path: f.Path, Kind: sandbox.Gone})
		}
	}
	return gone, err
}
