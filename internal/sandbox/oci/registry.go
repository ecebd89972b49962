package oci

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/dustin/go-humanize"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

const (
	// maxLayers is about what Docker can build, and fits in the options of one mount.
	maxLayers     = 128
	maxConfigSize = 4 << 20
	maxZstdWindow = 128 << 20
)

// remoteImage is an image of which all but the layers has been read.
type remoteImage struct {
	image    v1.Image
	id       v1.Hash
	manifest *v1.Manifest
	config   *v1.ConfigFile
}

// Describe asks an image's registry how it is run, and downloads no layer.
func Describe(ctx context.Context, guard *egress.Guard, image string, logins Logins) (sandbox.ImageConfig, error) {
	found, err := resolve(ctx, guard, image, logins)
	if err != nil {
		return sandbox.ImageConfig{}, fmt.Errorf("ask the registry about the image %s: %w", image, err)
	}
	return found.record().Config, nil
}

// resolve finds the image for this processor. ctx also bounds its downloads.
func resolve(ctx context.Context, guard *egress.Guard, image string, logins Logins) (*remoteImage, error) {
	// Docker's own reading of the name, since that chooses the login.
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return nil, fmt.Errorf("write a name that a registry knows, like node:22: %w", err)
	}
	ref, err := name.ParseReference(named.String())
	if err != nil {
		return nil, err
	}
	if host := ref.Context().RegistryStr(); host != reference.Domain(named) && Server(image) != Hub {
		return nil, fmt.Errorf("write the port of the registry %s", reference.Domain(named))
	}
	login, err := logins.For(ctx, image)
	if err != nil {
		return nil, err
	}
	auth := authn.Anonymous
	if login.ServerAddress != "" {
		auth = authn.FromConfig(authn.AuthConfig{
			Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken,
		})
	}
	var found remoteImage
	found.image, err = remote.Image(ref,
		remote.WithContext(ctx), remote.WithAuth(auth), remote.WithUserAgent("drydock"),
		remote.WithTransport(needsTLS{guard.Client().Transport}), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	if err != nil {
		return nil, err
	}
	return &found, found.read()
}

func (r *remoteImage) read() (err error) {
	if r.manifest, err = r.image.Manifest(); err != nil {
		return err
	}
	if size := r.manifest.Config.Size; size <= 0 || size > maxConfigSize {
		return fmt.Errorf("its configuration has %d bytes; the most is %s", size, humanize.IBytes(maxConfigSize))
	}
	if r.id, err = r.image.Digest(); err != nil {
		return err
	}
	r.config, err = r.image.ConfigFile()
	return err
}

func (r *remoteImage) checkRunsHere() error {
	if c := r.config; c.OS != "linux" || c.Architecture != runtime.GOARCH {
		return fmt.Errorf("it is for %.40s/%.40s; use an image for linux/%s", c.OS, c.Architecture, runtime.GOARCH)
	}
	if count := len(r.manifest.Layers); count == 0 || count > maxLayers {
		return fmt.Errorf("it has %d layers; an image needs 1 to %d", count, maxLayers)
	}
	return nil
}

func (r *remoteImage) record() Record {
	c := r.config.Config
	return Record{ID: r.id.String(), Env: c.Env, Config: sandbox.ImageConfig{
		Entrypoint: c.Entrypoint, Cmd: c.Cmd, WorkingDir: c.WorkingDir,
		Ports: sandbox.TCPPorts(c.ExposedPorts), Volumes: slices.Sorted(maps.Keys(c.Volumes)),
	}}
}

// download unpacks a layer into dir.
func (r *remoteImage) download(layer v1.Descriptor, dir string, left *budget, supplies sandbox.Supplies) error {
	if layer.Size < 0 || layer.Size > left.most.bytes {
		return left.tooLarge()
	}
	blob, err := r.image.LayerByDigest(layer.Digest)
	if err != nil {
		return err
	}
	body, err := blob.Compressed()
	if err != nil {
		return err
	}
	defer body.Close()
	supplies.Report("%.12s: downloading %s", layer.Digest.Hex, humanize.Bytes(uint64(layer.Size)))
	buffered := bufio.NewReaderSize(body, 256<<10)
	members, err := decompress(buffered)
	if err != nil {
		return err
	}
	defer members.Close()
	if err := unpack(members, dir, left); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, buffered) // Its digest is checked at its end.
	return err
}

// decompress goes by the content, since media types are often wrong.
func decompress(blob *bufio.Reader) (io.ReadCloser, error) {
	start, err := blob.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return gzip.NewReader(blob)
	case bytes.Equal(start, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(blob, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(blob), nil
}

// needsTLS keeps the library from trying plain HTTP with private addresses, which would show a password to
// that network. Docker makes the same exception for loopback.
type needsTLS struct{ next http.RoundTripper }

func (t needsTLS) RoundTrip(r *http.Request) (*http.Response, error) {
	if !mayCarry(r) {
		return nil, fmt.Errorf("%s must speak HTTPS, since it is not on this machine", r.URL.Host)
	}
	return t.next.RoundTrip(r)
}

func mayCarry(r *http.Request) bool {
	host := r.URL.Hostname()
	addr, _ := netip.ParseAddr(host)
	// A registry may keep its blobs on a plain server. Their digests protect them.
	toStorage := r.Response != nil && r.Method == http.MethodGet && r.Header.Get("Authorization") == ""
	return r.URL.Scheme == "https" || addr.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost") || toStorage
}

// explain adds the fix to a failure, and drops the noise around a refusal by the address rules.
func explain(err error, logins Logins) error {
	if refused, ok := errors.AsType[*egress.RefusedError](err); ok {
		return refused
	}
	answer, ok := errors.AsType[*transport.Error](err)
	switch {
	case !ok || answer.StatusCode != http.StatusUnauthorized && answer.StatusCode != http.StatusForbidden:
		return err
	case logins.Settings.RegistrySecret != "":
		return fmt.Errorf("%w; check the image's name, and the secret %s", err, logins.Settings.RegistrySecret)
	case logins.Personal:
		return fmt.Errorf("%w; check the image's name, and if it is private, set sandbox.registry_secret or use docker login", err)
	}
	return fmt.Errorf("%w; check the image's name, and if it is private, set sandbox.registry_secret", err)
}
