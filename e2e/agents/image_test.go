//go:build linux

package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/internal/testkit/registrytest"
	"github.com/drydock/drydock/pkg/run"
)

const brought = "so it gets version"

// needRegistries skips a test that downloads the agents, unless it was asked for.
func needRegistries(t *testing.T) {
	if os.Getenv("DRYDOCK_TEST_ALL") != "1" {
		need.Missing(t, "DRYDOCK_TEST_ALL=1, to download the agents from npm and conda-forge")
	}
}

// withNoAgent returns a user who has a key and no agent, and whose registries are this machine's.
func withNoAgent(t *testing.T, c cli, env ...string) *user {
	u := signedIn(t, c)
	u.install(nil)
	home, _ := os.UserHomeDir()
	u.Env = append(u.Env, "npm_config_userconfig="+filepath.Join(home, ".npmrc"), "CONDARC="+filepath.Join(home, ".condarc"))
	// The model's root must not displace one that the registries need.
	u.Env = append(u.Env, "CURL_CA_BUNDLE="+os.Getenv("SSL_CERT_FILE"))
	u.Env = append(u.Env, env...)
	return u
}

// fixes has an agent mend the repository in an image, and returns the agent's log.
func (u *user) fixes(agent harness.Order, image string) string {
	u.T.Helper()
	u.Play(model.Turn{Run: "! command -v node && " + rightFix}, model.Turn{Say: "Now it adds."})
	checks := harness.Checks(check, "! ls /.drydock/kits/*")
	r := u.Run(u.order(agent, harness.Order{"sandbox": harness.Order{"image": image}, "checks": checks, "maxIterations": 1})).Want(run.Passed, "")
	u.sawOnly(realKey)
	return r.Files()["agent.log"]
}

func TestComesAlong(t *testing.T) {
	needRegistries(t)
	registry := registrytest.Start(t)
	debian := registrytest.Debian(t)
	image := registry.Push(t, "debian:1", registrytest.Image(t, v1.Config{}, debian))
	local := []string{"DRYDOCK_PROVIDER=local", "DRYDOCK_ALLOW_PRIVATE=" + registry.Host}
	for _, c := range makers {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			u := withNoAgent(t, c, local...)
			harness.Contains(t, u.fixes(c.agent, image), brought, "downloading")
			if c.name == gemini.name {
				harness.Lacks(t, u.fixes(harness.Order{"type": "acp", "command": "gemini --acp", "model": "gemini-2.5-pro"}, image), "downloading")
			}
		})
	}
	t.Run("without bash", func(t *testing.T) {
		lacking := registry.Push(t, "lacking:1", registrytest.Image(t, v1.Config{}, debian, registrytest.Layer("usr/bin/.wh.bash")))
		u := withNoAgent(t, claude, local...)
		r := u.Run(u.order(claude.agent, harness.Order{"sandbox": harness.Order{"image": lacking}}))
		harness.Contains(t, r.Want(run.Error, "setup").Message, "needs the image to have bash")
	})
	t.Run("the image's own wins", func(t *testing.T) {
		own := registry.Push(t, "own:1", registrytest.Image(t, v1.Config{}, debian, registrytest.Layer("usr/bin/claude=echo I am the image''s; exit 1")))
		u := withNoAgent(t, claude, local...)
		log := u.Run(u.order(claude.agent, harness.Order{"sandbox": harness.Order{"image": own}})).Want(run.Failed, "agent").Files()["agent.log"]
		harness.Contains(t, log, "I am the images")
		harness.Lacks(t, log, brought)
	})
}

// TestComesAlongToDocker is the README's first command, where the default image is all that there is.
func TestComesAlongToDocker(t *testing.T) {
	needRegistries(t)
	engine := dockertest.Start(t)
	engine.Import(t, "debian", dockertest.Image{Tar: registrytest.Debian(t)})
	u := withNoAgent(t, gemini, "DRYDOCK_PROVIDER=docker", "DRYDOCK_IMAGE=debian", "DOCKER_HOST="+engine.Host, "GEMINI_MODEL=gemini-2.5-pro")
	u.Play(model.Turn{Run: rightFix}, model.Turn{Say: "Now it adds."})
	harness.Contains(t, u.Drydock("run", task, "--check", check, "--json").Want(run.Passed, "").Files()["agent.log"], "the image has no gemini", "downloading")

	// The engine has it now, for a workspace too.
	if err := os.RemoveAll(filepath.Join(u.Home, "data", "images")); err != nil {
		t.Fatal(err)
	}
	defer harness.AwaitKeeper(u.User)
	u.Must("workspace", "create", "--source", u.repo, "--name", "w")
	defer u.Must("workspace", "delete", "w")
	session := strings.TrimSpace(u.Must("workspace", "session", "start", "w", "--agent", "gemini"))
	u.Play(model.Turn{Run: rightFix}, model.Turn{Say: "Now it adds."})
	u.Must("workspace", "session", "prompt", "w", session, task)
	harness.Contains(t, u.Must("workspace", "exec", "w", "--", "sh", "add.sh", "2", "3"), "5")
	if _, err := os.Stat(filepath.Join(u.Home, "data", "images")); err == nil {
		t.Error("it was downloaded again")
	}
}
