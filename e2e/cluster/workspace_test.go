package cluster_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/testkit/backing"
)

// These make and describe what a copy could easily lose.
const (
	makeFragile = `mkdir -m 700 ~/.ssh; echo key >~/.ssh/id; chmod 600 ~/.ssh/id; truncate -s 30G ~/holes; echo 1 >one; ln one two; touch -d '2001-02-03 04:05:06.7' one ~/.ssh`
	showFragile = `stat -c '%n %a %y' ~/.ssh ~/.ssh/id; stat -c '%n %h %s %b %y' ~/holes one two`
)

func sh(u *User, script string) string {
	u.T.Helper()
	return u.Must("workspace", "exec", "w", "--", "sh", "-ec", script)
}

// readOnlyWhile returns a URL of the store, by which writes are refused while a flag is set.
func readOnlyWhile(t *testing.T, minio *backing.Service, refusing *atomic.Bool) string {
	pass := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: minio.Address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && refusing.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		pass.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return strings.Replace(minio.URL, minio.Address, proxy.Listener.Addr().String(), 1)
}

func TestAWorkspaceThatCannotBeSavedKeepsItsFiles(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	var refusing atomic.Bool
	c.start("scheduler")
	u, first := c.start("gateway").Remote(AdminToken), c.start("executor", "DRYDOCK_BLOB_URL="+readOnlyWhile(t, c.minio, &refusing))
	fails := func(want string, args ...string) {
		t.Helper()
		if r := u.Drydock(append([]string{"workspace"}, args...)...); r.Code == 0 || !strings.Contains(r.Stderr, want) {
			t.Fatalf("want %q: %v", want, r)
		}
	}
	has := func(want string) {
		t.Helper()
		if got := sh(u, "cat ~/note"); got != want {
			t.Fatalf("it has %q, and not %q", got, want)
		}
	}
	writeUnsaved := func(text string) {
		t.Helper()
		refusing.Store(true)
		fails("could not be saved", "exec", "w", "--", "sh", "-c", "echo "+text+" >>~/note")
	}
	awaitSaved := func() {
		t.Helper()
		Eventually(t, "it to be saved", func() bool { return !strings.Contains(u.Must("workspace", "show", "w"), "could not save") })
	}
	u.Must("workspace", "create", "--source", Repo(t, Files{"file": "one\n"}), "--name", "w")
	fragile := sh(u, makeFragile+";"+showFragile)
	u.Must("workspace", "suspend", "w")
	fails("nothing to discard", "discard", "w")

	writeUnsaved("suspended")
	fails("Its files stay on the node", "suspend", "w")
	Contains(t, u.Must("workspace", "show", "w"), "could not save")
	Contains(t, c.operator().Drydock("backup", t.TempDir()+"/backup").Stderr, "part of the workspace")
	refusing.Store(false)
	has("suspended\n")
	awaitSaved()

	writeUnsaved("killed")
	first.crash()
	refusing.Store(false)
	Eventually(t, "it to wake", func() bool { return u.Drydock("workspace", "exec", "w", "--", "true").Code == 0 })
	has("suspended\nkilled\n")

	writeUnsaved("stopped")
	first.past += first.Stop(syscall.SIGTERM).Stderr
	second := c.start("executor")
	fails("drydock workspace discard", "exec", "w", "--", "true")
	refusing.Store(false)
	first.crash()
	awaitSaved() // With no call.

	writeUnsaved("discarded")
	u.Must("workspace", "discard", "w")
	first.Stop(syscall.SIGTERM)
	has("suspended\nkilled\nstopped\n")
	if got := sh(u, showFragile); got != fragile {
		t.Errorf("it was\n%s\nand on another node is\n%s", fragile, got)
	}
	if left, _ := os.ReadDir(second.Host.Data("unsaved")); len(left) > 0 {
		t.Errorf("a node that saved everything kept %v", left)
	}
}

func bucketBytes(t testing.TB, minio *backing.Service) (total int64) {
	store, err := blob.OpenS3(t.Context(), minio.URL)
	if err != nil {
		t.Fatal(err)
	}
	for info, err := range store.List(t.Context(), ".") {
		if err != nil {
			t.Fatal(err)
		}
		total += info.Size
	}
	return total
}

func TestLinesAddedToALargeFileCostLittleInS3(t *testing.T) {
	t.Parallel()
	host, minio := NewUser(t), backing.MinIO(t)
	host.Env = []string{"DRYDOCK_BLOB_URL=" + minio.URL}
	u := host.Serve().Remote(AdminToken)
	u.Must("workspace", "create", "--source", Repo(t, Files{"file": "one\n"}), "--name", "w")
	sh(u, "head -c 15000000 /dev/urandom | base64 >large")
	before := bucketBytes(t, minio)
	for range 5 {
		sh(u, "echo a line >>large")
	}
	if added := bucketBytes(t, minio) - before; added > 6<<20 {
		t.Errorf("five lines added %d bytes to %d", added, before)
	}
	const look = "cksum large; git --git-dir .state show HEAD~2:large >/tmp/older; cksum /tmp/older"
	want := sh(u, look)
	u.Must("workspace", "suspend", "w")
	if got := sh(u, look); got != want {
		t.Errorf("it was %s, and is %s", want, got)
	}
}

func TestAPullOutlastsAMove(t *testing.T) {
	t.Parallel()
	u := newCluster(t).startAll(1)["gateway"][0].Remote(AdminToken)
	u.Dir = Repo(t, Files{"file": "one\n"})
	u.Must("workspace", "create", "--source", ".", "--name", "w")
	sh(u, "echo mine >own")
	head := Commit(t, u.Dir, Files{"file": "two\n", "new": ""})
	u.Must("workspace", "pull", "w")
	u.Must("workspace", "suspend", "w")
	Contains(t, sh(u, "git rev-parse HEAD; cat file; rm new"), head+"\ntwo")
	r := u.Drydock("workspace", "submit", "w", "--check", "true", "--json")
	if r.BaseCommit != head || strings.Join(r.ChangedFiles, " ") != "new own" {
		t.Error(r)
	}
}

func TestAPromptOutlastsItsNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.start("scheduler")
	gateway, first := c.start("gateway"), c.start("executor")
	u := gateway.Remote(AdminToken)
	u.Must("workspace", "create", "--source", Repo(t, Files{"file": "one\n"}), "--name", "w")
	started := gateway.Do(AdminToken, "POST /v1/workspaces/w/sessions", JSON(Order{"agent": Order{"type": "command", "command": "sleep 100000"}}))
	session := regexp.MustCompile(`ses_\w+`).FindString(started.Body)
	u.Must("workspace", "session", "prompt", "w", session, "-d", "Take your time")

	first.Stop(syscall.SIGKILL)
	c.start("executor")
	Eventually(t, "it to wake", func() bool { return u.Drydock("workspace", "exec", "w", "--", "true").Code == 0 })
	Contains(t, u.Must("workspace", "session", "show", "w", session), "Take your time", "unfinished")
}
