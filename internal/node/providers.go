package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/docker"
	"github.com/drydock/drydock/internal/sandbox/kubernetes"
	"github.com/drydock/drydock/internal/sandbox/local"
	"github.com/drydock/drydock/internal/sandbox/oci"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/order"
)

const (
	// defaultImage has git, a compiler and the usual libraries.
	defaultImage   = "buildpack-deps:bookworm"
	sweepEngines   = 10 * time.Second
	trimEverySweep = 60
	// enginePatience is how long an engine may take to say that it is there.
	enginePatience = 10 * time.Second
)

var labelValue = lazyregexp.New(`^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$`)

// ownProvider reads the settings of the provider that orders get when they name none.
func ownProvider(ps *input.Problems) order.Connection {
	list := func(name string) []string {
		return strings.FieldsFunc(os.Getenv(name), func(r rune) bool { return r == ',' })
	}
	c := order.Connection{
		Type: strings.TrimSpace(os.Getenv("DRYDOCK_PROVIDER")), DefaultImage: cmp.Or(os.Getenv("DRYDOCK_IMAGE"), defaultImage), RuntimeClass: os.Getenv("DRYDOCK_RUNTIME_CLASS"),
		AllowMounts: list("DRYDOCK_ALLOW_MOUNTS"), AllowBuilds: readFlag(ps, "DRYDOCK_ALLOW_BUILDS"),
		Namespace: os.Getenv("DRYDOCK_NAMESPACE"), RuntimeImage: os.Getenv("DRYDOCK_RUNTIME_IMAGE"), PullSecrets: list("DRYDOCK_PULL_SECRETS"),
		AllowVolumes: list("DRYDOCK_ALLOW_VOLUMES"), AllowOpenNetwork: readFlag(ps, "DRYDOCK_ALLOW_OPEN_NETWORK"),
	}
	if name := os.Getenv("DRYDOCK_INSTALLATION"); name != "" && !labelValue().MatchString(name) {
		ps.Add("DRYDOCK_INSTALLATION", "write up to 50 lower-case letters, digits and hyphens")
	}
	if c.Type != "" {
		ps.Choose("DRYDOCK_PROVIDER", &c.Type, order.Local, order.Docker, order.Kubernetes)
	}
	return c
}

// backend is an engine or a cluster.
type backend interface {
	Identify(context.Context) (string, error)
	Sweep(context.Context) error
	Close() error
}

// providers is a node's engines and clusters. It implements job.Containers.
type providers struct {
	Config
	personal bool // It carries out its user's own command.
	machine  *local.Provider

	choosing  sync.Once
	chosen    string
	whyEngine string // Set if it was chosen because namespaces fail.

	asking     sync.Once
	engineIsUp bool

	mu       sync.Mutex
	backends map[string]backend
}

func (c Config) newProviders(personal bool) *providers {
	return &providers{Config: c, personal: personal, machine: c.Provider(), backends: map[string]backend{}}
}

// installation is the same for the workers that share a blob store or a data directory, and for no others.
func (p *providers) installation() (string, error) {
	if name := os.Getenv("DRYDOCK_INSTALLATION"); name != "" {
		return name, nil
	}
	if blobs, err := url.Parse(LoadBackends().BlobURL); err == nil && blobs.Host != "" && !p.personal {
		return fmt.Sprintf("%.6x", sha256.Sum256([]byte(blobs.Host+blobs.Path))), nil
	}
	// Not the directory's path, since its workspaces must find their volumes after it has moved.
	random, err := vault.LoadKey(p.path("identity"))
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(random))), err
}

// hasEngine reports whether there is a Docker engine to try.
func hasEngine() bool {
	socket, near := strings.CutPrefix(docker.DefaultHost(), "unix://")
	_, err := os.Stat(socket)
	return !near || err == nil
}

// ownType is local, unless no box of namespaces starts here and there is an engine.
func (p *providers) ownType(ctx context.Context) string {
	p.choosing.Do(func() {
		if p.chosen = p.Sandboxes.Type; p.chosen != "" {
			return
		}
		p.chosen = order.Local
		if runtime.GOOS != "linux" {
			p.chosen = order.Docker
		} else if hasEngine() {
			if err := p.tryNamespaces(context.WithoutCancel(ctx)); err != nil {
				p.chosen = order.Docker
				p.whyEngine, _, _ = strings.Cut(err.Error(), "\n") // The rest is the fix.
			}
		}
	})
	return p.chosen
}

