package docker

import (
	"context"

	"github.com/docker/docker/api/types/registry"

	"github.com/drydock/drydock/internal/base/dockerfile"
	"github.com/drydock/drydock/internal/sandbox/oci"
)

func (p *Provider) logins() oci.Logins {
	return oci.Logins{Settings: p.settings, Supplies: p.supplies, Personal: p.config.Personal}
}

// login returns the credentials to pull an image with. They go to the engine, and never into a box.
func (p *Provider) login(ctx context.Context, image string) (registry.AuthConfig, error) {
	c, err := p.logins().For(ctx, image)
	return registry.AuthConfig{
		Username: c.Username, Password: c.Password, IdentityToken: c.IdentityToken, RegistryToken: c.RegistryToken, ServerAddress: c.ServerAddress,
	}, err
}

// buildLogins returns the logins for the images that the Dockerfile names, by server.
func (p *Provider) buildLogins(ctx context.Context) (map[string]registry.AuthConfig, error) {
	file, _ := dockerfile.Parse(p.settings.Dockerfile) // The builder says what is wrong with it.
	images, borrowed := file.Images()
	// A bare password that is meant for a FROM must not go to the registry of some tool that is copied in.
	if !p.logins().Bare() || len(images) == 0 {
		images = append(borrowed, images...)
	}
	logins := map[string]registry.AuthConfig{}
	for _, name := range images {
		if oci.Server(name) == "" {
			continue
		}
		if p.logins().UsesOperators(name) { // A build could pull all else from that registry with it.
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
		if p.logins().Bare() && len(logins) > 0 {
			if _, toHub := logins[oci.Hub]; !toHub {
				continue
			}
			clear(logins)
		}
		logins[oci.Server(name)] = login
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
