package local

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/oci"
	"github.com/drydock/drydock/pkg/order"
)

// ImageProvider starts boxes on this machine whose root is an image, and that see nothing of the machine's.
type ImageProvider struct {
	*Provider
	store  *oci.Store
	logins oci.Logins
}

var (
	_ sandbox.Provider  = (*ImageProvider)(nil)
	_ sandbox.Describer = (*ImageProvider)(nil)
)

// WithImage returns the provider for the sandbox in logins.Settings, which names an image.
func (p *Provider) WithImage(store *oci.Store, logins oci.Logins) *ImageProvider {
	return &ImageProvider{Provider: p, store: store, logins: logins}
}

// rootImage is the image of one box.
type rootImage struct {
	*oci.Image
	settings order.Container
}

func (p *ImageProvider) open(ctx context.Context) (*rootImage, error) {
	settings := p.logins.Settings.Container
	image, err := p.store.Open(ctx, settings.Image, p.logins, p.Adopt)
	if err != nil {
		return nil, err
	}
	return &rootImage{image, settings}, nil
}

// Start implements sandbox.Provider.
func (p *ImageProvider) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	image, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	instance, err := p.startOn(ctx, spec, image)
	if err != nil {
		_ = image.Close() // The box may have closed it.
	}
	return instance, err
}

// Fingerprint implements sandbox.Provider.
func (p *ImageProvider) Fingerprint(ctx context.Context) (string, error) {
	image, err := p.open(ctx)
	if err != nil {
		return "", err
	}
	defer image.Close()
	s := image.settings
	text, err := json.Marshal([]any{order.Local, image.ID, s.Workdir, s.Entrypoint, s.Args})
	return fmt.Sprintf("%.16x", sha256.Sum256(text)), err
}

// Describe implements sandbox.Describer.
func (p *ImageProvider) Describe(ctx context.Context) (sandbox.ImageConfig, error) {
	image, err := p.open(ctx)
	if err != nil {
		return sandbox.ImageConfig{}, err
	}
	return image.Config, image.Close()
}
