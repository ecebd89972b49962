package source

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/pkg/order"
)

func commits(r gittest.Repo, n int) []string {
	var ids []string
	for i := range n {
		ids = append(ids, r.Commit("n", strconv.Itoa(i)))
	}
	return ids
}

func noise(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return string(data)
}

// bothWays runs a test on a repository as a URL and as a path.
func bothWays(t *testing.T, test func(t *testing.T, w *world, s order.Source)) {
	t.Run("url", func(t *testing.T) {
		w := newWorld(t)
		test(t, w, w.remote("r"))
	})
	t.Run("path", func(t *testing.T) {
		w := newWorld(t)
		test(t, w, order.Source{Type: order.SourceGit, Repository: "file://" + w.root + "/r"})
	})
}

func TestBranchesAndTags(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, s order.Source) {
		r := w.repo("r")
		ids := commits(r, 4)
		r.Git("tag", "-a", "-m", "One", "v1", ids[0])
		r.Git("tag", "release", ids[1])
		r.Git("branch", "release", ids[2])
		for _, c := range []struct{ ask, commit, branch string }{
			{"", ids[3], "trunk"}, {"v1", ids[0], ""}, {"release", ids[2], "release"}, {"refs/tags/release", ids[1], ""},
		} {
			s.Branch = c.ask
			ws := w.get(s)
			equal(t, "commit of "+c.ask, ws.Checkout.Commit, c.commit)
			equal(t, "branch of "+c.ask, ws.resolved.Branch, c.branch)
			equal(t, "description", ws.Git("describe", "--abbrev=0"), "v1")
		}
		s.Branch = "trnuk"
		w.refuses(s, "branch", "nearest are trunk")

		s.Branch = ""
		before := w.get(s).resolved.Key
		r.Commit("n", "moved")
		equal(t, "a moved branch has the old key", w.get(s).resolved.Key == before, false)
	})
}

func TestWorkspaceHoldsNoFuture(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, s order.Source) {
		r := w.repo("r")
		ids := commits(r, 8)
		r.Git("tag", "-a", "-m", "Past", "past", ids[1])
		r.Git("tag", "-a", "-m", "The fix", "future", ids[7])
		s.Depth = 3
		w.get(s)
		for _, c := range []struct {
			commit       string
			depth, count int
		}{{ids[2][:8], 2, 2}, {strings.ToUpper(ids[2]), 0, 3}, {ids[6], 6, 6}, {ids[0], 1, 1}, {ids[6], 1, 6}, {ids[6], 7, 7}} {
			s.Commit, s.Depth = c.commit, c.depth
			ws := w.get(s)
			objects := ws.Git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)")
			equal(t, "commits held", strings.Count(objects, "commit"), c.count)
			equal(t, "commits logged", ws.Git("rev-list", "--count", "HEAD"), strconv.Itoa(c.count))
			equal(t, "tags", ws.Git("tag"), map[bool]string{true: "past"}[c.count > 1])
		}
		for _, s.Commit = range []string{"abcdef1", strings.Repeat("a", 40), r.Git("rev-parse", "HEAD^{tree}")} {
			w.refuses(s, "commit", "has no commit")
		}
	})
}

func TestDepthFollowsMerges(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	ids := commits(r, 5)
	r.Git("switch", "-q", "-c", "side", ids[1])
	r.Commit("side", "1")
	r.Git("switch", "-q", "trunk")
	r.Git("merge", "-q", "--no-edit", "side")
	for depth := 1; depth < 7; depth++ {
		s := w.remote("r")
		s.Depth = depth
		clone := gittest.Repo{T: t, Dir: t.TempDir()}
		clone.Git("clone", "-q", "--depth", strconv.Itoa(depth), "file://"+r.Dir, ".")
		equal(t, "commits", w.get(s).Git("rev-list", "--count", "HEAD"), clone.Git("rev-list", "--count", "HEAD"))
	}
}

func TestEmptyRepository(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, s order.Source) {
		r := w.repo("r")
		ws := w.get(s)
		equal(t, "files", ws.files(), "")
		equal(t, "commit", ws.Checkout.Commit, emptyCommit)

		id := r.Commit("a", "1")
		r.Git("symbolic-ref", "HEAD", "refs/heads/unborn")
		equal(t, "commit of the only branch", w.get(s).Checkout.Commit, id)
		r.Git("branch", "other", id)
		w.refuses(s, "branch", "no default branch")
	})
}

func TestSHA256Repository(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, s order.Source) {
		id := w.repo("r", "--object-format=sha256").Commit("a", "1")
		equal(t, "commit", w.get(s).Checkout.Commit, id)
	})
}

