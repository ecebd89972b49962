package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/order"
)

// asItStands builds a workspace of dir, and checks that nothing in the world's root was touched.
func (w *world) asItStands(dir string) workspace {
	w.t.Helper()
	before := stamps(w.root)
	ws := w.get(local(dir))
	equal(w.t, "the user's files were touched", stamps(w.root) != before, false)
	return ws
}

func TestCleanWorkTreeIsHEAD(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	id := r.Commit("a", "1", ".gitignore", "*.log\n", "tracked.log", "2")
	r.Write("ignored.log", "3", "a", "1")
	ws := w.asItStands(r.Dir)
	equal(t, "commit", ws.Checkout.Commit, id)
	equal(t, "branch", ws.Git("branch", "--show-current"), "trunk")
	equal(t, "files", ws.files(), "a=1 tracked.log=2")
}

func TestDirtyWorkTree(t *testing.T) {
	w := newWorld(t)
	gittest.Repo{T: t, Dir: gittest.Home(t, "")}.Write(".config/git/ignore", "*.swp\n")
	r := w.repo("r")
	r.Commit("edited", "1", "deleted", "1", "file", "1", "dir/a", "1", "linked/secret", "1", "assumed", "1", "same", "1", "crlf", "a\r\n")
	head := r.Commit(".gitattributes", "* text=auto\n", ".gitignore", "*.log\n")
	r.Git("update-index", "--assume-unchanged", "assumed")
	r.Git("update-index", "--split-index")
	for _, name := range []string{"deleted", "file", "dir", "linked"} {
		check(os.RemoveAll(filepath.Join(r.Dir, name)))
	}
	outside := gittest.Repo{T: t, Dir: t.TempDir()}
	outside.Write("secret", "outside")
	check(os.Symlink(outside.Dir, r.Dir+"/linked"))
	check(syscall.Mkfifo(r.Dir+"/pipe", 0o644))
	r.Write("edited", "2", "file/b", "2", "dir", "2", "assumed", "2", "new é\n", "1", "a.swp", "", "staged.log", "2", "intended", "2", "crlf", "a\r\nb\r\n")
	r.Git("add", "--force", "staged.log")
	r.Git("add", "--intent-to-add", "intended")
	nested := gittest.Init(t, r.Dir+"/nested")
	nested.Commit("n", "2", ".gitignore", "out\n")
	nested.Write("out", "")

	ws := w.asItStands(r.Dir)
	equal(t, "files", ws.files(), "assumed=2 crlf=a\r\nb\r\n dir=2 edited=2 file/b=2 intended=2 linked->"+outside.Dir+" nested/n=2 new é\n=1 same=1 staged.log=2")
	equal(t, "parent", ws.Git("rev-parse", "HEAD^"), head)

	r.Write("edited", "3")
	equal(t, "an edit of the same size", w.get(local(r.Dir)).inTree("edited"), "3")
	r.Write("edited", "2")
	w.CacheDir = t.TempDir()
	equal(t, "key after undoing the edit", w.get(local(r.Dir)).resolved.Key, ws.resolved.Key)
}

func TestMergeConflict(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	base, theirs, ours := r.Commit("a", "base"), r.Commit("a", "theirs"), r.Commit("a", "ours")
	r.Git("read-tree", "-m", base, ours, theirs)
	r.Write("a", "<<<")
	equal(t, "files", w.asItStands(r.Dir).files(), "a=<<<")
}

func TestDirectoriesWithoutHistory(t *testing.T) {
	w := newWorld(t)
	files := []string{".gitattributes", "* text eol=crlf ident\n", ".gitignore", "*.log\n", "a", "$Id$\n", "b", "x\r\n", "c.log", ""}
	plain := gittest.Repo{T: t, Dir: w.root + "/plain"}
	unborn := w.repo("unborn")
	outer := w.repo("outer")
	outer.Commit("beside", "1", ".gitignore", "*.tmp\nignored/\n")
	inside, ignored := gittest.Repo{T: t, Dir: outer.Dir + "/in/side"}, gittest.Repo{T: t, Dir: outer.Dir + "/ignored"}
	inside.Write("d.tmp", "")
	var first string
	for _, dir := range []gittest.Repo{plain, unborn, inside, ignored} {
		dir.Write(files...)
		check(os.Chmod(dir.Dir+"/a", 0o755))
		ws := w.asItStands(dir.Dir)
		equal(t, "files of "+dir.Dir, ws.files(), "a=$Id$\n b=x\r\n")
		equal(t, "executable", must(os.Stat(ws.Dir+"/a")).Mode()&0o100, 0o100)
		if first == "" {
			first = ws.Checkout.Commit
		}
		equal(t, "the only commit", ws.Git("rev-list", "HEAD"), first)
	}
}

