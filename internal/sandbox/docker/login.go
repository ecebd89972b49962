package docker

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/registry"
)

// hub is the name under which logins to Docker Hub are kept.
const hub = "https://index.docker.io/v1/"

// configFile is the part of Docker's config.json that says where engines and logins are.
type configFile struct {
	Auths          map[string]registry.AuthConfig
	CredsStore     string
	CredHelpers    map[string]string
	CurrentContext string
}

func configDir() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
}

func userConfig() (c configFile) {
	text, _ := os.ReadFile(filepath.Join(configDir(), "config.json"))
	_ = json.Unmarshal(text, &c) // Without one there are no logins.
	return c
}

// server returns the name under which the login for an image's registry is kept.
func server(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return ""
	}
	if domain := reference.Domain(named); domain != "docker.io" {
		return domain
	}
	return hub
}

// login returns the credentials to pull an image with. They go to the engine, and never into a box.
func (p *Provider) login(ctx context.Context, image string) (registry.AuthConfig, error) {
	at := server(image)
	if name := p.settings.RegistrySecret; name != "" {
		text := strings.TrimSpace(string(p.supplies.Secret(name)))
		var stored configFile // Its helpers are programs, which a project may not run here.
		if json.Unmarshal([]byte(text), &stored) == nil && stored.Auths != nil {
			return stored.find(at), nil
		}
		user, password, ok := strings.Cut(text, ":")
		if !ok || strings.HasPrefix(text, "{") {
			return registry.AuthConfig{}, fmt.Errorf("the secret %s is neither user:password nor a Docker config.json with auths", name)
		}
		return registry.AuthConfig{Username: user, Password: password, ServerAddress: at}, nil
	}
	if !p.config.Personal && image != p.settings.Resolved.DefaultImage {
		return registry.AuthConfig{}, nil
	}
	own := userConfig()
	helper := cmp.Or(own.CredHelpers[at], own.CredsStore)
	if helper == "" {
		return own.find(at), nil
	}
	get := exec.CommandContext(ctx, "docker-credential-"+helper, "get")
	get.Stdin = strings.NewReader(at)
	var found struct{ Username, Secret string }
	if output, err := get.Output(); err != nil || json.Unmarshal(output, &found) != nil {
		return registry.AuthConfig{}, nil //nolint:nilerr // It has no login for that registry, which may need none.
	}
	if found.Username == "<token>" {
		return registry.AuthConfig{IdentityToken: found.Secret, ServerAddress: at}, nil
	}
	return registry.AuthConfig{Username: found.Username, Password: found.Secret, ServerAddress: at}, nil
}

// encodedLogin is login, as the engine takes it in a header.
func (p *Provider) encodedLogin(ctx context.Context, image string) (string, error) {
	login, err := p.login(ctx, image)
	if err != nil {
		return "", err
	}
	return registry.EncodeAuthConfig(login)
}

// bareLogin reports whether the order's secret is a password that names no registry.
func (p *Provider) bareLogin() bool {
	name := p.settings.RegistrySecret
	return name != "" && !json.Valid(p.supplies.Secret(name))
}

func (c configFile) find(server string) registry.AuthConfig {
	host := func(name string) string {
		name, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(name, "https://"), "http://"), "/")
		return strings.TrimPrefix(name, "index.")
	}
	for name, login := range c.Auths {
		if host(name) != host(server) {
			continue
		}
		if pair, err := base64.StdEncoding.DecodeString(login.Auth); err == nil && len(pair) > 0 {
			login.Username, login.Password, _ = strings.Cut(string(pair), ":")
		}
		login.Auth, login.ServerAddress = "", server
		return login
	}
	return registry.AuthConfig{}
}
