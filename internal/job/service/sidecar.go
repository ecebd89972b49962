package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// sidecar is a service's own sandbox.
type sidecar struct {
	box  *sandbox.Box
	dir  string
	data *snapshot.Snapshot // The empty database that it started from, or nil.
}

func (s *sidecar) close() (err error) {
	if s.box != nil {
		err = s.box.Close()
	}
	if s.data != nil {
		err = errors.Join(err, s.data.Close())
	}
	return errors.Join(err, tree.Remove(s.dir))
}

func (m *member) openSidecar(ctx context.Context, client *sandbox.Box) (launch, error) {
	m.sidecar = &sidecar{dir: m.dir}
	if err := tree.Remove(m.dir); err != nil { // A worker that died may have left its data.
		return launch{}, err
	}
	plan := m.planKnown
	if m.Image != "" {
		plan = m.planImage
	}
	provider, l, err := plan(ctx, client)
	if err != nil {
		return l, err
	}
	spec := sandbox.Spec{Dir: m.dir, Limits: m.limits, Network: peers{m.group}}
	if m.sidecar.data != nil {
		spec.Snapshot = m.sidecar.data.Dir
	}
	if l.box, err = sandbox.Open(ctx, provider, spec); err != nil {
		return l, err
	}
	m.sidecar.box = l.box
	others := m.group.portsBesides(m, slices.Collect(maps.Values(l.ports)))
	return l, l.box.Listen(ctx, others, m.group.Names())
}

// planImage runs an image as it asks to be run.
func (m *member) planImage(ctx context.Context, _ *sandbox.Box) (sandbox.Provider, launch, error) {
	provider, err := m.group.job.ProviderForService(ctx, m.Image)
	if err != nil {
		return nil, launch{}, err
	}
	describer, runsImages := provider.(sandbox.Describer)
	if !runsImages {
		return nil, launch{}, errors.New("its provider runs no images")
	}
	config, err := describer.Describe(ctx)
	if err != nil {
		return nil, launch{}, err
	}
	if !m.Command.IsZero() {
		config.Cmd = m.Command.Argv()
	}
	l := launch{argv: slices.Concat(config.Entrypoint, config.Cmd), dir: cmp.Or(config.WorkingDir, "/"), ports: map[int]int{}}
	switch {
	case len(l.argv) == 0:
		return nil, l, fmt.Errorf("the image %s has no command; give the service one", m.Image)
	case m.Type != "":
		l.env, l.ready = known[m.Type].imageEnv(m.Service), known[m.Type].readyCommand()
		l.ports[m.Port] = order.UsualPort(m.Type)
	case m.Port != 0:
		l.ports[m.Port] = m.Port
	default:
		for _, port := range config.Ports {
			l.ports[port] = port
		}
	}
	if len(l.ports) == 0 {
		return nil, l, fmt.Errorf("the image %s exposes no port; give the service one", m.Image)
	}
	l.env = append(l.env, assignments(m.Env)...)
	return provider, l, nil
}

// planKnown runs the server that the client's machine or image has, or else the one in its official image.
func (m *member) planKnown(ctx context.Context, client *sandbox.Box) (sandbox.Provider, launch, error) {
	j, server := m.group.job, known[m.Type]
	program, err := server.find(ctx, client, m.Version)
	if err != nil {
		return nil, launch{}, err
	}
	image := ""
	if program.path == "" {
		image = server.image + ":" + cmp.Or(m.Version, server.defaultTag)
		program.path = server.programs[0]
	}
	provider, err := j.ProviderForService(ctx, image)
	if err != nil {
		return nil, launch{}, err
	}
	l := launch{
		argv: order.Shell(server.run).Argv(), ready: server.readyCommand(), dir: sandbox.Home,
		env:   slices.Concat(assignments(m.Env), []string{"SERVER=" + program.path}, server.scriptEnv(m.Service)),
		ports: map[int]int{m.Port: order.UsualPort(m.Type)},
	}
	m.sidecar.data, err = m.emptyData(ctx, provider, server.create, l.env, program.version)
	if err != nil && image != "" && ctx.Err() == nil {
		missing := strings.TrimSpace(server.programs[0] + " " + m.Version)
		return nil, l, fmt.Errorf("the sandbox has no %s, so the image %s was tried: %w", missing, image, err)
	}
	return provider, l, err
}

// emptyData returns a snapshot with a new database in its home. Making one takes seconds, and starting from it copies nothing.
func (m *member) emptyData(ctx context.Context, provider sandbox.Provider, script string, env []string, version string) (*snapshot.Snapshot, error) {
	j := m.group.job
	fingerprint, err := provider.Fingerprint(ctx)
	if err != nil || script == "" {
		return nil, err
	}
	key := digest.Of("service", j.Project, fingerprint, script, env, version)
	return j.Snapshots.Ensure(ctx, key, func(s *snapshot.Snapshot) (err error) {
		if err := os.Mkdir(s.Workspace(), 0o755); err != nil {
			return err
		}
		if err := provider.Adopt(s.Dir); err != nil {
			return err
		}
		box, err := sandbox.Open(ctx, provider, sandbox.Spec{Dir: m.dir, Snapshot: s.Dir, Building: true, Limits: m.limits})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, box.Close(), tree.Remove(m.dir)) }()
		code, err := box.Exec(ctx, sandbox.Command{Argv: order.Shell(script).Argv(), Env: env, Dir: sandbox.Home, Stdout: m.log, Stderr: m.log})
		if err != nil {
			return fmt.Errorf("create its database: %w", err)
		}
		if code != 0 {
			return fmt.Errorf("creating its database exited with %d", code)
		}
		return box.Commit(ctx)
	}, provider.Adopt)
}
