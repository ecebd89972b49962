package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/portable"
	"github.com/drydock/drydock/pkg/order"
)

// base is the image that the order asked for.
type base struct {
	id       string
	identity string // The same on every engine.
	user     string
	runtime  portable.Runtime
	// ownVolumes says that it declares a volume where a snapshot goes, which a layer therefore cannot fill.
	ownVolumes bool
	config     sandbox.ImageConfig
}

func (p *Provider) findBase(ctx context.Context) (*base, error) {
	p.finding.Lock()
	defer p.finding.Unlock()
	if p.base != nil {
		return p.base, nil
	}
	find, name := p.pulled, cmp.Or(p.settings.Image, p.settings.Resolved.DefaultImage)
	if p.settings.Dockerfile != "" {
		find, name = p.built, "the Dockerfile's image"
	}
	found, identity, err := find(ctx, name)
	if err != nil {
		return nil, err
	}
	if found.Os != "linux" {
		return nil, fmt.Errorf("%s is for %s; use a Linux image", name, found.Os)
	}
	b := &base{id: found.ID, identity: identity}
	if c := found.Config; c != nil {
		if role := c.Labels[RoleLabel]; role == roleTools || role == roleSnapshot {
			return nil, fmt.Errorf("%s is one of Drydock's own layers, which may hold another project's files", name)
		}
		b.user = c.User
		b.config = sandbox.ImageConfig{
			Entrypoint: c.Entrypoint, Cmd: c.Cmd, WorkingDir: c.WorkingDir,
			Ports: sandbox.TCPPorts(c.ExposedPorts), Volumes: slices.Sorted(maps.Keys(c.Volumes)),
		}
		for _, path := range b.config.Volumes {
			b.ownVolumes = b.ownVolumes || slices.ContainsFunc([]string{sandbox.Workspace, sandbox.Home}, func(root string) bool {
				return order.Below(path, root) || order.Below(root, path)
			})
		}
	}
	if b.runtime, err = portable.Find(ctx, found.Architecture, p.config.Cache); err == nil {
		p.base = b
	}
	return b, err
}

// pulled pulls an image only if the engine lacks it.
func (p *Provider) pulled(ctx context.Context, name string) (image.InspectResponse, string, error) {
	refusal, err := p.markRegistry(ctx, name)
	if err != nil {
		return image.InspectResponse{}, "", err
	}
	found, err := p.ensure(ctx, name, func() error {
		if refusal != nil {
			return fmt.Errorf("pull the image %s: %w", name, refusal)
		}
		encoded, err := p.encodedLogin(ctx, name)
		if err != nil {
			return err
		}
		p.supplies.Report("pulling %s", name)
		progress, err := p.client.ImagePull(ctx, name, image.PullOptions{RegistryAuth: encoded})
		if err == nil {
			err = p.follow(progress)
		}
		if err != nil {
			return fmt.Errorf("pull the image %s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return found, "", err
	}
	return found, found.ID, p.mayUse(ctx, name, found)
}

// built builds the Dockerfile once for each content of it and its context.
func (p *Provider) built(ctx context.Context, _ string) (found image.InspectResponse, identity string, err error) {
	sum := sha256.New()
	if err := p.writeContext(ctx, sum); err != nil {
		return found, "", err
	}
	identity = digest(p.supplies.Project, sum.Sum(nil))
	tag := p.tag(roleBuild, identity)
	found, err = p.ensure(ctx, tag, func() error {
		logins, err := p.buildLogins(ctx)
		if err != nil {
			return err
		}
		pullParents, err := p.mustPullParents(ctx)
		if err != nil {
			return err
		}
		files, feed := io.Pipe()
		defer files.Close()
		go func() { feed.CloseWithError(p.writeContext(ctx, feed)) }()
		p.supplies.Report("building the Dockerfile")
		started, err := p.client.ImageBuild(ctx, files, build.ImageBuildOptions{
			Tags: []string{tag}, Dockerfile: dockerfileName, Labels: p.labels(roleBuild), AuthConfigs: logins, PullParent: pullParents,
			Remove: true, ForceRemove: true,
		})
		if err == nil {
			err = p.follow(started.Body)
		}
		if err != nil {
			return fmt.Errorf("build the Dockerfile: %w", err)
		}
		return nil
	})
	return found, identity, err
}

// dockerfileName is one that no file of a context has.
const dockerfileName = ".drydock.Dockerfile"

func (p *Provider) writeContext(ctx context.Context, w io.Writer) error {
	archive, dockerfile := tar.NewWriter(w), strings.NewReader(flatten(p.settings.Dockerfile))
	if err := addFile(archive, dockerfileName, 0o644, dockerfile.Size(), dockerfile); err != nil {
		return err
	}
	for i, f := range p.settings.Context {
		content, err := p.supplies.Content(ctx, i)
		if err != nil {
			return err
		}
		if err := addFile(archive, f.Path, int64(f.Mode), content.Size(), content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func addFile(archive *tar.Writer, name string, mode, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: size}); err != nil {
		return err
	}
	_, err := io.CopyN(archive, content, size)
	return err
}

// follow reports the progress of a pull or a build, and returns how it ended.
func (p *Provider) follow(progress io.ReadCloser) error {
	defer progress.Close()
	var last []string
	messages, reported := json.NewDecoder(progress), time.Now()
	for {
		var m struct {
			ID, Status, Stream, Error string
			ProgressDetail            struct{ Current, Total uint64 }
		}
		if err := messages.Decode(&m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch detail := m.ProgressDetail; {
		case m.Error != "":
			return errors.New(strings.Join(append([]string{m.Error}, last...), "\n"))
		case detail.Total > 0 && time.Since(reported) > 2*time.Second:
			p.supplies.Report("%s: %s %s of %s", m.ID, m.Status, humanize.Bytes(detail.Current), humanize.Bytes(detail.Total))
			reported = time.Now()
		case detail.Current == 0 && m.Status != "":
			p.supplies.Report("%s", strings.TrimPrefix(m.ID+": "+m.Status, ": "))
		}
		for line := range strings.Lines(strings.NewReplacer("\x1b[91m", "", "\x1b[0m", "").Replace(m.Stream)) {
			if line = strings.TrimSpace(line); line != "" {
				p.supplies.Report("%s", line)
				last = append(last[max(0, len(last)-9):], fmt.Sprintf("%.200s", line))
			}
		}
	}
}
