package forges_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/need"
)

const giteaConfig = `RUN_USER = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`

// gitea is a running Gitea. ada owns the repositories, bot is Drydock, and eve may only read.
type gitea struct {
	url    string
	tokens map[string]string
}

func startGitea(t *testing.T) *gitea {
	program := need.Program(t, "gitea")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "drydock-gitea-") // Only its owner can enter a t.TempDir.
	check(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	account, err := user.Current()
	check(err)
	var credential *syscall.Credential
	if os.Getuid() == 0 { // Gitea is not to be run as root.
		account, err = user.Lookup("nobody")
		check(err)
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	config := filepath.Join(dir, "app.ini")
	check(os.WriteFile(config, fmt.Appendf(nil, giteaConfig, account.Username, free.Addr().(*net.TCPAddr).Port), 0o600))
	if credential != nil {
		check(os.Chown(dir, int(credential.Uid), int(credential.Gid)))
		check(os.Chown(config, int(credential.Uid), int(credential.Gid)))
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"--work-path", dir, "--config", config}, args...)...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: credential}
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=" + account.Username}
		return cmd
	}
	run := func(args ...string) []string {
		out, err := command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
		return strings.Fields(string(out))
	}
	g := &gitea{url: "http://" + free.Addr().String(), tokens: map[string]string{}}
	run("migrate")
	for _, name := range []string{"ada", "bot", "eve"} {
		for _, word := range run("admin", "user", "create", "--username", name, "--email", name+"@example.com", "--password", rand.Text(), "--must-change-password=false", "--access-token") {
			if len(word) == 40 {
				g.tokens[name] = word
			}
		}
	}
	check(free.Close())
	web := command("web")
	check(web.Start())
	t.Cleanup(func() { _ = web.Wait() })
	eventually(t, "Gitea to listen", func() bool {
		response, err := http.Get(g.url + "/api/healthz")
		return err == nil && response.Body.Close() == nil
	})
	return g
}

// project is a private repository, which Drydock reaches through a proxy that the test can meddle in.
type project struct {
	*gitea
	t                  *testing.T
	name, front, clone string
	checkout           string // ada's.
	// meddle, if set, sees each request first, and says whether it has answered it.
	meddle atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func (g *gitea) newProject(t *testing.T, files Files) *project {
	name := strings.ToLower(rand.Text())
	p := &project{gitea: g, t: t, name: "ada/" + name, checkout: Repo(t, files)}
	target, _ := url.Parse(g.url)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if meddle := p.meddle.Load(); meddle == nil || !(*meddle)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	p.front, p.clone = front.URL, front.URL+"/"+p.name+".git"
	p.as("ada", "POST /../../user/repos", Order{"name": name, "private": true, "default_branch": "main"}, nil)
	p.as("ada", "PUT /collaborators/bot", Order{"permission": "admin"}, nil)
	p.as("ada", "PUT /collaborators/eve", Order{"permission": "read"}, nil)
	p.git(`git remote add origin "$1" && git push -q -u origin main`, strings.Replace(g.url, "//", "//ada:"+g.tokens["ada"]+"@", 1)+"/"+p.name+".git")
	eventually(t, "Gitea to see the push", func() bool {
		var repo struct{ Empty bool }
		p.as("ada", "GET ", nil, &repo)
		return !repo.Empty
	})
	return p
}

func (p *project) git(script string, args ...string) string {
	p.t.Helper()
	return Sh(p.t, p.checkout, script, args...)
}

// as calls the repository's API as a user.
func (p *project) as(who, route string, body, reply any) {
	p.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	if rest, above := strings.CutPrefix(path, "/../.."); above {
		path = rest
	} else {
		path = "/repos/" + p.name + path
	}
	request, _ := http.NewRequestWithContext(p.t.Context(), method, p.url+"/api/v1"+path, strings.NewReader(JSON(body)))
	request.Header = http.Header{"Authorization": {"token " + p.tokens[who]}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	if response.StatusCode >= 300 || reply != nil && json.Unmarshal(data, reply) != nil {
		p.t.Fatalf("%s: %s: %s", route, response.Status, data)
	}
}

type giteaPull struct {
	Number      int
	Title, Body string
	URL         string `json:"html_url"`
	Draft       bool
	Head, Base  struct{ Ref string }
	Labels      []struct{ Name string }
}

// pulls returns the repository's pull requests, newest first, and fails unless there are so many.
func (p *project) pulls(want int) (all []giteaPull) {
	p.t.Helper()
	p.as("ada", "GET /pulls?state=all", nil, &all)
	equal(p.t, "pull requests", len(all), want)
	return all
}

func (p *project) comments(number int) (texts []string) {
	var all []struct{ Body string }
	p.as("ada", fmt.Sprintf("GET /issues/%d/comments", number), nil, &all)
	for _, c := range all {
		texts = append(texts, c.Body)
	}
	return texts
}

func (p *project) serve() *site {
	s := newSite(p.t, p.front)
	s.integrate(p.tokens["bot"], "--type", "gitea", "--url", p.front, "--repo", p.name)
	return s
}

// hook adds a trigger, and has Gitea send it every event.
func (p *project) hook(s *site, name string, fields Order) {
	fields["integration"] = "forge"
	added := s.addTrigger(name, fields)
	p.as("ada", "POST /hooks", Order{
		"type": "gitea", "active": true, "events": []string{"issues", "issue_comment", "pull_request", "pull_request_comment", "pull_request_review", "push"},
		"config": Order{"url": s.URL + added.Hook, "content_type": "json", "secret": added.Secret},
	}, nil)
}

func isCreate(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pulls")
}
