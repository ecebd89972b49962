package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
)

// world is a user with an empty home, a cache, and a git server for the repositories in root.
type world struct {
	*Fetcher
	t        testing.TB
	root     string
	url      string
	maxBytes int64
	earlier  *Earlier
	log      strings.Builder
}

func newWorld(t testing.TB) *world {
	gittest.Home(t, "")
	w := &world{t: t, root: t.TempDir(), maxBytes: 1 << 30}
	w.url = gittest.Serve(t, gittest.Handler(t, w.root))
	w.Fetcher = &Fetcher{CacheDir: filepath.Join(t.TempDir(), "a: [cache]"), Blobs: blob.Dir(t.TempDir()), Guard: must(egress.NewGuard(nil)), Personal: true}
	return w
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func (w *world) repo(name string, options ...string) gittest.Repo {
	return gittest.Init(w.t, filepath.Join(w.root, name), options...)
}

func (w *world) remote(name string) order.Source {
	return order.Source{Type: order.SourceGit, Repository: w.url + "/" + name}
}

func local(dir string) order.Source { return order.Source{Type: order.SourceLocal, Path: dir} }

type workspace struct {
	gittest.Repo
	Checkout
	resolved Resolved
	base     gittest.Repo
}

func (w *world) try(s order.Source) (ws workspace, err error) {
	ctx, dir := w.t.Context(), w.t.TempDir()
	ws.Repo, ws.base = gittest.Repo{T: w.t, Dir: filepath.Join(dir, "work")}, gittest.Repo{T: w.t, Dir: filepath.Join(dir, "base")}
	if s, err = Upload(ctx, w.CacheDir, w.Blobs, s, w.maxBytes); err != nil {
		return ws, err
	}
	if ws.resolved, err = w.Resolve(ctx, s, w.maxBytes, &w.log); err != nil {
		return ws, err
	}
	ws.Checkout, err = w.Checkout(ctx, ws.resolved, w.earlier, ws.Dir, ws.base.Dir, w.maxBytes, &w.log)
	if err != nil && (tree.Exists(ws.Dir) || tree.Exists(ws.base.Dir)) {
		w.t.Error("a failed checkout left its directories")
	}
	return ws, err
}

// get builds a workspace, and checks what must hold for every one.
func (w *world) get(s order.Source) workspace {
	w.t.Helper()
	ws, err := w.try(s)
	if err != nil {
		w.t.Fatal(err)
	}
	equal(w.t, "HEAD", ws.Git("rev-parse", "HEAD"), ws.Checkout.Commit)
	equal(w.t, "status", ws.Git("status", "--porcelain"), "")
	equal(w.t, "files that git must reread", ws.Git("diff-files", "--name-only"), "")
	equal(w.t, "unreachable objects", ws.Git("fsck", "--unreachable", "--no-reflogs", "--no-progress"), "")
	equal(w.t, "branches", ws.Git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/drydock"), ws.Git("symbolic-ref", "HEAD"))
	equal(w.t, "commits that are not HEAD's", ws.Git("rev-list", "--all", "--not", "HEAD"), "")
	for _, name := range []string{"logs", "hooks", "objects/info/alternates", "FETCH_HEAD"} {
		equal(w.t, ".git/"+name+" exists", tree.Exists(filepath.Join(ws.Dir, ".git", name)), false)
	}
	ws.base.Git("fsck", "--connectivity-only", "--no-progress")

	var again Resolved
	check(json.Unmarshal(must(json.Marshal(ws.resolved)), &again))
	if again, err = w.Resolve(w.t.Context(), again.Pinned, w.maxBytes, nil); err != nil || again.Key != ws.resolved.Key {
		w.t.Errorf("the pinned source resolves to %+v, %v; want %+v", again, err, ws.resolved)
	}
	return ws
}

// refuses expects an *Error on field, with each of words in its message.
func (w *world) refuses(s order.Source, field string, words ...string) string {
	w.t.Helper()
	_, err := w.try(s)
	e, ok := errors.AsType[*Error](err)
	if !ok || !strings.HasSuffix(e.Field, field) {
		w.t.Fatalf("got %v, want a fault in %s", err, field)
	}
	for _, word := range words {
		if !strings.Contains(e.Message, word) {
			w.t.Errorf("%q lacks %q", e.Message, word)
		}
	}
	return e.Message
}

func (w *world) cacheIsEmpty() {
	w.t.Helper()
	if left, _ := os.ReadDir(w.CacheDir); len(left) > 0 {
		w.t.Errorf("the cache holds %v", left)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// files lists name=content for everything outside .git.
func (ws workspace) files() string {
	var all []string
	check(filepath.WalkDir(ws.Dir, func(path string, d fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, ws.Dir+"/"); {
		case err != nil:
			return err
		case d.Name() == ".git":
			return fs.SkipDir
		case d.Type() == fs.ModeSymlink:
			all = append(all, name+"->"+must(os.Readlink(path)))
		case !d.IsDir() && !strings.HasPrefix(d.Name(), ".git"):
			all = append(all, name+"="+string(must(os.ReadFile(path))))
		}
		return nil
	}))
	return strings.Join(all, " ")
}

func (ws workspace) inTree(path string) string {
	return ws.base.Git("cat-file", "blob", ws.Tree+":"+path)
}

// stamps changes if anything in dir is so much as touched.
func stamps(dir string) string {
	var all strings.Builder
	check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		// Git itself touches the shared half of a split index whenever it reads it.
		if err == nil && !strings.HasPrefix(info.Name(), "sharedindex.") {
			fmt.Fprintln(&all, path, info.Size(), info.ModTime().UnixNano())
		}
		return err
	}))
	return all.String()
}

func addSubmodule(r gittest.Repo, path, url, commit string) {
	r.Git("config", "--file=.gitmodules", "submodule."+path+".path", path)
	r.Git("config", "--file=.gitmodules", "submodule."+path+".url", url)
	r.Git("add", ".gitmodules")
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
}
