package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
)

// Branched is what Branch did.
type Branched struct {
	Commit string
	Parent string // Empty if the branch had the change already.
	// OnUncommitted says that the parent is a commit of what was uncommitted when the run started.
	OnUncommitted bool
	// OnHead says that the repository lacks the run's base, so the parent is HEAD.
	OnHead bool
}

// Branch commits the change on a new branch, or adds what is missing to one that ends in an earlier change's commit.
// It touches neither the work tree, the index nor HEAD. message gets the digest of the patch that the branch holds, if any,
// and must name the change's own.
func (t *Target) Branch(ctx context.Context, name string, message func(holds string) string) (b Branched, err error) {
	if t.top == "" {
		return b, fmt.Errorf("%s is in no git repository", t.dir)
	}
	if valid, _ := line(ctx, t.top, "check-ref-format", "--branch", name); valid != name {
		return b, errors.New("git does not allow that name for a branch")
	}
	if b, err = t.branchPoint(ctx); err != nil {
		return b, err
	}
	base := b.Parent
	tree, err := t.treeWith(ctx, base, t.change)
	if err != nil {
		return b, err
	}
	create, holds := []string{"branch", "--no-track"}, ""
	if tip, _ := line(ctx, t.top, "rev-parse", "--verify", "--quiet", "refs/heads/"+name); tip != "" {
		held := t.committedAs(ctx, tip, base)
		switch held {
		case nil:
			return b, errors.New("that branch exists, and does not end in the commit of a run that this one continues; choose another name")
		case t.change:
			return Branched{Commit: tip}, nil
		}
		b, holds = Branched{Parent: tip}, held.Digest
		create = append(create, "--force") // Git refuses even so if it is checked out.
	}
	if b.Commit, err = t.commit(ctx, tree, b.Parent, message(holds)); err != nil {
		return b, err
	}
	_, err = run(ctx, t.top, nil, append(create, "--", name, b.Commit)...)
	return b, err
}

// branchPoint returns the commit to start from, which is the run's own base wherever the repository can have that.
func (t *Target) branchPoint(ctx context.Context) (Branched, error) {
	base, checkout := t.change.Base, &Checkout{Top: t.top}
	committed := t.committedBase(ctx)
	switch {
	case t.prefix == "" && checkout.Has(ctx, base):
		return Branched{Parent: base, OnUncommitted: committed != base}, nil
	case t.prefix == "" && checkout.Has(ctx, committed):
		return Branched{Parent: base, OnUncommitted: true}, usePack(t.change.Change, func(pack io.Reader) error {
			_, err := userGit{dir: t.top}.run(ctx, pack, "unpack-objects", "-q")
			return err
		})
	case t.head(ctx) == "":
		return Branched{}, fmt.Errorf("%s has no commit to start from", t.top)
	}
	return Branched{Parent: t.head(ctx), OnHead: true}, nil
}

// committedAs returns the change that Branch made a commit of, or nil if it did not, or the commit's files were amended since.
func (t *Target) committedAs(ctx context.Context, commit, base string) *loaded {
	text, _ := run(ctx, t.top, nil, "cat-file", "commit", commit)
	for _, l := range slices.Backward(t.all()) {
		if !strings.Contains(text, l.Digest) {
			continue
		}
		if tree, err := t.treeWith(ctx, base, l); err == nil && strings.HasPrefix(text, "tree "+tree) {
			return l
		}
	}
	return nil
}