func TestUnusualClones(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	r.Commit("a/x", "old", "b/y", "1")
	r.Commit("a/x", "1")
	id := r.Commit("top", "1")
	const all = "a/x=1 b/y=1 top=1"

	r.Git("worktree", "add", "-q", "-b", "side", "../linked")
	ws := w.asItStands(w.root + "/linked")
	equal(t, "linked worktree", ws.resolved.Branch+" "+ws.Checkout.Commit, "side "+id)

	r.Git("clone", "-q", "--depth=2", "file://"+r.Dir, "../shallow")
	equal(t, "shallow", w.asItStands(w.root+"/shallow").Git("rev-list", "--count", "HEAD"), "2")
	equal(t, "a branch of origin", w.get(order.Source{Type: order.SourceGit, Repository: w.root + "/shallow", Branch: "origin/trunk"}).files(), all)

	r.Git("clone", "-q", "--bare", r.Dir, "../bare")
	equal(t, "bare", w.get(order.Source{Type: order.SourceGit, Repository: w.root + "/bare"}).files(), all)

	lazy := git.Repo{WorkTree: w.root}.With("GIT_NO_LAZY_FETCH")
	check(lazy.Run(t.Context(), nil, nil, "clone", "--filter=blob:none", "--sparse", "file://"+r.Dir, "partial"))
	check(lazy.Run(t.Context(), nil, nil, "-C", "partial", "sparse-checkout", "set", "--cone", "a"))
	gittest.Repo{T: t, Dir: w.root + "/partial"}.Write("a/x", "2")
	before := stamps(w.root)
	equal(t, "sparse and partial", must(w.try(local(w.root+"/partial"))).files(), "a/x=2 top=1")
	equal(t, "the user's files were touched", stamps(w.root) != before, false)
}

func TestAnotherUsersRepositoryRunsNothing(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	r.Commit("a", "1", ".gitattributes", "* filter=x\n")
	for _, key := range []string{"core.fsmonitor", "filter.x.clean", "filter.x.smudge"} {
		r.Git("config", key, "touch "+w.root+"/ran; cat")
	}
	r.Write("a", "2")
	if os.Geteuid() == 0 {
		check(filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, 54321, 54321) }))
	}
	equal(t, "files", w.asItStands(r.Dir).files(), "a=2")
}

func TestLocalLFS(t *testing.T) {
	need.Program(t, "git-lfs")
	w := newWorld(t)
	r := w.repo("r")
	r.Git("config", "filter.lfs.clean", "git-lfs clean -- %f")
	old := r.Commit(".gitattributes", "*.bin filter=lfs -text\n", "a.bin", "old")
	head := r.Commit("a.bin", "large")
	check(os.Chtimes(r.Dir+"/a.bin", time.Time{}, time.Unix(1, 0)))
	ws := w.asItStands(r.Dir)
	equal(t, "commit", ws.Checkout.Commit, head)
	equal(t, "files", ws.files(), "a.bin=large")

	s := order.Source{Type: order.SourceGit, Repository: r.Dir, Commit: old}
	check(os.Rename(r.Dir+"/.git/lfs", r.Dir+"/.git/away"))
	w.refuses(s, "repository", "git lfs fetch")
	check(os.Rename(r.Dir+"/.git/away", r.Dir+"/.git/lfs"))
	equal(t, "files of an older commit", w.get(s).files(), "a.bin=old")
}

