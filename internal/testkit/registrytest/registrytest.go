// Package registrytest starts Debian's docker-registry on loopback, and pushes images to it.
package registrytest

import (
	"archive/tar"
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/bcrypt"

	"github.com/drydock/drydock/internal/testkit/need"
)

// The account of a private registry.
const (
	User     = "someone"
	Password = "made-up-password"
)

// Registry is a running registry.
type Registry struct {
	// Host is its address, which the address rules must open.
	Host string
	// Dir holds its blobs.
	Dir  string
	Stop func()
}

// Start starts a registry that anyone may use. It lasts as long as t.
func Start(t testing.TB) *Registry { return start(t, "") }

// StartPrivate starts one that wants User and Password.
func StartPrivate(t testing.TB) *Registry {
	hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
	must(t, err)
	accounts := filepath.Join(t.TempDir(), "htpasswd")
	must(t, os.WriteFile(accounts, fmt.Appendf(nil, "%s:%s\n", User, hash), 0o600))
	return start(t, fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", accounts))
}

func start(t testing.TB, more string) *Registry {
	t.Helper()
	program, r := need.Program(t, "docker-registry"), &Registry{Dir: t.TempDir()}
	settings := filepath.Join(t.TempDir(), "config.yml")
	const common = "version: 0.1\nlog: {accesslog: {disabled: true}}\nhttp: {addr: '127.0.0.1:0', secret: test}\nstorage: {filesystem: {rootdirectory: %q}}\n"
	must(t, os.WriteFile(settings, []byte(fmt.Sprintf(common, r.Dir)+more), 0o600))
	server := exec.Command(program, "serve", settings)
	log, err := server.StderrPipe()
	must(t, err)
	must(t, server.Start())
	var draining sync.WaitGroup
	r.Stop = sync.OnceFunc(func() {
		_ = server.Process.Kill()
		draining.Wait()
		_ = server.Wait()
	})
	t.Cleanup(r.Stop)
	var said strings.Builder
	listening := regexp.MustCompile(`listening on ([\d.]+:\d+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); said.WriteString(lines.Text() + "\n") {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			r.Host = match[1]
			draining.Go(func() { _, _ = io.Copy(io.Discard, log) })
			return r
		}
	}
	t.Fatalf("docker-registry did not start:\n%s", &said)
	return nil
}

// Image makes an image for this processor from tars, the lowest first.
func Image(t testing.TB, config v1.Config, layers ...[]byte) v1.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"}})
	must(t, err)
	for _, members := range layers {
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(members)), nil }, tarball.WithCompressedCaching)
		must(t, err)
		image, err = mutate.AppendLayers(image, layer)
		must(t, err)
	}
	return image
}

// Push stores an image or an index as repository:tag, and returns its full name.
func (r *Registry) Push(t testing.TB, as string, image remote.Taggable) string {
	t.Helper()
	ref, err := name.ParseReference(r.Host + "/" + as)
	must(t, err)
	must(t, remote.Push(ref, image, remote.WithAuth(&authn.Basic{Username: User, Password: Password})))
	return ref.String()
}

// Layer returns a tar. Each member is "dir/", "file", "file=content", "symlink->target" or "link=>file".
func Layer(members ...string) []byte {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, member := range members {
		h, content := tar.Header{Mode: 0o555}, ""
		var found bool
		if h.Name, h.Linkname, found = strings.Cut(member, "->"); found {
			h.Typeflag = tar.TypeSymlink
		} else if h.Name, h.Linkname, found = strings.Cut(member, "=>"); found {
			h.Typeflag = tar.TypeLink
		} else {
			h.Name, content, _ = strings.Cut(member, "=")
			h.Size = int64(len(content))
		}
		_ = archive.WriteHeader(&h) // A member that no tar can hold is left out.
		_, _ = io.WriteString(archive, content)
	}
	_ = archive.Close()
	return layer.Bytes()
}

// Debian returns a layer with Debian's essential packages and no others, so with no Node and no libstdc++. It is
// made once on each machine.
func Debian(t testing.TB) []byte {
	t.Helper()
	need.Time(t)
	cache, err := os.UserCacheDir()
	must(t, err)
	kept := filepath.Join(cache, "drydock-tests", "bookworm-essential.tar")
	if layer, err := os.ReadFile(kept); err == nil {
		return layer
	}
	program := need.Program(t, "mmdebstrap")
	if os.Geteuid() != 0 {
		need.Missing(t, "root, to run mmdebstrap")
	}
	must(t, os.MkdirAll(filepath.Dir(kept), 0o755))
	partial := fmt.Sprintf("%s.%d.tar", kept, os.Getpid())
	if output, err := exec.CommandContext(t.Context(), program, "--variant=essential", "bookworm", partial).CombinedOutput(); err != nil {
		t.Fatalf("mmdebstrap: %v\n%s", err, output)
	}
	must(t, os.Rename(partial, kept))
	return Debian(t)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
