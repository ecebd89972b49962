package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

const (
	// runtimeThreads is the room that a container's limit on processes leaves for the runtime.
	runtimeThreads = 64
	// mostProcesses bounds a box that asks for no limit.
	mostProcesses = 1 << 15
	closeTimeout  = time.Minute
)

// box is the worker's handle on one container.
type box struct {
	*Provider
	id, image, snapshot string
	link                sandbox.Link
	log                 sandbox.Head
	reading             sync.WaitGroup

	exited   chan struct{}
	exitCode int64
	close    func() error
}

// Start implements sandbox.Provider.
func (p *Provider) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	b, err := p.start(ctx, spec)
	if errdefs.IsNotFound(err) { // A sweep took its image, or its container before that had started.
		b, err = p.start(ctx, spec)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (p *Provider) start(ctx context.Context, spec sandbox.Spec) (*box, error) {
	base, err := p.findBase(ctx)
	if err != nil {
		return nil, err
	}
	var from image.InspectResponse
	filled := spec.Snapshot != "" && !spec.Building && spec.Name == "" && !base.ownVolumes
	if filled {
		from, err = p.withSnapshot(ctx, base, spec)
	} else {
		from, err = p.withTools(ctx, base)
	}
	if err != nil {
		return nil, err
	}
	name := "drydock-" + strings.ToLower(rand.Text()[:16])
	if spec.Name != "" {
		name = p.nameOf(spec.Name)
		if err := p.remove(ctx, name); err != nil {
			return nil, err
		}
	}
	// A container that was made must be known, so that it is removed.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	created, err := p.client.ContainerCreate(creating, &container.Config{
		Image: from.ID, Entrypoint: append(slices.Clone(base.runtime.Command), guest.OnStdio), WorkingDir: "/", Hostname: jail.Hostname,
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}}, Labels: p.labels(RoleBox),
	}, p.hostConfig(spec), nil, nil, name)
	if err != nil {
		return nil, fmt.Errorf("create the container: %w", err)
	}
	b := &box{Provider: p, id: created.ID, image: from.ID, snapshot: spec.Snapshot, exited: make(chan struct{})}
	user := from.Config.Labels[userLabel]
	b.link = sandbox.Link{
		Token: rand.Text(), Env: []string{"USER=" + user, "LOGNAME=" + user}, Log: b.explain,
		Image: &sandbox.Image{Workdir: p.settings.Workdir}, Container: &sandbox.Container{Filled: filled},
	}
	if err := b.run(ctx, spec.Limits, created.Warnings); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// nameOf is the name of a named box's container, and the start of its volumes'. An installation that
// was restored from another's backup has the same names.
func (e *Engine) nameOf(name string) string {
	return "drydock-" + name + "-" + digest(e.config.Installation)[:6]
}

func (p *Provider) hostConfig(spec sandbox.Spec) *container.HostConfig {
	limits := spec.Limits
	host := &container.HostConfig{
		AutoRemove: true, Init: new(false), Runtime: p.settings.Resolved.RuntimeClass,
		CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"}, IpcMode: container.IPCModePrivate,
		NetworkMode: "none", DNS: []string{jail.Nameserver}, DNSSearch: []string{"."}, ExtraHosts: []string{jail.Hostname + ":127.0.0.1"},
		Sysctls: map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"},
		// The streams carry files and secrets.
		LogConfig: container.LogConfig{Type: "none"},
		ShmSize:   limits.Memory,
		Resources: container.Resources{Memory: limits.Memory, MemorySwap: limits.Memory, PidsLimit: new(int64(mostProcesses))},
	}
	if limits.Processes > 0 {
		*host.PidsLimit = int64(limits.Processes + runtimeThreads)
	}
	if limits.CPU > 0 { // Not NanoCPUs, which an engine refuses past the processors that it has.
		host.CPUPeriod, host.CPUQuota = 100_000, int64(limits.CPU*100_000)
	}
	for _, m := range p.settings.Resolved.Resources.ExtraMounts {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeBind, Source: m.Host, Target: m.Container, ReadOnly: m.Readonly,
			BindOptions: &mount.BindOptions{NonRecursive: m.Readonly}, // An older engine would leave the mounts below it writable.
		})
	}
	if spec.TakesKits {
		host.Mounts = append(host.Mounts, p.kitsMount(sandbox.Kits, true))
	}
	if spec.Name != "" {
		labels := p.labels(RoleBox)
		labels[NameLabel] = spec.Name
		for path, area := range guest.Areas {
			host.Mounts = append(host.Mounts, mount.Mount{
				Type: mount.TypeVolume, Source: p.nameOf(spec.Name) + "-" + area, Target: path, VolumeOptions: &mount.VolumeOptions{Labels: labels},
			})
		}
	}
	return host
}