func TestBadPaths(t *testing.T) {
	w := newWorld(t)
	gittest.Repo{T: t, Dir: w.root}.Write("file", noise(2<<20))
	w.refuses(local(w.root+"/missing"), "path", "does not exist")
	w.refuses(local(w.root+"/file"), "path", "not a directory")
	w.refuses(order.Source{Type: order.SourceGit, Repository: w.root}, "repository", "type: local")
	w.maxBytes = 1 << 20
	w.refuses(local(w.root), "limits.disk")
	w.cacheIsEmpty()
}

func TestUploadBlobsAreAllThatAServerNeeds(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	r.Commit("a", "1")
	r.Write("b", "2")
	s := must(Upload(t.Context(), w.CacheDir, w.Blobs, local(r.Dir), 0))
	mine, server := w.Blobs, blob.Dir(t.TempDir())
	w.Blobs = server
	w.refuses(s, "upload", "no longer stored")
	if _, err := UploadBlobs(t.Context(), server, s.Upload); !errors.Is(err, blob.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	for _, digest := range must(UploadBlobs(t.Context(), mine, s.Upload)) {
		content := must(mine.Open(t.Context(), blob.Key(digest)))
		must(blob.Save(t.Context(), server, content))
		content.Close()
	}
	check(os.RemoveAll(r.Dir))
	equal(t, "files", w.get(s).files(), "a=1 b=2")

	s.Upload = must(blob.SaveJSON(t.Context(), server, manifest{history: history{Commit: "--all"}})).SHA256
	w.refuses(s, "upload", "not an upload")
}

type readOnlyBlobs struct{ blob.Store }

func (readOnlyBlobs) Put(context.Context, string, io.Reader) error { return errors.New("stored again") }

func TestUnchangedDirectoryIsNotPackedAgain(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	r.Commit("a", "1")
	r.Write("b", "2")
	memoFile := filepath.Join(w.CacheDir, uploadEntry+keyOf(order.SourceLocal, must(filepath.EvalSymlinks(r.Dir))), "memo.json")
	var first order.Source
	// Nothing is remembered until the files are older than a tick of the clock.
	for first.Upload == "" || strings.Contains(string(must(os.ReadFile(memoFile))), `"State":""`) {
		first = must(Upload(t.Context(), w.CacheDir, w.Blobs, local(r.Dir), 0))
	}
	before := must(os.Stat(memoFile)).ModTime()
	equal(t, "upload", must(Upload(t.Context(), w.CacheDir, readOnlyBlobs{w.Blobs}, local(r.Dir), 0)).Upload, first.Upload)
	equal(t, "the memo was kept", must(os.Stat(memoFile)).ModTime(), before)

	w.Blobs = blob.Dir(t.TempDir())
	equal(t, "files after a collection", w.get(local(r.Dir)).files(), "a=1 b=2")
	r.Write("a", "3")
	equal(t, "files after an edit", w.get(local(r.Dir)).files(), "a=3 b=2")
}

func BenchmarkTenThousandFiles(b *testing.B) {
	w := newWorld(b)
	r := w.repo("r")
	for i := range 10_000 {
		r.Write(fmt.Sprintf("pkg%d/dir%d/file%d.go", i/1000, i/20, i), fmt.Sprintf("%x", noise(2000)))
	}
	r.Git("add", ".")
	r.Commit()
	r.Git("repack", "-adq")
	upload := func(cacheDir string) order.Source {
		return must(Upload(b.Context(), cacheDir, w.Blobs, local(r.Dir), 0))
	}
	checkout := func(s order.Source) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				must(w.Checkout(b.Context(), must(w.Resolve(b.Context(), s, 0, nil)), nil, b.TempDir(), b.TempDir(), 0, nil))
			}
		}
	}
	loop := func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			step()
			for b.Loop() {
				step()
			}
		})
	}
	loop("upload/first", func() { upload(b.TempDir()) })
	loop("upload/unchanged", func() { upload(w.CacheDir) })
	loop("upload/edited", func() { r.Write("new", noise(10)); upload(w.CacheDir) })
	loop("resolve/branch", func() { must(w.Resolve(b.Context(), w.remote("r"), 0, nil)) })
	b.Run("checkout/upload", checkout(upload(w.CacheDir)))
	w.get(w.remote("r"))
	b.Run("checkout/cached", checkout(w.remote("r")))
}
