package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/credentials"
	"github.com/docker/cli/cli/config/types"
	"github.com/docker/docker/api/types/registry"

	"github.com/drydock/drydock/internal/base/dockerfile"
)

// hub is the name under which logins to Docker Hub are kept.
const hub = "https://index.docker.io/v1/"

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
		var stored configfile.ConfigFile
		if !p.bareLogin() && stored.LoadFromReader(strings.NewReader(text)) == nil && stored.AuthConfigs != nil {
			// Only its auths count: helpers are programs, which a project may not run here.
			return lookUp(ctx, credentials.NewFileStore(withHubLogin(&stored)), at)
		}
		user, password, ok := strings.Cut(text, ":")
		if !ok || strings.HasPrefix(text, "{") {
			return registry.AuthConfig{}, fmt.Errorf("the secret %s is neither user:password nor a Docker config.json with auths", name)
		}
		return registry.AuthConfig{Username: user, Password: password, ServerAddress: at}, nil
	}
	if !p.config.Personal && !p.usesOperatorsLogin(image) {
		return registry.AuthConfig{}, nil
	}
	return lookUp(ctx, withHubLogin(userConfig()).GetCredentialsStore(at), at)
}

// usesOperatorsLogin reports whether a server pulls an image with its own login, which is for that image alone.
func (p *Provider) usesOperatorsLogin(image string) bool {
	return !p.config.Personal && p.settings.RegistrySecret == "" && image == p.settings.Resolved.DefaultImage
}

func userConfig() *configfile.ConfigFile {
	file, _ := config.Load(config.Dir()) // Without one there are no logins.
	return file
}

// withHubLogin also accepts Docker Hub's login under its host's name, where other tools than Docker put it.
func withHubLogin(file *configfile.ConfigFile) *configfile.ConfigFile {
	for name, login := range file.AuthConfigs {
		if _, has := file.AuthConfigs[hub]; !has && strings.TrimPrefix(credentials.ConvertToHostname(name), "index.") == "docker.io" {
			file.AuthConfigs[hub] = login
		}
	}
	return file
}

// lookUp stops waiting when ctx ends, since the library cannot stop a helper that waits for a passphrase.
func lookUp(ctx context.Context, store credentials.Store, at string) (registry.AuthConfig, error) {
	found := make(chan registry.AuthConfig, 1)
	go func() {
		defer close(found)
		// If a helper fails, the registry may yet need no login.
		if c, err := store.Get(at); err == nil && c != (types.AuthConfig{}) {
			found <- registry.AuthConfig{Username: c.Username, Password: c.Password, IdentityToken: c.IdentityToken, RegistryToken: c.RegistryToken, ServerAddress: at}
		}
	}()
	select {
	case login := <-found:
		return login, nil
	case <-ctx.Done():
		return registry.AuthConfig{}, context.Cause(ctx)
	}
}

// buildLogins returns the logins for the images that the Dockerfile names, by server.
func (p *Provider) buildLogins(ctx context.Context) (map[string]registry.AuthConfig, error) {
	file, _ := dockerfile.Parse(p.settings.Dockerfile) // The builder says what is wrong with it.
	images, borrowed := file.Images()
	// A bare password that is meant for a FROM must not go to the registry of some tool that is copied in.
	if !p.bareLogin() || len(images) == 0 {
		images = append(borrowed, images...)
	}
	logins := map[string]registry.AuthConfig{}
	for _, name := range images {
		if server(name) == "" {
			continue
		}
		if p.usesOperatorsLogin(name) { // A build could pull all else from that registry with it.
			if _, _, err := p.pulled(ctx, name); err != nil {
				return nil, err
			}
			continue
		}
		login, err := p.login(ctx, name)
		if err != nil {
			return nil, err
		}
		refusal, err := p.markRegistry(ctx, name)
		if err != nil {
			return nil, err
		} else if refusal != nil { // The image may be a public one.
			continue
		}
		// A bare password is for one registry: the first that is not Docker Hub, if there is such.
		if p.bareLogin() && len(logins) > 0 {
			if _, toHub := logins[hub]; !toHub {
				continue
			}
			clear(logins)
		}
		logins[server(name)] = login
	}
	return logins, nil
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
