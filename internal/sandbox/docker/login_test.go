package docker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/cli/cli/config"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/oci"
	"github.com/drydock/drydock/pkg/order"
)

func TestWhichLoginAnImageGets(t *testing.T) {
	dir, before := t.TempDir(), config.Dir()
	config.SetDir(dir)
	defer config.SetDir(before)
	t.Setenv("PATH", dir)
	t.Setenv("DOCKER_AUTH_CONFIG", `{"auths": {"env.test": {"auth": "ZW52OnB3"}}}`)
	const logins = `{"auths": {"docker.io": {"auth": "aHViOnB3"}, "https://a.test/v2/": {"username": "a"}}, "credHelpers": {"helped.test": "mine", "broken.test": "none"}}`
	for name, text := range map[string]string{"config.json": logins, "docker-credential-mine": "#!/bin/sh\necho '{\"Username\": \"helped\", \"Secret\": \"pw\"}'"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	// The user's name: in a user's own command, with the same file as the order's secret, and on a server.
	for image, want := range map[string][3]string{
		"busybox": {"hub", "hub"}, "a.test/x": {"a", "a"}, "helped.test/x": {"helped"}, "env.test/x": {"env"}, "broken.test/x": {}, "other.test/x": {},
	} {
		for i, secret := range []string{"", "LOGIN", ""} {
			engine := &Engine{config: Config{Personal: i < 2}}
			p := engine.Provider(order.Sandbox{Container: order.Container{RegistrySecret: secret}}, sandbox.Supplies{Secret: func(string) []byte { return []byte(logins) }})
			if got, err := p.login(t.Context(), image); err != nil || got.Username != want[i] {
				t.Errorf("%s, case %d: got %q, want %q: %v", image, i, got.Username, want[i], err)
			}
		}
	}
}

func TestABarePasswordDoesNotGoToWhatIsOnlyCopiedFrom(t *testing.T) {
	container := order.Container{Dockerfile: "FROM me/private\nCOPY --from=tools.test/uv /uv /", RegistrySecret: "LOGIN"}
	engine := &Engine{config: Config{Personal: true}}
	p := engine.Provider(order.Sandbox{Container: container}, sandbox.Supplies{Secret: func(string) []byte { return []byte("me:pw") }})
	if logins, err := p.buildLogins(t.Context()); err != nil || len(logins) != 1 || logins[oci.Hub].Password != "pw" {
		t.Errorf("got %v, %v", logins, err)
	}
}