func (t *Target) commit(ctx context.Context, tree, parent, message string) (string, error) {
	g := userGit{dir: t.top}
	if _, err := g.line(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil {
		g.env = []string{"GIT_AUTHOR_NAME=Drydock", "GIT_AUTHOR_EMAIL=drydock@localhost", "GIT_COMMITTER_NAME=Drydock", "GIT_COMMITTER_EMAIL=drydock@localhost"}
	}
	args := []string{"commit-tree", tree, "-p", parent}
	if signs, _ := g.line(ctx, "config", "--type=bool", "commit.gpgSign"); signs == "true" { // Only git commit reads it.
		args = append(args, "--gpg-sign")
	}
	id, err := g.run(ctx, strings.NewReader(message), args...)
	return strings.TrimSpace(id), err
}

// treeWith stores a commit's tree with a change applied, by way of an index and a work tree of its own.
func (t *Target) treeWith(ctx context.Context, commit string, l *loaded) (string, error) {
	site, err := os.MkdirTemp(t.scratch, "tree-")
	if err != nil {
		return "", err
	}
	gitDir, err := line(ctx, t.top, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", err
	}
	g := userGit{site, []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + site, "GIT_INDEX_FILE=" + site + ".index"}}
	if _, err := g.run(ctx, nil, slices.Concat(wholeIndex, []string{"read-tree", commit})...); err != nil {
		return "", err
	}
	if err := t.stageEdits(ctx, g, l); err != nil {
		return "", err
	}
	var pointers []string
	for _, p := range l.pointers {
		entry := "0 " + p.Old.ID
		if p.New.Exists() {
			entry = p.New.Mode + " " + p.New.ID
		}
		pointers = append(pointers, entry+"\t"+t.prefix+p.Path)
	}
	if _, err := g.run(ctx, terminated(pointers), slices.Concat(wholeIndex, []string{"update-index", "-z", "--index-info"})...); err != nil {
		return "", err
	}
	return g.line(ctx, append(slices.Clone(wholeIndex), "write-tree")...)
}

// wholeIndex keeps the settings that are about the user's own index and work tree away from another.
var wholeIndex = []string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false", "-c", "core.fsmonitor=false"}

// stageEdits applies a change's edits to g's index. The patch has a filtered file's content, as for LFS, so that
// is checked out, patched and added again.
func (t *Target) stageEdits(ctx context.Context, g userGit, l *loaded) error {
	paths, err := change.Paths(ctx, l.edits.Name())
	if err != nil || len(paths) == 0 {
		return err
	}
	for i := range paths {
		paths[i] = t.prefix + paths[i]
	}
	listing, err := g.run(ctx, nil, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	existing, err := inIndex(listing, paths)
	if err != nil {
		return err
	}
	apply := []string{"apply", "--whitespace=nowarn", "--directory=" + t.prefix, l.edits.Name()}
	if filtered, err := isFiltered(ctx, g, paths); err != nil {
		return err
	} else if !filtered {
		_, err := g.run(ctx, nil, slices.Concat(wholeIndex, apply, []string{"--cached"})...)
		return err
	}
	if _, err := g.run(ctx, terminated(existing), slices.Concat(wholeIndex, []string{"checkout-index", "-z", "--stdin"})...); err != nil {
		return err
	}
	if _, err := g.run(ctx, nil, slices.Concat(wholeIndex, withoutLFS, apply)...); err != nil {
		return err
	}
	_, err = g.run(ctx, terminated(paths), slices.Concat(wholeIndex, []string{"update-index", "--add", "--remove", "--replace", "-z", "--stdin"})...)
	return err
}

// inIndex returns those of the paths that a listing of an index has. One that is inside a submodule is an error.
func inIndex(listing string, paths []string) (existing []string, err error) {
	dirs := change.Directories(paths)
	for _, row := range git.SplitZ(listing) {
		entry, name, _ := strings.Cut(row, "\t")
		if strings.HasPrefix(entry, git.ModeGitlink) && dirs[name] {
			return nil, fmt.Errorf("the change edits files inside the submodule %s, which one commit cannot hold; apply it without --branch", name)
		}
		if _, found := slices.BinarySearch(paths, name); found {
			existing = append(existing, name)
		}
	}
	return existing, nil
}

// isFiltered reports whether git stores any of the paths through a filter, or the change could make it so.
func isFiltered(ctx context.Context, g userGit, paths []string) (bool, error) {
	answers, err := g.run(ctx, terminated(paths), "check-attr", "--cached", "-z", "--stdin", "filter")
	changesRules := slices.ContainsFunc(paths, func(name string) bool { return filepath.Base(name) == ".gitattributes" })
	return changesRules || len(git.ParseAttributes([]byte(answers))) > 0, err
}
