package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/state/blob"
)

// directory uploads dir as it stands.
func (u *uploader) directory(ctx context.Context, dir string, depth int) (string, error) {
	top := enclosingTop(dir)
	r := new(userRepo)
	var err error
	if gitDir := gitDirOf(top); gitDir != "" {
		r, err = openUserRepo(ctx, gitDir, top)
	} else {
		r.config, err = git.Repo{}.UserConfig(ctx)
	}
	if err != nil {
		return "", err
	}
	scan := u.scanner(r.config)
	head := r.refs.ids["HEAD"]
	onHistory := top == dir && head != ""

	l := new(listing)
	if r.GitDir != "" {
		if l, err = scan.list(ctx, r.Repo, dir, onHistory); err != nil {
			return "", err
		}
	}
	// A repository that ignores the whole directory, as one of dotfiles does, has no say in it.
	if !onHistory && len(l.files) == 0 {
		if l, err = scan.standalone(ctx, dir); err != nil {
			return "", err
		}
	}
	if !onHistory {
		return u.remember(ctx, l.state, func() (*manifest, error) { return u.verbatim(ctx, l) })
	}
	sparse, err := r.cone(ctx)
	if err != nil {
		return "", err
	}
	state, tips := "", r.tips(r.branch)
	if l.state != "" {
		state = keyOf(l.state, r.state(), head, r.branch, tips, depth, sparse, r.fileSettings())
	}
	return u.remember(ctx, state, func() (*manifest, error) { return u.workTree(ctx, r, l, depth, &tips, sparse) })
}

