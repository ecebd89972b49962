// Package agents_test runs the makers' own agent CLIs in the sandbox, against a scripted model on
// loopback. Every key here is made up, and no test reaches a live model.
package agents_test

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestAsOrdinaryUser(t *testing.T) {
	harness.AsOrdinaryUser(t, "^Test(FixesABugAndResumes|OwnAgent)$/^(claude-code|codex|gemini|opencode)$")
}

// The key is in two halves so that a script in the box can search for it without holding it.
const (
	keyStart, keyEnd = "made-up-key-", "5f1c9e7a30b2"
	realKey          = keyStart + keyEnd
)

// cli is one way to run a maker's CLI.
type cli struct {
	name, program    string
	agent            harness.Order
	keyName, urlName string
	urlPath          string
	hasCost          bool
}

var (
	claude   = cli{"claude-code", "claude", harness.Order{"type": "claude-code"}, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", true}
	codex    = cli{"codex", "codex", harness.Order{"type": "codex"}, "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1", false}
	gemini   = cli{"gemini", "gemini", harness.Order{"type": "gemini", "model": "gemini-2.5-pro"}, "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "", false}
	opencode = cli{"opencode", "opencode", harness.Order{"type": "opencode"}, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", true}
	makers   = []cli{claude, codex, gemini, opencode}
)

// as returns the same CLI, started another way.
func (c cli) as(name string, agent harness.Order) cli {
	c.name, c.agent = name, agent
	return c
}

func each(t *testing.T, clis []cli, test func(*testing.T, cli)) {
	for _, c := range clis {
		t.Run(c.name, func(t *testing.T) {
			need.Program(t, c.program)
			t.Parallel()
			test(t, c)
		})
	}
}

// user is someone with an empty home, a repository with a bug, and a model.
type user struct {
	*harness.User
	*model.Server
	url, home, repo string
}

// certificate is the one that every user trusts.
var certificate = sync.OnceValues(model.Certificate)

func serveTLS(t *testing.T, handler http.Handler) *httptest.Server {
	own, err := certificate()
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{own}, NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func newUser(t *testing.T) *user {
	u := &user{User: harness.NewUser(t), Server: &model.Server{}, home: t.TempDir()}
	server := serveTLS(t, u.Server)
	roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	harness.Write(t, u.home, harness.Files{"roots.pem": string(roots)})
	u.url, u.repo = server.URL, harness.Repo(t, harness.Files{"add.sh": "echo $(($1 - $2))\n"})
	u.Dir, u.Env = u.repo, []string{
		"HOME=" + u.home, "SSL_CERT_FILE=" + filepath.Join(u.home, "roots.pem"),
		"CLAUDE_CONFIG_DIR=", "CODEX_HOME=", "GEMINI_CLI_HOME=", "XDG_DATA_HOME=", "XDG_CONFIG_HOME=",
	}
	return u
}

// signedIn returns a user whose environment has a key, and the model's address, for this CLI.
func signedIn(t *testing.T, c cli) *user {
	u := newUser(t)
	u.Env = append(u.Env, c.keyName+"="+realKey, c.urlName+"="+u.url+c.urlPath)
	return u
}

// install makes scripts the only programs on the user's PATH, apart from git and the shell's tools.
func (u *user) install(scripts harness.Files) {
	dir := harness.Write(u.T, filepath.Join(u.home, "tools"), scripts)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		u.T.Fatal(err)
	}
	if err := os.Symlink(need.Program(u.T, "git"), filepath.Join(dir, "git")); err != nil {
		u.T.Fatal(err)
	}
	u.Env = append(u.Env, "PATH="+dir)
}

const (
	task     = "Make add.sh add its arguments."
	check    = `sum=$(sh add.sh 2 3); echo "the sum came to $sum"; test "$sum" = 5`
	wrongFix = `sed -i 's/ - / * /' add.sh`
	rightFix = `sed -i 's/ [-*] / + /' add.sh`
)

func (u *user) order(agent harness.Order, more ...harness.Order) harness.Order {
	base := harness.Order{"taskPrompt": task, "agent": agent, "checks": harness.Checks(check), "maxIterations": 2, "limits": harness.Order{"duration": "3m"}}
	return harness.Script(u.repo, "", append([]harness.Order{base}, more...)...)
}

// events returns a run's transcript, or only the events of some kinds.
func events(t *testing.T, files harness.Files, kinds ...agent.Kind) (all []agent.Event) {
	t.Helper()
	for line := range strings.Lines(files[run.TranscriptFile]) {
		var e agent.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("transcript: %v in %.200q", err, line)
		}
		if kinds == nil || slices.Contains(kinds, e.Type) {
			all = append(all, e)
		}
	}
	return all
}

// sawOnly checks that the model was called, always with this key, and never with the placeholder.
func (u *user) sawOnly(key string) {
	u.T.Helper()
	if len(u.Conversation()) == 0 {
		u.T.Fatal("the model was never called")
	}
	for _, r := range u.Requests() {
		harness.Contains(u.T, harness.JSON(r.Header), key)
		harness.Lacks(u.T, harness.JSON(r.Header), agent.Placeholder)
		harness.Lacks(u.T, r.Body, key)
	}
}
