package docker

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/drydock/drydock/internal/sandbox/oci"
)

// An engine keeps one set of images for all who use it, and asks for no password for one that it has. So
// before a server pulls with a project's password, it marks the registry. An image from a marked registry is
// then only for the projects that the registry has let in. The marks are tags of an empty image, on the
// engine, so every worker that uses it sees them.
const marksRepository = "drydock-private"

func registryMark(name string) string { return marksRepository + ":" + digest(oci.Server(name)) }

func (p *Provider) accessMark(repository string) string {
	return marksRepository + ":" + digest(p.config.Installation, p.supplies.Project, repository)
}

func (e *Engine) marked(ctx context.Context, mark string) (bool, error) {
	_, err := e.client.ImageInspect(ctx, mark)
	if errdefs.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

func (e *Engine) mark(ctx context.Context, mark string) error {
	const empty = marksRepository + ":empty"
	found, err := e.ensure(ctx, empty, func() error {
		progress, err := e.client.ImageImport(ctx, image.ImportSource{Source: bytes.NewReader(make([]byte, 1024)), SourceName: "-"}, empty, image.ImportOptions{})
		if err != nil {
			return err
		}
		return (&Provider{}).follow(progress)
	})
	if err != nil {
		return fmt.Errorf("mark a registry as private: %w", err)
	}
	return e.client.ImageTag(ctx, found.ID, mark)
}

// guardsImages reports whether the engine's images may be another project's.
func (p *Provider) guardsImages(name string) bool {
	return !p.config.Personal && name != p.settings.Resolved.DefaultImage
}

// markRegistry is called before an image is pulled or used with the project's password. If the registry
// refuses, it marks nothing, and the password may pull nothing: one that is made up must not shut others
// out of the operator's own images.
func (p *Provider) markRegistry(ctx context.Context, name string) (refusal, err error) {
	if !p.guardsImages(name) || p.settings.RegistrySecret == "" || oci.Server(name) == "" {
		return nil, nil
	}
	if done, err := p.marked(ctx, registryMark(name)); err != nil || done {
		return nil, err
	}
	if refusal := p.askRegistry(ctx, name); refusal != nil {
		return refusal, nil
	}
	return nil, p.mark(ctx, registryMark(name))
}

// askRegistry returns nil if the registry would let the project pull an image.
func (p *Provider) askRegistry(ctx context.Context, name string) error {
	encoded, err := p.encodedLogin(ctx, name)
	if err != nil {
		return err
	}
	_, err = p.client.DistributionInspect(ctx, name, encoded)
	return err
}

// mayUse refuses an image that the engine has, unless the project could have pulled it.
func (p *Provider) mayUse(ctx context.Context, name string, found image.InspectResponse) error {
	if !p.guardsImages(name) {
		return nil
	}
	if isShortID(name, found) { // Those are few enough to try them all.
		return fmt.Errorf("%s is only the start of an image's id; write its name", name)
	}
	var refusal error
	for _, pulledAs := range found.RepoDigests {
		if refusal = p.mayPull(ctx, pulledAs); refusal == nil {
			return nil
		}
	}
	if refusal != nil {
		return fmt.Errorf("the image %s is from a registry that did not let this project in; set registry_secret: %w", name, refusal)
	}
	return nil
}

func (p *Provider) mayPull(ctx context.Context, pulledAs string) error {
	if private, err := p.marked(ctx, registryMark(pulledAs)); err != nil || !private {
		return err
	}
	repository, _, _ := strings.Cut(pulledAs, "@")
	if allowed, err := p.marked(ctx, p.accessMark(repository)); err != nil || allowed {
		return err
	}
	if err := p.askRegistry(ctx, pulledAs); err != nil {
		return err
	}
	return p.mark(ctx, p.accessMark(repository))
}

func isShortID(name string, found image.InspectResponse) bool {
	id, start := strings.TrimPrefix(found.ID, "sha256:"), strings.TrimPrefix(name, "sha256:")
	if named, err := reference.ParseNormalizedNamed(name); err == nil && slices.Contains(found.RepoTags, reference.FamiliarString(reference.TagNameOnly(named))) {
		return false
	}
	return start != id && strings.HasPrefix(id, start)
}

// mustPullParents reports whether a build may not start from the engine's images, since some may be
// private. A Dockerfile has too many ways to name an image for those to be checked one by one.
func (p *Provider) mustPullParents(ctx context.Context) (bool, error) {
	if p.config.Personal {
		return false, nil
	}
	marks, err := p.client.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", marksRepository))})
	return len(marks) > 0, err
}
