package oci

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

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// Hub is the name under which logins to Docker Hub are kept.
const Hub = "https://index.docker.io/v1/"

// Server returns the name under which the login for an image's registry is kept, or "" if it names none.
func Server(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return ""
	}
	if domain := reference.Domain(named); domain != "docker.io" {
		return domain
	}
	return Hub
}

// Logins says with which credentials an order's images are pulled, on any provider. They never go into a box.
type Logins struct {
	Settings order.Sandbox
	Supplies sandbox.Supplies
	// Personal lets any image be pulled with the logins of this process's user.
	Personal bool
}

// For returns the credentials for an image, which are zero if it gets none.
func (l Logins) For(ctx context.Context, image string) (types.AuthConfig, error) {
	at := Server(image)
	if name := l.Settings.RegistrySecret; name != "" {
		text := strings.TrimSpace(string(l.Supplies.Secret(name)))
		var stored configfile.ConfigFile
		if !l.Bare() && stored.LoadFromReader(strings.NewReader(text)) == nil && stored.AuthConfigs != nil {
			// Only its auths count: helpers are programs, which a project may not run here.
			return lookUp(ctx, credentials.NewFileStore(withHubLogin(&stored)), at)
		}
		user, password, ok := strings.Cut(text, ":")
		if !ok || strings.HasPrefix(text, "{") {
			return types.AuthConfig{}, fmt.Errorf("the secret %s is neither user:password nor a Docker config.json with auths", name)
		}
		return types.AuthConfig{Username: user, Password: password, ServerAddress: at}, nil
	}
	if !l.Personal && !l.UsesOperators(image) {
		return types.AuthConfig{}, nil
	}
	return lookUp(ctx, withHubLogin(UserConfig()).GetCredentialsStore(at), at)
}

// UsesOperators reports whether a server pulls an image with its own login, which is for that image alone.
func (l Logins) UsesOperators(image string) bool {
	s := l.Settings
	return !l.Personal && s.RegistrySecret == "" && s.Resolved != nil && image == s.Resolved.DefaultImage
}

// Bare reports whether the order's secret is a password that names no registry.
func (l Logins) Bare() bool {
	name := l.Settings.RegistrySecret
	return name != "" && !json.Valid(l.Supplies.Secret(name))
}

// UserConfig returns the Docker settings of this process's user.
func UserConfig() *configfile.ConfigFile {
	file, _ := config.Load(config.Dir()) // Without one there are no logins.
	return file
}

// withHubLogin also accepts Docker Hub's login under its host's name, where other tools than Docker put it.
func withHubLogin(file *configfile.ConfigFile) *configfile.ConfigFile {
	for name, login := range file.AuthConfigs {
		if _, has := file.AuthConfigs[Hub]; !has && strings.TrimPrefix(credentials.ConvertToHostname(name), "index.") == "docker.io" {
			file.AuthConfigs[Hub] = login
		}
	}
	return file
}

// lookUp stops waiting when ctx ends, since the library cannot stop a helper that waits for a passphrase.
func lookUp(ctx context.Context, store credentials.Store, at string) (types.AuthConfig, error) {
	found := make(chan types.AuthConfig, 1)
	go func() {
		defer close(found)
		// If a helper fails, the registry may yet need no login.
		if login, err := store.Get(at); err == nil && login != (types.AuthConfig{}) {
			login.ServerAddress = at
			found <- login
		}
	}()
	select {
	case login := <-found:
		return login, nil
	case <-ctx.Done():
		return types.AuthConfig{}, context.Cause(ctx)
	}
}
