package worktree

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/change/patch"
	"github.com/drydock/drydock/internal/git"
)

// Change is a run's patch, with what it was made against.
type Change struct {
	Digest string // Of the patch.
	Base   string // The commit.
	Patch  func() (io.ReadCloser, error)
	// BasePack, if set, opens a git pack of the base commit, for one that was made up for the run and so is
	// in no repository of the user's. An error only means that there is none.
	BasePack func() (io.ReadCloser, error)
}

// loaded is a Change that has been read.
type loaded struct {
	Change
	pointers []change.File
	edits    *os.File // The patch, but for those.
	sections []patch.Section
}

// Target is a user's directory, and a change that is to go there.
type Target struct {
	dir         string
	top, prefix string // Empty outside a checkout.
	root        *os.Root

	change  *loaded
	earlier []*loaded
	toMove  []change.File // The submodules that Apply has found not to be where the change has them.

	scratch string
	repo    git.Repo // In scratch. It borrows the checkout's objects.
	format  git.Format
	onDisk  map[string]string // The names of the user's files, by id.
	held    map[string][]byte // Content that was made from them, by id.
	hasBase map[string]bool
}

// Open prepares to put a change in dir, to which its paths are relative. earlier are the changes that it
// continues, oldest first, any of which may be there already. The caller closes the result.
func Open(ctx context.Context, dir string, c Change, earlier []Change) (*Target, error) {
	t := &Target{dir: dir, format: git.FormatOf(c.Base), onDisk: map[string]string{}, held: map[string][]byte{}, hasBase: map[string]bool{}}
	t.top, t.prefix = Enclosing(ctx, dir)
	if err := t.open(ctx, c, earlier); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *Target) open(ctx context.Context, c Change, earlier []Change) (err error) {
	if t.root, err = os.OpenRoot(t.dir); err != nil {
		return err
	}
	if t.scratch, err = os.MkdirTemp("", "drydock-apply-"); err != nil {
		return err
	}
	if t.scratch, err = filepath.Abs(t.scratch); err != nil {
		return err
	}
	if err := t.initRepo(ctx); err != nil {
		return err
	}
	if t.change, err = t.load(c); err != nil {
		return err
	}
	for _, c := range earlier {
		l, err := t.load(c)
		if err != nil {
			return err
		}
		t.earlier = append(t.earlier, l)
	}
	return nil
}

func (t *Target) initRepo(ctx context.Context) error {
	t.repo = git.Repo{GitDir: filepath.Join(t.scratch, "git")}
	args := []string{"init", "--quiet", "--bare"}
	if t.format.NewHash().Size() == 32 {
		args = append(args, "--object-format=sha256")
	}
	if err := t.repo.Run(ctx, nil, nil, args...); err != nil || t.top == "" {
		return err
	}
	objects := change.Quote(filepath.Join(commonDir(ctx, t.top), "objects"))
	return os.WriteFile(filepath.Join(t.repo.GitDir, "objects", "info", "alternates"), []byte(objects+"\n"), 0o600)
}

func (t *Target) load(c Change) (l *loaded, err error) {
	content, err := c.Patch()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	l = &loaded{Change: c}
	if l.edits, err = os.CreateTemp(t.scratch, "patch-"); err != nil {
		return nil, err
	}
	if l.pointers, err = change.SplitPointers(content, l.edits); err != nil {
		return nil, errors.Join(err, l.edits.Close())
	}
	size, err := l.edits.Seek(0, io.SeekCurrent)
	if err == nil {
		l.sections, err = patch.Sections(l.edits, size)
	}
	if err != nil {
		return nil, errors.Join(err, l.edits.Close())
	}
	return l, nil
}

// all returns the changes, newest last.
func (t *Target) all() []*loaded { return append(t.earlier[:len(t.earlier):len(t.earlier)], t.change) }

// Close removes what was kept outside the directory.
func (t *Target) Close() error {
	for _, l := range t.all() {
		if l != nil {
			_ = l.edits.Close() // It was only read since.
		}
	}
	if t.root != nil {
		_ = t.root.Close()
	}
	if t.scratch == "" {
		return nil
	}
	return tree.Remove(t.scratch)
}

// findBase reports whether the scratch repository has a change's base commit, which it first tries to get.
func (t *Target) findBase(ctx context.Context, c Change) bool {
	if _, known := t.hasBase[c.Base]; !known {
		if !t.stores(ctx, c.Base) {
			_ = usePack(c, func(pack io.Reader) error { return t.repo.Run(ctx, pack, nil, "index-pack", "--stdin") }) // The next look tells.
		}
		t.hasBase[c.Base] = t.stores(ctx, c.Base)
	}
	return t.hasBase[c.Base]
}

func usePack(c Change, use func(io.Reader) error) error {
	if c.BasePack == nil {
		return errors.New("the base commit was not uploaded")
	}
	pack, err := c.BasePack()
	if err != nil {
		return err
	}
	defer pack.Close()
	return use(pack)
}

func (t *Target) stores(ctx context.Context, id string) bool {
	return git.IsID(id) && t.repo.Run(ctx, nil, nil, "cat-file", "-e", id) == nil
}