func TestSparse(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, s order.Source) {
		w.repo("r").Commit("top", "1", "services/beside", "2", "services/[api]/a", "3", "services/web/b", "4", "docs/c", "5")
		s.Sparse = []string{"/services/[api]/"}
		ws := w.get(s)
		equal(t, "files", ws.files(), "services/[api]/a=3 services/beside=2 top=1")
		equal(t, "a file left out", ws.inTree("docs/c"), "5")
		equal(t, "git's list", ws.Git("sparse-checkout", "list"), "services/[api]")
		s.Sparse = []string{"services/wbe"}
		w.refuses(s, "sparse", "nearest are services/web")
	})
}

func TestEditsAreSeenAtOnce(t *testing.T) {
	w := newWorld(t)
	w.repo("r").Commit("a", "1", ".gitattributes", "*.bat eol=crlf\n", "b.bat", "x\n")
	ws := w.get(w.remote("r"))
	equal(t, "files", ws.files(), "a=1 b.bat=x\r\n")
	ws.Write("a", "2")
	equal(t, "status", ws.Git("status", "--porcelain"), "M a")
}

func TestAddressesThatAreRefused(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	r.Commit("a", "1")
	for _, address := range []string{"ext::true", "-u:x", "ssh://-oX=y/r", "ftp://example.test/r", "host.test:-r", r.Dir, "file://" + r.Dir} {
		_, err := w.Resolve(t.Context(), order.Source{Type: order.SourceGit, Repository: address}, 0, nil)
		if e, ok := errors.AsType[*Error](err); !ok || e.Field != "workspaceSource.repository" {
			t.Errorf("%s: got %v", address, err)
		}
	}
	if _, err := w.Resolve(t.Context(), local(r.Dir), 0, nil); err == nil {
		t.Error("a path was resolved without an upload")
	}
	s := w.remote("r")
	s.Branch = "--all"
	w.refuses(s, "branch")
	w.refuses(w.remote("missing"), "repository", "not found")

	elsewhere := gittest.Serve(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		http.Redirect(rw, r, w.url+r.RequestURI, http.StatusFound)
	}))
	host := strings.TrimPrefix(w.url, "http://")
	w.refuses(order.Source{Type: order.SourceGit, Repository: elsewhere + "/r"}, "repository", "DRYDOCK_ALLOW_PRIVATE="+host)
	w.Personal = false
	w.refuses(w.remote("r"), "repository", "DRYDOCK_ALLOW_PRIVATE="+host)
	w.cacheIsEmpty()
	w.Guard = w.Guard.With(host)
	w.get(w.remote("r"))
}

func TestCredentials(t *testing.T) {
	const password = "s3cret-value"
	w := newWorld(t)
	w.repo("r").Commit("a", "1")
	server := httptest.NewTLSServer(gittest.Private("me", password, gittest.Handler(t, w.root)))
	defer server.Close()
	s := order.Source{Type: order.SourceGit, Repository: server.URL + "/r"}
	w.refuses(s, "repository", "not trusted")
	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	t.Setenv("SSL_CERT_FILE", ca)
	w.refuses(s, "repository", "credential helper")

	stored := filepath.Join(t.TempDir(), "stored")
	gittest.Home(t, "[credential]\nhelper = store --file "+stored+"\n")
	inURL := order.Source{Type: order.SourceGit, Repository: strings.Replace(s.Repository, "//", "//me:"+password+"@", 1)}
	ws := w.get(inURL)
	text := string(must(json.Marshal(ws.resolved))) + w.log.String() + ws.Git("config", "--list")
	for _, config := range must(filepath.Glob(globEscape(w.CacheDir) + "/*/*/config")) {
		text += string(must(os.ReadFile(config)))
	}
	inURL.Repository = strings.Replace(inURL.Repository, "me:", "you:", 1)
	if text += w.refuses(inURL, "repository", "refused access"); strings.Contains(text, password) || tree.Exists(stored) {
		t.Errorf("the password was stored, or shows in %s", text)
	}

	check(os.WriteFile(stored, []byte(strings.Replace(server.URL, "//", "//me:"+password+"@", 1)+"\n"), 0o600))
	w.get(s)

	w.Personal, w.Guard = false, w.Guard.With(server.Listener.Addr().String())
	gittest.Repo{T: t, Dir: os.Getenv("HOME")}.Write(".netrc", "machine 127.0.0.1 login me password "+password)
	w.refuses(s, "repository", "refused access")
	w.Credential = func(_ context.Context, url string) (string, string, error) {
		equal(t, "the URL asked about", url, s.Repository)
		return "me", password, nil
	}
	w.get(s)
}

