package source

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/order"
)

func impatientWorld(t *testing.T, patience time.Duration) *world {
	if runtime.GOOS != "linux" {
		t.Skip("git is watched through /proc")
	}
	w := newWorld(t)
	w.Patience = patience
	return w
}

// stalling answers the requests whose path ends in suffix with a part of what next would, and then nothing.
func stalling(suffix string, part float64, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, suffix) {
			next.ServeHTTP(w, r)
			return
		}
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, r)
		_, _ = io.Copy(io.Discard, r.Body)
		body := whole.Body.Bytes()
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		if suffix == "git-upload-pack" && len(body) < 1<<16 { // It is not the pack yet.
			_, _ = w.Write(body)
			return
		}
		if part > 0 {
			_, _ = w.Write(body[:int(part*float64(len(body)))])
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
}

func TestASourceThatStallsOverHTTP(t *testing.T) {
	need.Time(t)
	for _, at := range []string{"r/info/refs", "git-upload-pack", "lib/info/refs", "objects/batch", "/object", ".tar"} {
		for _, part := range []float64{0, 0.5} {
			t.Run(fmt.Sprint(at, " ", part), func(t *testing.T) {
				w := impatientWorld(t, 500*time.Millisecond)
				r, content, url := w.repo("r"), "large", ""
				addSubmodule(r, "lib", "../lib", w.repo("lib").Commit("l", "1"))
				r.Commit(".gitattributes", "*.bin filter=lfs\n", "a.bin", pointerTo(content), "big", noise(1<<18))
				url = gittest.Serve(t, stalling(at, part, lfsServer(&content, &url, gittest.Handler(t, w.root))))
				if at != ".tar" {
					w.refuses(order.Source{Type: order.SourceGit, Repository: url + "/r"}, "repository", "stopped answering")
					return
				}
				url = gittest.Serve(t, stalling(at, part, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) })))
				w.refuses(order.Source{Type: order.SourceURL, URL: url + "/a.tar"}, "url", "stopped answering")
			})
		}
	}
}

func TestAServerThatNeverSpeaks(t *testing.T) {
	need.Program(t, "ssh")
	silent := must(net.Listen("tcp", "127.0.0.1:0")) // The kernel accepts for it.
	defer silent.Close()
	for _, scheme := range []string{"https", "ssh", "git"} {
		w := impatientWorld(t, 500*time.Millisecond)
		w.refuses(order.Source{Type: order.SourceGit, Repository: scheme + "://" + silent.Addr().String() + "/r"}, "repository", "stopped answering")
	}
}

// sshWorld serves a repository over ssh, with a script in place of git pack-objects.
func sshWorld(t *testing.T, patience time.Duration, packObjects string) (*world, order.Source) {
	w := impatientWorld(t, patience)
	dir := gittest.Repo{T: t, Dir: t.TempDir()}
	port := sshServer(t, dir)
	slowPacker(dir, packObjects)
	dir.Write("known", fmt.Sprintf("[127.0.0.1]:%d %s", port, must(os.ReadFile(dir.Dir+"/host.pub"))))
	gittest.Home(t, fmt.Sprintf("[core]\nsshCommand = ssh -F none -i %[1]s/user -o UserKnownHostsFile=%[1]s/known -o ServerAliveInterval=1\n", dir.Dir))
	r := w.repo("r")
	r.Commit("big", noise(1<<18))
	return w, order.Source{Type: order.SourceGit, Repository: fmt.Sprintf("ssh://%s@127.0.0.1:%d%s", must(user.Current()).Username, port, r.Dir)}
}

func slowPacker(home gittest.Repo, script string) {
	home.Write("pack", "#!/bin/sh\n"+script, ".gitconfig", "[uploadpack]\nkeepAlive = 1\npackObjectsHook = "+home.Dir+"/pack\n")
	check(os.Chmod(home.Dir+"/pack", 0o755))
}

func TestASourceThatStallsOverSSH(t *testing.T) {
	need.Time(t)
	// The server freezes in the middle of the pack, while ssh itself still answers.
	w, s := sshWorld(t, 3*time.Second, `"$@" | head -c 200000; kill -STOP $PPID; sleep 8; kill -CONT $PPID`)
	w.refuses(s, "repository", "stopped answering")
}

func TestAServerThatIsCountingObjectsHasNotStalled(t *testing.T) {
	need.Time(t)
	const patience, counting = 3 * time.Second, `sleep 5; exec "$@"`
	t.Run("ssh", func(t *testing.T) {
		w, s := sshWorld(t, patience, counting)
		w.get(s)
	})
	t.Run("http", func(t *testing.T) {
		w := impatientWorld(t, patience)
		w.repo("r").Commit("big", noise(1<<18))
		backend := gittest.Handler(t, w.root)
		url := gittest.Serve(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			whole := httptest.NewRecorder()
			backend.ServeHTTP(whole, r)
			rw.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
			const section, keepAlive = "000dpackfile\n", "0005\x01"
			before, pack, found := strings.Cut(whole.Body.String(), section)
			fmt.Fprint(rw, before)
			if !found {
				return
			}
			fmt.Fprint(rw, section)
			for range 5 {
				fmt.Fprint(rw, keepAlive)
				rw.(http.Flusher).Flush()
				<-time.After(time.Second)
			}
			fmt.Fprint(rw, pack)
		}))
		w.get(order.Source{Type: order.SourceGit, Repository: url + "/r"})
	})
}

func TestTasksThatWaitedForAStalledFetchShareItsEnd(t *testing.T) {
	w := impatientWorld(t, 500*time.Millisecond)
	commit := w.repo("r").Commit("a", "1")
	var requests atomic.Int64
	url := gittest.Serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		<-r.Context().Done()
	}))
	s := order.Source{Type: order.SourceGit, Repository: url + "/r", Commit: commit}
	w.Since = time.Now()
	w.refuses(s, "repository", "stopped answering")
	first := requests.Load()
	w.refuses(s, "repository", "stopped answering")
	equal(t, "requests of a task that had been waiting", requests.Load()-first, 0)
	w.Since = time.Now()
	w.refuses(s, "repository", "stopped answering")
	equal(t, "a later task asked", requests.Load() > first, true)
}