// run attaches before it starts the container, so that no container ever runs without a worker's connection.
func (b *box) run(ctx context.Context, limits sandbox.Limits, warnings []string) error {
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	b.close = sync.OnceValue(func() error {
		defer b.reading.Wait()
		defer stopWatching()
		if b.link.Conn != nil {
			_ = b.link.Conn.Close()
		}
		closing, cancel := context.WithTimeout(watching, closeTimeout)
		defer cancel()
		return b.remove(closing, b.id)
	})
	dropped, err := b.droppedLimits(ctx, warnings, limits)
	if err != nil {
		return err
	}
	attached, err := b.client.ContainerAttach(ctx, b.id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return fmt.Errorf("attach to the container: %w", err)
	}
	stdout, feed := io.Pipe()
	b.link.Conn = streams{attached.Conn, stdout}
	b.reading.Go(func() {
		_, err := stdcopy.StdCopy(feed, &b.log, attached.Reader)
		feed.CloseWithError(err)
	})
	exit, failed := b.client.ContainerWait(watching, b.id, container.WaitConditionNextExit)
	b.reading.Go(func() {
		select {
		case status := <-exit:
			b.exitCode = status.StatusCode
			close(b.exited)
		case <-failed:
		}
	})
	if err := b.client.ContainerStart(ctx, b.id, container.StartOptions{}); err != nil {
		return fmt.Errorf("start the container: %w", err)
	}
	boot := guest.Boot{Token: b.link.Token, Dropped: dropped}
	if s := b.settings; !s.Entrypoint.IsZero() {
		boot.Entrypoint = s.Entrypoint.Argv(s.Args...)
	}
	if err = sandbox.Boot(ctx, b.link.Conn, boot, limits); errors.Is(err, sandbox.ErrNoAnswer) {
		return fmt.Errorf("%w: %s", err, b.explain())
	}
	return err
}

// streams is a container's standard input and output.
type streams struct {
	net.Conn
	stdout *io.PipeReader
}

func (s streams) Read(p []byte) (int, error) { return s.stdout.Read(p) }
func (s streams) Close() error               { return errors.Join(s.stdout.Close(), s.Conn.Close()) }

// explain says why the runtime is gone.
func (b *box) explain() string {
	select {
	case <-b.exited:
	case <-time.After(2 * time.Second):
		return b.log.String()
	}
	how := fmt.Sprintf("its container exited with %d", b.exitCode)
	if b.exitCode == 137 { // The engine reports any command's OOM kill as the container's, so it cannot tell which.
		how = "its container was killed: by the engine, by someone using that, or for lack of memory"
	}
	return strings.TrimSpace(how + " " + b.log.String())
}

func (b *box) Link() sandbox.Link { return b.link }

func (b *box) Commit(context.Context) error {
	err := atomicfile.Write(filepath.Join(b.snapshot, sandbox.LayerFile), 0o644, newLayerName())
	return errors.Join(err, b.Close())
}

// Save implements sandbox.Saver. The image lasts a day from its last use.
func (b *box) Save(ctx context.Context) (string, error) {
	tag := b.tag(roleSaved, rand.Text())
	_, err := b.client.ContainerCommit(ctx, b.id, container.CommitOptions{Reference: tag, Config: &container.Config{Labels: b.labels(roleSaved)}})
	return tag, err
}

func (b *box) Close() error { return b.close() }

// remove kills a container, if there is one, and waits until it is gone.
func (e *Engine) remove(ctx context.Context, id string) error {
	err := e.client.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // The engine is removing it already.
		removed, failed := e.client.ContainerWait(ctx, id, container.WaitConditionRemoved)
		select {
		case <-removed:
			return nil
		case err = <-failed:
		}
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("remove the container: %w", err)
	}
	return nil
}