// fallback says why orders that name no provider go to Docker, or "" if that is no surprise.
func (p *providers) fallback(ctx context.Context) string {
	if p.ownType(ctx); p.whyEngine == "" {
		return ""
	}
	return "using Docker, and not this machine's toolchains, since no local sandbox starts here: " +
		strings.TrimPrefix(p.whyEngine, "start sandbox: ") + "; to mend that, run: drydock doctor --fix"
}

// tryNamespaces starts a box to see that they work, once for each boot of the machine and path of the program.
func (p *providers) tryNamespaces(ctx context.Context) error {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	program, _ := os.Executable()
	note, proof := p.path("namespaces"), string(boot)+program
	if noted, _ := os.ReadFile(note); string(noted) == proof {
		return nil
	}
	if err := p.tryBox(ctx, p.Config.Provider()); err != nil {
		return err
	}
	_ = os.WriteFile(note, []byte(proof), 0o600) // It only saves time.
	return nil
}

func (p *providers) tryBox(ctx context.Context, provider sandbox.Provider) error {
	dir, err := os.MkdirTemp(p.path(), "trial-")
	if err != nil {
		return err
	}
	box, err := sandbox.Open(ctx, provider, sandbox.Spec{Dir: dir, Limits: sandbox.Limits{CPU: 1, Memory: 256 << 20}})
	if err == nil {
		err = box.Close()
	}
	return errors.Join(err, tree.Remove(dir))
}

// Place implements job.Containers.
func (p *providers) Place(ctx context.Context, s order.Sandbox) (order.Sandbox, error) {
	var placed order.Placement
	if s.Resolved != nil {
		placed = *s.Resolved
	}
	s.Resolved = &placed
	if placed.Type == "" {
		placed.Connection = p.Sandboxes
		switch placed.Type = p.ownType(ctx); {
		case placed.Type != order.Local:
		case needsEngine(s) && !p.personal: // A server reaches an engine only if its operator said so.
			return s, errors.New("the order needs a container engine, and this server runs none; without one a sandbox takes only an image, " +
				"and with that registry_secret, entrypoint, args and workdir. An operator can add a provider, or set DRYDOCK_PROVIDER")
		case needsEngine(s) || s.Image != "" && p.prefersEngine(ctx):
			placed.Type = order.Docker
		default:
			placed.Connection = order.Connection{Type: order.Local}
		}
	}
	if placed.Type == order.Local {
		return s, nil
	}
	placed.DefaultImage, placed.RuntimeImage = cmp.Or(placed.DefaultImage, p.Sandboxes.DefaultImage), cmp.Or(placed.RuntimeImage, p.Sandboxes.RuntimeImage)
	var ps input.Problems
	s.Check(&ps, "sandbox")
	if s.Dockerfile != "" && !p.personal && !placed.AllowBuilds {
		ps.Add("sandbox.dockerfile", "a build has the engine's network, so a server needs its operator's consent: the provider's allowBuilds, or DRYDOCK_ALLOW_BUILDS=true")
	}
	return s, ps.Err()
}

// needsEngine reports whether a sandbox asks for more than namespaces give, with an image or without.
func needsEngine(s order.Sandbox) bool {
	rest := s.Container
	if s.Image != "" {
		rest = order.Container{User: s.User}
	}
	return !reflect.ValueOf(rest).IsZero() || !reflect.ValueOf(s.Resolved.Resources).IsZero()
}

// prefersEngine reports whether an image goes to Docker although namespaces work. A user who runs an engine
// has images there that no registry has, and mirrors that only the engine knows.
func (p *providers) prefersEngine(ctx context.Context) bool {
	if !p.personal || p.Sandboxes.Type != "" || !hasEngine() {
		return false
	}
	p.asking.Do(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), enginePatience)
		defer cancel()
		_, err := p.describe(ctx, order.Connection{Type: order.Docker})
		p.engineIsUp = err == nil
	})
	return p.engineIsUp
}

// Provider implements job.Containers.
func (p *providers) Provider(s order.Sandbox, supplies sandbox.Supplies) (sandbox.Provider, error) {
	if s.Type() == order.Local && s.Image == "" {
		return p.machine, nil
	} else if s.Type() == order.Local {
		return p.machine.WithImage(p.images(), oci.Logins{Settings: s, Supplies: supplies, Personal: p.personal}), nil
	}
	b, err := p.connect(s.Resolved.Connection)
	if err != nil {
		return nil, err
	}
	if cluster, ok := b.(*kubernetes.Cluster); ok {
		return cluster.Provider(s, supplies), nil
	}
	return b.(*docker.Engine).Provider(s, supplies), nil
}