func TestInsteadOf(t *testing.T) {
	w := newWorld(t)
	id := w.repo("r").Commit("a", "1")
	gittest.Home(t, fmt.Sprintf("[url %q]\ninsteadOf = https://forge.test/\n[url %q]\ninsteadOf = disk:\n[fetch]\nprune = nonsense\n", w.url+"/", w.root+"/"))
	for _, address := range []string{"https://forge.test/r", "disk:r"} {
		equal(t, address, w.get(order.Source{Type: order.SourceGit, Repository: address}).Checkout.Commit, id)
	}
}

func TestOldServers(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	ids := commits(r, 3)
	r.Git("update-server-info")
	backend := gittest.Handler(t, w.root)
	for name, handler := range map[string]http.Handler{
		"static files": http.FileServer(http.Dir(w.root)),
		"protocol 0": http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			r.Header.Del("Git-Protocol")
			backend.ServeHTTP(rw, r)
		}),
	} {
		ws := w.get(order.Source{Type: order.SourceGit, Repository: gittest.Serve(t, handler) + "/r/.git", Commit: ids[1][:7]})
		equal(t, name, ws.files(), "n=1")
	}
}

func TestSubmodules(t *testing.T) {
	w := newWorld(t)
	deep := w.repo("deep").Commit("d", "deep")
	lib := w.repo("lib")
	addSubmodule(lib, "in ner", w.url+"/deep", deep)
	pinned := lib.Commit("l", "pinned")
	lib.Commit("l", "future")
	r := w.repo("r")
	addSubmodule(r, "vendor/lib", "../lib", pinned)
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+deep+",undeclared")
	r.Commit("a", "1")

	ws := w.get(w.remote("r"))
	const want = "a=1 vendor/lib/in ner/d=deep vendor/lib/l=pinned"
	equal(t, "files", ws.files(), want)
	equal(t, "flattened", ws.inTree("vendor/lib/in ner/d"), "deep")
	equal(t, "the submodule's history", ws.Git("-C", "vendor/lib", "rev-list", "--all"), pinned)

	// The workspace is a recursive clone, and so serves as the user's.
	equal(t, "files from a path", w.get(order.Source{Type: order.SourceGit, Repository: ws.Dir}).files(), want)
	clean := w.get(local(ws.Dir))
	equal(t, "commit", clean.Checkout.Commit, ws.Checkout.Commit)
	equal(t, "the submodule's commit", clean.Git("-C", "vendor/lib", "rev-parse", "HEAD"), pinned)
	ws.Write("vendor/lib/l", "edited")
	again := w.get(local(ws.Dir))
	equal(t, "files as they stand", again.files(), strings.Replace(want, "pinned", "edited", 1))
	equal(t, "the parent of the commit", again.Git("rev-parse", "HEAD^"), ws.Checkout.Commit)
	equal(t, "the parent of the submodule's", again.Git("-C", "vendor/lib", "rev-parse", "HEAD^"), pinned)
	equal(t, "the inner submodule's commit", again.Git("-C", "vendor/lib/in ner", "rev-parse", "HEAD"), deep)
	equal(t, "flattened", again.inTree("vendor/lib/l"), "edited")
	w.refuses(order.Source{Type: order.SourceGit, Repository: r.Dir}, "repository", "git submodule update")

	other := gittest.Serve(t, gittest.Handler(t, w.root))
	for url, word := range map[string]string{other + "/lib": "DRYDOCK_ALLOW_PRIVATE", "file://" + lib.Dir: "is a path", "ext::true": "remote helper"} {
		addSubmodule(r, "vendor/lib", url, pinned)
		r.Commit()
		w.refuses(w.remote("r"), "repository", "submodule vendor/lib", word)
	}
}

func pointerTo(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(content)), len(content))
}

// lfsServer answers the batch protocol in front of next. Objects are to be had from *storage.
func lfsServer(content, storage *string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var batch struct{ Objects []git.Pointer }
		switch {
		case r.URL.Path == "/object":
			fmt.Fprint(w, *content)
		case r.URL.Path != "/r.git/info/lfs/objects/batch":
			next.ServeHTTP(w, r)
		case json.NewDecoder(r.Body).Decode(&batch) == nil:
			fmt.Fprintf(w, `{"objects": [{"oid": %q, "actions": {"download": {"href": "%s/object"}}}]}`, batch.Objects[0].SHA256, *storage)
		}
	}
}

