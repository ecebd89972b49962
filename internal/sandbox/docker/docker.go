// Package docker is the provider that runs boxes as containers of a Docker engine, near or far.
//
// Nothing is bind-mounted. An image gets two layers, each made once per engine: one with the runtime and
// the box's directories, and on it one for each snapshot, so that starting a box copies no files. The
// runtime speaks over the container's standard streams. When its worker dies those close, it exits, and
// the engine removes the container. A named box keeps its files in volumes, so its container is as
// disposable as any other.
package docker

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	cliconfig "github.com/docker/cli/cli/config"
	"github.com/docker/docker/client"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/oci"
	"github.com/drydock/drydock/pkg/order"
)

// The labels of all that the provider makes.
const (
	InstallationLabel = "dev.drydock.installation"
	RoleLabel         = "dev.drydock.role"
	NameLabel         = "dev.drydock.name"
	userLabel         = "dev.drydock.user"
)

// The values of RoleLabel. Those of images are also their repositories, after "drydock-".
const (
	RoleBox      = "box"
	roleMould    = "mould" // A container that is only there to be made into an image.
	roleBuild    = "build"
	roleTools    = "tools"
	roleSnapshot = "snapshot"
	roleKits     = "kits"
	roleSaved    = "saved"
)

// Config configures an Engine.
type Config struct {
	// Host and CertPath are as in order.Connection. Empty means what the docker command would use.
	Host, CertPath string
	// Installation marks what is this Drydock's to sweep, on an engine that others may share.
	Installation string
	// Cache is a directory for a runtime that has to be compiled.
	Cache string
	// Personal lets any image be pulled with the logins of this process's user.
	Personal bool
}

// Engine is a connection to a Docker engine. It is safe for concurrent use.
type Engine struct {
	config Config
	client *client.Client

	mu     sync.Mutex
	making map[string]chan struct{} // By tag.
}

// Connect returns an Engine. It sends nothing yet.
func Connect(config Config) (*Engine, error) {
	options := []client.Opt{client.FromEnv, client.WithHost(DefaultHost())}
	if config.Host != "" {
		options = []client.Opt{client.WithHost(config.Host)}
	}
	if dir := config.CertPath; dir != "" {
		options = append(options, client.WithTLSClientConfig(filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")))
	}
	c, err := client.NewClientWithOpts(append(options, client.WithAPIVersionNegotiation())...)
	if err != nil {
		return nil, fmt.Errorf("connect to Docker: %w", err)
	}
	return &Engine{config: config, client: c, making: map[string]chan struct{}{}}, nil
}

// DefaultHost returns the engine that the docker command would use: DOCKER_HOST, or its current context's.
func DefaultHost() string {
	if host := os.Getenv(client.EnvOverrideHost); host != "" {
		return host
	}
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		name = oci.UserConfig().CurrentContext
	}
	var meta struct {
		Endpoints map[string]struct{ Host string }
	}
	text, _ := os.ReadFile(filepath.Join(cliconfig.ContextStoreDir(), "meta", fmt.Sprintf("%x", sha256.Sum256([]byte(name))), "meta.json"))
	if json.Unmarshal(text, &meta) == nil && meta.Endpoints["docker"].Host != "" {
		return meta.Endpoints["docker"].Host
	}
	return client.DefaultDockerHost
}

// Close drops the engine's idle connections.
func (e *Engine) Close() error { return e.client.Close() }

// Identify says which engine this is.
func (e *Engine) Identify(ctx context.Context) (string, error) {
	v, err := e.client.ServerVersion(ctx)
	return fmt.Sprintf("Docker %s for %s/%s, at %s", v.Version, v.Os, v.Arch, e.client.DaemonHost()), err
}

func (e *Engine) labels(role string) map[string]string {
	return map[string]string{InstallationLabel: e.config.Installation, RoleLabel: role}
}

// Provider starts boxes from one image. It is safe for concurrent use.
type Provider struct {
	*Engine
	settings order.Sandbox
	supplies sandbox.Supplies

	finding sync.Mutex
	base    *base
}

var _ sandbox.Provider = (*Provider)(nil)

// Provider returns the provider for a sandbox that was placed on this engine.
func (e *Engine) Provider(settings order.Sandbox, supplies sandbox.Supplies) *Provider {
	if settings.Resolved == nil {
		settings.Resolved = &order.Placement{}
	}
	return &Provider{Engine: e, settings: settings, supplies: supplies}
}

// Fingerprint implements sandbox.Provider.
func (p *Provider) Fingerprint(ctx context.Context) (string, error) {
	b, err := p.findBase(ctx)
	if err != nil {
		return "", err
	}
	s := p.settings
	return digest(order.Docker, b.identity, s.User, s.Workdir, s.Entrypoint, s.Args, s.Resolved.Resources.ExtraMounts), nil
}

// Describe implements sandbox.Describer.
func (p *Provider) Describe(ctx context.Context) (sandbox.ImageConfig, error) {
	b, err := p.findBase(ctx)
	if err != nil {
		return sandbox.ImageConfig{}, err
	}
	return b.config, nil
}

func digest(parts ...any) string {
	text, _ := json.Marshal(parts) // All are plain data.
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}
