package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
	"github.com/drydock/drydock/pkg/order"
)

// touchEvery is how stale an image's time of last tagging, which stands for its last use, may get.
const touchEvery = 5 * time.Minute

func (e *Engine) tag(role, key string) string {
	return "drydock-" + role + ":" + digest(e.config.Installation, key)
}

// ensure returns an image, and first has create make it if it is missing. Of this process's callers
// one creates and the others wait.
func (e *Engine) ensure(ctx context.Context, tag string, create func() error) (image.InspectResponse, error) {
	for {
		found, err := e.client.ImageInspect(ctx, tag)
		if err == nil && strings.HasPrefix(tag, "drydock-") && time.Since(found.Metadata.LastTagTime) > touchEvery {
			err = e.client.ImageTag(ctx, found.ID, tag)
		}
		if !errdefs.IsNotFound(err) {
			return found, err
		}
		e.mu.Lock()
		done, taken := e.making[tag]
		if !taken {
			done = make(chan struct{})
			e.making[tag] = done
		}
		e.mu.Unlock()
		if !taken {
			return e.createImage(ctx, tag, create, done)
		}
		select {
		case <-done:
		case <-ctx.Done():
			return found, context.Cause(ctx)
		}
	}
}

func (e *Engine) createImage(ctx context.Context, tag string, create func() error, done chan struct{}) (image.InspectResponse, error) {
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.making, tag)
		close(done)
	}()
	// Another may have finished between the caller's look and its turn.
	found, err := e.client.ImageInspect(ctx, tag)
	if !errdefs.IsNotFound(err) {
		return found, err
	}
	if err := create(); err != nil {
		return found, err
	}
	return e.client.ImageInspect(ctx, tag)
}

func (p *Provider) toolsKey(b *base) string {
	return digest(b.id, b.runtime.ID, p.settings.User, p.settings.Workdir)
}

// withTools returns the base image with the runtime, the areas and an account for the box's user.
func (p *Provider) withTools(ctx context.Context, b *base) (image.InspectResponse, error) {
	tag := p.tag(roleTools, p.toolsKey(b))
	return p.ensure(ctx, tag, func() error {
		// A copy would go into the image's volumes, and not its layer. A tmpfs keeps them from being made.
		host := &container.HostConfig{NetworkMode: "none", Tmpfs: map[string]string{}}
		for _, path := range b.config.Volumes {
			host.Tmpfs[path] = ""
		}
		mould, err := p.client.ContainerCreate(ctx, &container.Config{Image: b.id, Entrypoint: b.runtime.Command, Labels: p.labels(roleMould)}, host, nil, nil, "")
		if err != nil {
			return err
		}
		defer func() { _ = p.remove(context.WithoutCancel(ctx), mould.ID) }() // Or else it is swept.
		passwd, passwdErr := p.readFile(ctx, mould.ID, "/etc/passwd")
		group, groupErr := p.readFile(ctx, mould.ID, "/etc/group")
		if err := errors.Join(passwdErr, groupErr); err != nil {
			return err
		}
		user, err := findAccount(p.settings.User, b.user, passwd, group)
		if err != nil {
			return err
		}
		files, feed := io.Pipe()
		defer files.Close()
		go func() { feed.CloseWithError(p.writeTools(feed, b, user)) }()
		if err := p.client.CopyToContainer(ctx, mould.ID, "/", files, container.CopyToContainerOptions{AllowOverwriteDirWithFile: true}); err != nil {
			return fmt.Errorf("add the runtime to the image: %w", err)
		}
		labels := p.labels(roleTools)
		labels[userLabel] = user.name
		_, err = p.client.ContainerCommit(ctx, mould.ID, container.CommitOptions{
			Reference: tag, Config: &container.Config{User: fmt.Sprintf("%d:%d", user.uid, user.gid), Labels: labels},
		})
		return err
	})
}

// readFile returns a small file of a container, or "" if it has none.
func (e *Engine) readFile(ctx context.Context, id, path string) (string, error) {
	content, _, err := e.client.CopyFromContainer(ctx, id, path)
	if errdefs.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer content.Close()
	archive := tar.NewReader(content)
	if _, err := archive.Next(); err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(archive, 4<<20))
	return string(text), err
}

func (p *Provider) writeTools(w io.Writer, b *base, user account) error {
	// A file takes the place of the image's directory, so that what follows starts empty.
	headers := []tar.Header{{Name: wire.Tools}, {Name: wire.Workspace}, {Typeflag: tar.TypeDir, Name: wire.Tools, Mode: 0o755}}
	headers = append(headers, tar.Header{Typeflag: tar.TypeDir, Name: wire.Kits, Mode: 0o755})
	for _, dir := range slices.Sorted(maps.Keys(guest.Areas)) {
		h := tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755, Uid: user.uid, Gid: user.gid}
		if dir == wire.Tmp {
			h.Mode = 0o1777
		}
		headers = append(headers, h)
	}
	if dir := cmp.Or(p.settings.Workdir, wire.Workspace); !order.Below(dir, wire.Workspace) {
		headers = append(headers, tar.Header{Typeflag: tar.TypeSymlink, Name: dir, Linkname: wire.Workspace})
	}
	members := tar.NewWriter(w)
	for _, h := range headers {
		h.Name, h.ModTime = h.Name[1:], time.Now()
		if err := members.WriteHeader(&h); err != nil {
			return err
		}
	}
	for name, text := range user.files {
		if err := addFile(members, name, 0o644, int64(len(text)), strings.NewReader(text)); err != nil {
			return err
		}
	}
	for name, path := range b.runtime.Files {
		if err := archive.WriteFile(members, &tar.Header{Name: wire.Tools[1:] + "/" + name, Mode: 0o755}, path); err != nil {
			return err
		}
	}
	return members.Close()
}

// withSnapshot returns withTools with a snapshot's files. A box fills them in, as it would for itself, and is saved.
func (p *Provider) withSnapshot(ctx context.Context, b *base, spec sandbox.Spec) (image.InspectResponse, error) {
	if err := p.Adopt(spec.Snapshot); err != nil {
		return image.InspectResponse{}, err
	}
	layer, err := os.ReadFile(filepath.Join(spec.Snapshot, sandbox.LayerFile))
	if err != nil {
		return image.InspectResponse{}, fmt.Errorf("open the snapshot: %w", err)
	}
	tag := p.tag(roleSnapshot, p.toolsKey(b)+string(layer))
	return p.ensure(ctx, tag, func() error {
		filled, err := sandbox.Open(ctx, p, sandbox.Spec{Dir: spec.Dir, Snapshot: spec.Snapshot, Building: true})
		if err != nil {
			return err
		}
		_, err = p.client.ContainerCommit(ctx, filled.Instance().(*box).id, container.CommitOptions{Reference: tag, Config: &container.Config{Labels: p.labels(roleSnapshot)}})
		if err := errors.Join(err, filled.Close()); err != nil {
			return fmt.Errorf("make a layer of the snapshot: %w", err)
		}
		return p.TrimImages(ctx, false)
	})
}

// Adopt implements sandbox.Provider.
func (p *Provider) Adopt(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, sandbox.LayerFile)); err == nil {
		return nil
	}
	if err := atomicfile.Create(filepath.Join(dir, sandbox.LayerFile), 0o644, newLayerName()); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// newLayerName is the content of a LayerFile.
func newLayerName() atomicfile.Content { return atomicfile.Bytes([]byte(rand.Text())) }