func TestLFS(t *testing.T) {
	w := newWorld(t)
	w.repo("r").Commit(".gitattributes", "*.bin filter=lfs -text\n", "a.bin", pointerTo("large"), "b.bin", "plain")
	var content, storage string
	url := gittest.Serve(t, gittest.Private("me", "pw", lfsServer(&content, &storage, gittest.Handler(t, w.root))))
	gittest.Home(t, "[credential]\nhelper = \"!f() { echo username=me; echo password=pw; }; f\"\n")
	s := order.Source{Type: order.SourceGit, Repository: url + "/r"}

	content, storage = "large", w.url
	w.refuses(s, "repository", "DRYDOCK_ALLOW_PRIVATE")
	content, storage = "wrong", url
	w.refuses(s, "repository", "other content")
	content = "large"
	ws := w.get(s)
	equal(t, "files", ws.files(), "a.bin=large b.bin=plain")
	equal(t, "in the tree", ws.inTree("a.bin"), "large")
	content = "not asked for again"
	w.get(s)
}

func TestCacheFetchesOnlyWhatIsNew(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	first := r.Commit("big", noise(1<<20))
	var requests atomic.Int64
	backend := gittest.Handler(t, w.root)
	url := gittest.Serve(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		backend.ServeHTTP(rw, r)
	}))
	s := order.Source{Type: order.SourceGit, Repository: url + "/r"}

	resolved := must(w.Resolve(t.Context(), s, 0, nil))
	var wg sync.WaitGroup
	logs := make([]strings.Builder, 4)
	for i := range logs {
		wg.Go(func() {
			if _, err := w.Checkout(t.Context(), resolved, nil, t.TempDir(), t.TempDir(), 0, &logs[i]); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	fetches := 0
	for i := range logs {
		fetches += strings.Count(logs[i].String(), "fetching")
	}
	equal(t, "fetches for four at once", fetches, 1)

	r.Commit("small", "1")
	w.get(s)
	var size int64
	for _, pack := range must(filepath.Glob(globEscape(w.CacheDir) + "/*/git/objects/pack/*.pack")) {
		size += must(os.Stat(pack)).Size()
	}
	equal(t, "the large file was fetched twice", size > 3<<19, false)

	before := requests.Load()
	s.Commit = first
	w.get(s)
	equal(t, "requests for a cached commit", requests.Load(), before)
}

func TestCacheRecoversFromAKill(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	r.Commit("n", "first")
	s := w.remote("r")
	s.Depth = 1
	w.get(s)
	cache := gittest.Repo{T: t, Dir: must(filepath.Glob(globEscape(w.CacheDir) + "/repo-*/git"))[0]}
	for _, packsBefore := range []string{"1", "0"} { // killed before the pack was in, and after
		cache.Write("fetching", packsBefore, "shallow.lock", "", "objects/pack/tmp_pack_x", "PACK")
		r.Commit("n", packsBefore)
		equal(t, "files", w.get(s).files(), "n="+packsBefore)
		equal(t, "the partial pack is left", tree.Exists(cache.Dir+"/objects/pack/tmp_pack_x"), false)
	}
}

func TestPassingFaultsAreNotTheOrders(t *testing.T) {
	w := newWorld(t)
	url := gittest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	for _, s := range []order.Source{{Type: order.SourceGit, Repository: url + "/r"}, {Type: order.SourceURL, URL: url}} {
		if _, err := w.try(s); err == nil || errors.As(err, new(*Error)) {
			t.Errorf("%s: got %v", s.Type, err)
		}
	}
	w.cacheIsEmpty()
}

func TestDiskLimit(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, s order.Source) {
		w.maxBytes = 1 << 20
		r := w.repo("r")
		r.Commit("big", noise(2<<20))
		w.refuses(s, "limits.disk", "1.0 MiB")
		w.cacheIsEmpty()

		// Twenty small trees that describe two million directories.
		const mode = "040000 tree "
		tree := strings.TrimSpace(string(must(git.Repo{WorkTree: r.Dir}.Output(t.Context(), nil, "mktree"))))
		for range 20 {
			entries := strings.NewReader(mode + tree + "\ta\n" + mode + tree + "\tb\n")
			tree = strings.TrimSpace(string(must(git.Repo{WorkTree: r.Dir}.Output(t.Context(), entries, "mktree"))))
		}
		r.Git("update-ref", "HEAD", r.Git("commit-tree", "-m", "Many", tree))
		w.refuses(s, "limits.disk")
	})
}

func TestTrim(t *testing.T) {
	cache := gittest.Repo{T: t, Dir: t.TempDir()}
	for i, name := range []string{"repo-held", "repo-old", "archive-new", "scratch-dead", "unknown"} {
		cache.Write(name+"/data", noise(100<<10))
		check(os.Chtimes(filepath.Join(cache.Dir, name), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	defer must(tryLock(filepath.Join(cache.Dir, "repo-held"))).release()
	freed := must(Trim(cache.Dir, 250<<10))
	equal(t, "two were freed", freed/(100<<10), 2)
	equal(t, "left", fmt.Sprint(must(os.ReadDir(cache.Dir))), "[d archive-new/ d repo-held/ d unknown/]")
}
