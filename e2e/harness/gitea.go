package harness

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/need"
)

const giteaConfig = `RUN_USER = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://127.0.0.1:%[2]d/
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = %d
SSH_SERVER_HOST_KEYS = %s
OFFLINE_MODE = true
LFS_START_SERVER = true
[repository.signing]
TRUSTED_SSH_KEYS = %s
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

// Gitea is a running Gitea. ada owns the repositories, bot is Drydock, and eve may only read.
type Gitea struct {
	URL    string
	Tokens map[string]string
	// ReadOnlyToken is bot's, with no scope that writes.
	ReadOnlyToken string
	// SSH is the host and port of its ssh server, and KnownHost the line of known_hosts for that.
	SSH, KnownHost string
	// Trusted is a key whose signatures it accepts. An account's own key must be verified in a browser first.
	Trusted SSHKey
}

// StartGitea starts one on loopback.
func StartGitea(t testing.TB) *Gitea {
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
	webPort, sshPort, hostKey := backing.FreePort(t), backing.FreePort(t), NewSSHKey(t)
	g := &Gitea{
		URL: fmt.Sprint("http://127.0.0.1:", webPort), Tokens: map[string]string{}, Trusted: NewSSHKey(t),
		SSH: fmt.Sprint("127.0.0.1:", sshPort), KnownHost: fmt.Sprintf("[127.0.0.1]:%d %s\n", sshPort, hostKey.Public),
	}
	config, hostKeyFile := filepath.Join(dir, "app.ini"), filepath.Join(dir, "host-key")
	check(os.WriteFile(hostKeyFile, []byte(hostKey.Private), 0o600))
	check(os.WriteFile(config, fmt.Appendf(nil, giteaConfig, account.Username, webPort, sshPort, hostKeyFile, g.Trusted.Public), 0o600))
	if credential != nil {
		for _, name := range []string{dir, config, hostKeyFile} {
			check(os.Chown(name, int(credential.Uid), int(credential.Gid)))
		}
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
	run("migrate")
	for _, name := range []string{"ada", "bot", "eve"} {
		for _, word := range run("admin", "user", "create", "--username", name, "--email", name+"@example.com", "--password", rand.Text(), "--must-change-password=false", "--access-token") {
			if len(word) == 40 {
				g.Tokens[name] = word
			}
		}
	}
	g.ReadOnlyToken = run("admin", "user", "generate-access-token", "--username", "bot", "--token-name", "reads", "--scopes", "read:repository,read:user", "--raw")[0]
	web := command("web")
	check(web.Start())
	t.Cleanup(func() { _ = web.Wait() })
	Eventually(t, "Gitea to listen", func() bool {
		response, err := http.Get(g.URL + "/api/healthz")
		return err == nil && response.Body.Close() == nil
	})
	return g
}

// Call calls the API as a user. route is "METHOD /path".
func (g *Gitea) Call(t testing.TB, who, route string, body, reply any) {
	t.Helper()
	status, data := g.Try(t, who, route, body)
	if status >= 300 || reply != nil && json.Unmarshal(data, reply) != nil {
		t.Fatalf("%s: %d: %s", route, status, data)
	}
}

// Try is Call for a request that may be refused.
func (g *Gitea) Try(t testing.TB, who, route string, body any) (status int, answer []byte) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequestWithContext(t.Context(), method, g.URL+"/api/v1"+path, strings.NewReader(JSON(body)))
	request.Header = http.Header{"Authorization": {"token " + g.Tokens[who]}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(response.Body)
	return response.StatusCode, answer
}

// Host makes a private repository of ada's, such as ada/name, from a checkout.
func (g *Gitea) Host(t testing.TB, checkout string) (repository string) {
	name := strings.ToLower(rand.Text())
	g.Call(t, "ada", "POST /user/repos", Order{"name": name, "private": true, "default_branch": "main"}, nil)
	repository = "ada/" + name
	g.Call(t, "ada", "PUT /repos/"+repository+"/collaborators/bot", Order{"permission": "admin"}, nil)
	g.Call(t, "ada", "PUT /repos/"+repository+"/collaborators/eve", Order{"permission": "read"}, nil)
	Sh(t, checkout, `git remote add origin "$1" && git push -q -u origin main`, strings.Replace(g.URL, "//", "//ada:"+g.Tokens["ada"]+"@", 1)+"/"+repository+".git")
	Eventually(t, "Gitea to see the push", func() bool {
		var repo struct{ Empty bool }
		g.Call(t, "ada", "GET /repos/"+repository, nil, &repo)
		return !repo.Empty
	})
	return repository
}
