package egress_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/testkit/need"
)

// mirror serves handler as a private download host. It returns its URL, and a function that runs a
// program in dir with a box's variables.
func mirror(t *testing.T, dir string, handler http.Handler) (string, func(program string, args ...string) (string, error)) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	trust := t.TempDir()
	ca, err := egress.LoadAuthority(t.TempDir())
	check(err)
	files, env, err := ca.Trust(trust)
	check(err)
	for name, content := range files {
		check(os.WriteFile(filepath.Join(trust, name), content, 0o644))
	}
	// Started after the bundle was made, so that a program which went around the proxy would fail.
	host := egress.Origin(t, gittest.Private("me", "secret", handler).ServeHTTP)
	guard, err := egress.NewGuard([]string{host})
	check(err)
	proxy := egress.NewProxy(guard, ca, egress.Policy{
		Downloads:   []string{host},
		Credentials: []egress.Credential{{Host: host, Header: "Authorization", Value: "Basic bWU6c2VjcmV0", DownloadOnly: true}},
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	var wg sync.WaitGroup
	t.Cleanup(func() { listener.Close(); proxy.Close(); wg.Wait() })
	wg.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			wg.Go(func() { proxy.Serve(t.Context(), conn, "") })
		}
	})
	env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+trust, "GIT_CONFIG_NOSYSTEM=1", "https_proxy=http://"+listener.Addr().String())
	return "https://" + host, func(program string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), need.Program(t, program), args...)
		cmd.Dir, cmd.Env = dir, env
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
}

func TestGitClonesAndCannotPush(t *testing.T) {
	root := t.TempDir()
	gittest.Init(t, root+"/r").Commit("a", "1")
	url, run := mirror(t, t.TempDir(), gittest.Handler(t, root))
	if out, err := run("git", "clone", url+"/r", "."); err != nil {
		t.Fatal(out)
	}
	if out, err := run("git", "push", strings.Replace(url, "//", "//me:secret@", 1)+"/r", "HEAD:other"); err == nil || !strings.Contains(out, "downloads only") {
		t.Fatalf("push: %v\n%s", err, out)
	}
}

func TestNpmReadsAndCannotPublish(t *testing.T) {
	dir := gittest.Repo{T: t, Dir: t.TempDir()}
	url, run := mirror(t, dir.Dir, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("the registry got a %s", r.Method)
		}
		fmt.Fprint(w, `{"name": "p", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "p", "version": "1.0.0"}}}`)
	}))
	dir.Write("package.json", `{"name": "p", "version": "2.0.0"}`, ".npmrc", "update-notifier=false\nfetch-retries=0\nfetch-timeout=10000\nregistry="+url+"\n"+url[len("https:"):]+"/:_auth=bWU6c2VjcmV0\n")
	if out, err := run("npm", "view", "p", "version"); err != nil || !strings.Contains(out, "1.0.0") {
		t.Fatalf("view: %v\n%s", err, out)
	}
	if out, err := run("npm", "publish"); err == nil || !strings.Contains(out, "403") {
		t.Fatalf("publish: %v\n%s", err, out)
	}
}