func (p *providers) connect(c order.Connection) (b backend, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := fmt.Sprintf("%q", []string{c.Type, c.Host, c.CertPath, c.Kubeconfig, c.KubeContext, c.Namespace})
	if known := p.backends[key]; known != nil {
		return known, nil
	}
	installation, err := p.installation()
	if err != nil {
		return nil, err
	}
	if c.Type == order.Kubernetes {
		b, err = kubernetes.Connect(kubernetes.Config{
			Kubeconfig: c.Kubeconfig, Context: c.KubeContext, Namespace: c.Namespace, Installation: installation,
			Guard: p.Guard, Personal: p.personal,
		})
	} else {
		b, err = docker.Connect(docker.Config{Host: c.Host, CertPath: c.CertPath, Installation: installation, Cache: p.path("runtimes"), Personal: p.personal})
	}
	if err == nil {
		p.backends[key] = b
	}
	return b, err
}

// describe fails unless the engine or the cluster answers.
func (p *providers) describe(ctx context.Context, c order.Connection) (string, error) {
	b, err := p.connect(c)
	if err != nil {
		return "", err
	}
	return b.Identify(ctx)
}

func (p *providers) connected() []backend {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.backends))
}

func (p *providers) close() (err error) {
	for _, b := range p.connected() {
		err = errors.Join(err, b.Close())
	}
	return err
}

// keepSweeping sweeps the engines and clusters that the node has used. A server also sweeps its own
// before it does, since it may be taking the place of one that was killed.
func (p *providers) keepSweeping(ctx context.Context) {
	if own := p.Sandboxes; !p.personal && own.Type != "" && own.Type != order.Local {
		if _, err := p.connect(own); err != nil {
			slog.WarnContext(ctx, "the provider cannot be reached", "error", err)
		}
	}
	for round := 0; ; round++ {
		if err := p.sweep(ctx, round%trimEverySweep == 1, false); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not sweep up sandboxes", "error", err)
		}
		if !sleep.For(ctx, sweepEngines) {
			return
		}
	}
}

func (p *providers) sweep(ctx context.Context, images, all bool) (err error) {
	for _, b := range p.connected() {
		err = errors.Join(err, b.Sweep(ctx))
		if engine, ok := b.(*docker.Engine); ok && images {
			err = errors.Join(err, engine.TrimImages(ctx, all))
		}
	}
	return err
}

// collect is the providers' part of a garbage collection. A command may have used the engine for any
// order with an image, so it sweeps that too, if it answers.
func (p *providers) collect(ctx context.Context, all bool) error {
	if !p.personal {
		return nil // A server's workers sweep for themselves.
	}
	own := p.Sandboxes
	if own.Type != order.Kubernetes {
		own.Type = order.Docker
		if !hasEngine() {
			return nil
		}
	}
	if _, err := p.describe(ctx, own); err != nil {
		slog.WarnContext(ctx, "the provider cannot be reached, so it is not swept", "error", err)
		return nil
	}
	var err error
	if all {
		err = os.RemoveAll(p.path("runtimes"))
	}
	sweepErr := p.sweep(ctx, true, all)
	return errors.Join(err, sweepErr)
}

// diagnose starts a box on the node's own provider.
func (p *providers) diagnose(ctx context.Context) (findings []Finding) {
	defer p.close()
	placed, err := p.Place(ctx, order.Sandbox{})
	if placed.Type() == order.Local || p.Sandboxes.Type == "" && runtime.GOOS == "linux" {
		for _, f := range p.Config.Provider().Diagnose(ctx) {
			if !f.OK && placed.Type() != order.Local {
				f.Bypassed, f.Detail = true, f.Detail+"; so runs use Docker, and not this machine's toolchains"
			}
			findings = append(findings, f)
		}
	}
	if placed.Type() == order.Local {
		return findings
	}
	var detail string
	if err == nil {
		detail, err = p.describe(ctx, placed.Resolved.Connection)
	}
	findings = append(findings, finding(placed.Type(), detail, err))
	if err != nil {
		findings[len(findings)-1].Fix = map[string]string{
			order.Docker:     "Start a Docker engine, such as Docker Desktop or Colima, or set DOCKER_HOST.",
			order.Kubernetes: "Set KUBECONFIG, and DRYDOCK_NAMESPACE to a namespace in which it may make Pods.",
		}[placed.Type()]
		return findings
	}
	provider, err := p.Provider(placed, sandbox.Supplies{})
	if err == nil {
		err = p.tryBox(ctx, provider)
	}
	return append(findings, finding("image", "a sandbox starts from "+placed.Resolved.DefaultImage, err))
}