// verbatim describes the listed files as one commit with no history.
func (u *uploader) verbatim(ctx context.Context, l *listing) (*manifest, error) {
	p, err := u.packOnce(ctx, l.state, func() (p packed, err error) {
		repo, err := u.scratchRepo(ctx, "")
		if err != nil {
			return p, err
		}
		p.History.Commit, err = importFiles(ctx, repo, func(im *importer) error {
			for _, file := range l.files {
				if err := im.addFile(l.dir, file); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			p.Pack, err = u.savePack(ctx, repo, p.History.revisions())
		}
		return p, err
	})
	return &manifest{history: p.History, Local: true, Verbatim: true, Packs: []blob.Ref{p.Pack}}, err
}

func (im *importer) addFile(dir string, file listed) error {
	name := filepath.Join(dir, file.path)
	if file.mode.Type() == fs.ModeSymlink {
		target, err := os.Readlink(name)
		if err != nil {
			return err
		}
		return im.add(file.path, git.ModeSymlink, int64(len(target)), strings.NewReader(target))
	}
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return tree.IgnoreMissing(err) // It was an editor's or a build's passing file.
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := im.add(file.path, gitMode(file.mode), info.Size(), f); !errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("%s changed while it was being read", name)
}

// cone returns the directories of the user's sparse checkout, if it is made of whole directories.
func (r *userRepo) cone(ctx context.Context) (cone, error) {
	if !r.config.Bool("core.sparsecheckout") || !r.config.Bool("core.sparsecheckoutcone") {
		return nil, nil
	}
	out, err := r.Output(ctx, nil, "sparse-checkout", "list")
	if err != nil {
		return nil, err
	}
	dirs := slices.DeleteFunc(strings.Split(string(out), "\n"), func(dir string) bool {
		return dir == "" || !tree.Exists(filepath.Join(r.WorkTree, dir))
	})
	return newCone(dirs)
}

// fileSettings are the user's settings that decide whether a file counts as changed.
func (r *userRepo) fileSettings() git.Config {
	settings := git.Config{{Key: "core.safecrlf", Value: "false"}, {Key: "core.splitIndex", Value: "false"}, {Key: "core.compression", Value: "1"}}
	for _, key := range []string{"core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode"} {
		if value, ok := r.config.Lookup(key); ok {
			settings = append(settings, git.Setting{Key: key, Value: value})
		}
	}
	return settings
}

// workTree describes HEAD, with one more commit on top if the work tree differs from it.
func (u *uploader) workTree(ctx context.Context, r *userRepo, l *listing, depth int, tips *origin, sparse cone) (*manifest, error) {
	head := r.refs.ids["HEAD"]
	m, err := u.committed(ctx, r, head, depth, tips)
	if err != nil {
		return nil, err
	}
	m.Branch, m.Local, m.Sparse = r.branch, true, sparse
	if tips != nil { // What is not committed is on no branch of origin's.
		m.origin = m.pushed(cmp.Or(r.branch, defaultBranch), head)
	}
	gitlinks, err := u.submodules(ctx, m, l, depth)
	if err != nil {
		return nil, err
	}

	// The user's index is copied, since it knows which files are unchanged without reading them.
	repo, err := u.scratchRepo(ctx, head)
	if err != nil {
		return nil, err
	}
	if err := copyIndex(r.GitDir, repo.GitDir); err != nil {
		return nil, err
	}
	repo.WorkTree, repo.Env = r.WorkTree, r.fileSettings().Env()
	view := borrowing(repo, r.objects())
	if len(gitlinks) > 0 {
		if err := view.Run(ctx, terminated(gitlinks, "\x00"), nil, "update-index", "-z", "--index-info"); err != nil {
			return nil, err
		}
	}
	if m.Commit, err = commitChanges(ctx, repo, view, l, head); err != nil {
		return nil, fmt.Errorf("record uncommitted changes: %w", err)
	}
	if m.Commit != head {
		pack, err := u.savePack(ctx, view, strings.NewReader("--shallow "+head+"\n"+m.Commit+"\n^"+head+"\n"))
		if err != nil {
			return nil, err
		}
		m.Packs = append(m.Packs, pack)
	}
	if slices.ContainsFunc(l.files, func(f listed) bool { return filepath.Base(f.path) == ".gitattributes" }) {
		// A file that is a pointer on disk stays one.
		if _, err := u.saveLFS(ctx, m, view, func(f lfsFile) []string { return []string{filepath.Join(l.dir, f.path)} }); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// submodules describes in m the submodules that are checked out, and returns the index entries of the
// commits that they stand at.
func (u *uploader) submodules(ctx context.Context, m *manifest, l *listing, depth int) (gitlinks []string, err error) {
	m.Submodules = map[string]*manifest{}
	for path, inner := range l.submodules {
		if inner.repo == nil {
			if m.Submodules[path], err = u.verbatim(ctx, inner); err != nil {
				return nil, err
			}
			continue
		}
		if m.Submodules[path], err = u.workTree(ctx, inner.repo, inner, depth, nil, inner.sparse); err != nil {
			return nil, fmt.Errorf("submodule %s: %w", path, err)
		}
		gitlinks = append(gitlinks, git.ModeGitlink+" "+m.Submodules[path].Commit+"\t"+path)
	}
	return gitlinks, nil
}

// copyIndex keeps the mtime, by which git knows the entries that it must not trust.
func copyIndex(from, to string) error {
	shared, _ := filepath.Glob(filepath.Join(globEscape(from), "sharedindex.*"))
	for _, file := range append(shared, filepath.Join(from, "index")) {
		info, err := os.Stat(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		copied := filepath.Join(to, filepath.Base(file))
		if err := tree.CopyFile(file, copied, 0o644); err != nil {
			return err
		}
		if err := os.Chtimes(copied, info.ModTime(), info.ModTime()); err != nil {
			return err
		}
	}
	return nil
}

// commitChanges brings repo's index up to the listing, and returns a commit of it: head, if nothing
// differs. view is repo with the user's objects, and creates none.
func commitChanges(ctx context.Context, repo, view git.Repo, l *listing, head string) (string, error) {
	c, err := findChanges(ctx, view, l)
	if err != nil {
		return "", err
	}
	if len(c.added)+len(c.removed) == 0 {
		if err := view.Run(ctx, nil, nil, "diff-index", "--cached", "--quiet", head); git.ExitCode(err) != 1 {
			return head, err
		}
	}
	// Git looks at a file's old content to decide about its line endings.
	old, err := view.Output(ctx, terminated(c.before, "\n"), "pack-objects", "--quiet", "--window=0", "--stdout")
	if err == nil && len(c.before) > 0 {
		err = repo.Run(ctx, bytes.NewReader(old), nil, "index-pack", "--stdin")
	}
	if err != nil {
		return "", err
	}
	if err := updateIndex(ctx, repo, c.removed, "--force-remove"); err != nil {
		return "", err
	}
	if err := updateIndex(ctx, repo, c.added, "--add", "--replace", "--remove"); err != nil {
		return "", err
	}
	tree, err := repo.Line(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	parent, err := view.Line(ctx, "cat-file", "commit", head)
	if err != nil || strings.HasPrefix(parent, "tree "+tree) {
		return head, err
	}
	// The parent's date makes the same changes the same commit, whenever they are uploaded.
	_, committer, _ := strings.Cut(parent, "\ncommitter ")
	committer, _, _ = strings.Cut(committer, "\n")
	stamp := git.Identity + committer[strings.LastIndex(committer, ">")+1:]
	commit := fmt.Sprintf("tree %s\nparent %s\nauthor %s\ncommitter %s\n\n%s\n", tree, head, stamp, stamp, change.UncommittedMessage)
	id, err := repo.Output(ctx, strings.NewReader(commit), "hash-object", "-t", "commit", "-w", "--stdin")
	return strings.TrimSpace(string(id)), err
}

func updateIndex(ctx context.Context, repo git.Repo, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return repo.Run(ctx, terminated(paths, "\x00"), nil, slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})...)
}

// changes is how a work tree differs from its index.
type changes struct {
	added, removed []string // paths; added includes edited
	before         []string // the blobs that edited text files had
}

func findChanges(ctx context.Context, view git.Repo, l *listing) (c changes, err error) {
	if err := updateIndex(ctx, view, l.assumed, "--no-assume-unchanged"); err != nil {
		return c, err
	}
	if err := updateIndex(ctx, view, l.skipped, "--no-skip-worktree"); err != nil {
		return c, err
	}
	if err := view.Run(ctx, nil, nil, "update-index", "-q", "--unmerged", "--ignore-submodules", "--force-write-index", "--refresh"); err != nil {
		return c, err
	}
	out, err := view.Output(ctx, nil, "diff-files", "--raw", "-z", "--no-renames", "--ignore-submodules=dirty")
	if err != nil {
		return c, err
	}
	present := make(map[string]bool, len(l.files))
	for _, file := range l.files {
		present[file.path] = true
		if !file.tracked {
			c.added = append(c.added, file.path)
		}
	}
	err = readObjects(ctx, view, func(read objectReader) error {
		for pair := range slices.Chunk(git.SplitZ(string(out)), 2) {
			fields, path := strings.Fields(pair[0][1:]), pair[1]
			oldMode, newMode, oldID := fields[0], fields[1], fields[2]
			if oldMode == git.ModeGitlink && newMode == git.ModeGitlink {
				continue // its files are uploaded apart
			}
			if !present[path] {
				c.removed = append(c.removed, path)
				continue
			}
			old, err := read(oldID, git.MaxPointerSize+1)
			if err != nil {
				return err
			}
			if pointer, ok := git.ParsePointer(old); ok && oldMode == newMode && hasContent(filepath.Join(l.dir, path), pointer) {
				continue // unchanged, as the LFS filter would have found
			}
			c.added = append(c.added, path)
			if old != nil && !bytes.Contains(old, []byte{0}) {
				c.before = append(c.before, oldID)
			}
		}
		return nil
	})
	return c, err
}
