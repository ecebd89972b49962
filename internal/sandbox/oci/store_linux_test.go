package oci

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/compression"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/drydock/drydock/internal/base/dircache"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/testkit/registrytest"
)

var layer = registrytest.Layer

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T, open ...string) *Store {
	guard, err := egress.NewGuard(open)
	must(t, err)
	return &Store{Layers: dircache.Cache{Dir: t.TempDir()}, Names: t.TempDir(), Guard: guard}
}

// readTop returns a file of an image's top layer, or else the error's text.
func readTop(t *testing.T, s *Store, name string, logins Logins) string {
	image, err := s.Open(t.Context(), name, logins, func(string) error { return nil })
	if err != nil {
		return err.Error()
	}
	defer image.Close()
	text, err := os.ReadFile(filepath.Join(image.Dirs()[0], "file"))
	must(t, err)
	return string(text)
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func withFile(t *testing.T, content string) v1.Image {
	return registrytest.Image(t, v1.Config{}, layer("file="+content))
}

func TestAnImageIsPulledOnceAndUntilItIsTrimmed(t *testing.T) {
	r := registrytest.Start(t)
	s, name := newStore(t, r.Host), r.Push(t, "app:1", withFile(t, "first"))
	contains(t, readTop(t, newStore(t), name, Logins{}), r.Host+" is a loopback address; to allow it, set DRYDOCK_ALLOW_PRIVATE="+r.Host)
	contains(t, readTop(t, s, name, Logins{}), "first")
	r.Push(t, "app:1", withFile(t, "second"))
	contains(t, readTop(t, s, name, Logins{}), "first")

	freed, err := s.Trim(0)
	if notes, _ := os.ReadDir(s.Names); err != nil || freed == 0 || len(notes) > 0 {
		t.Errorf("freed %d and left %v: %v", freed, notes, err)
	}
	contains(t, readTop(t, s, name, Logins{}), "second")
	contains(t, readTop(t, s, r.Host+"/app:2", Logins{}), "manifest unknown")
	r.Stop()
	contains(t, readTop(t, s, name, Logins{}), "second")
}

func TestAPrivateImageStaysItsProjects(t *testing.T) {
	r := registrytest.StartPrivate(t)
	image := withFile(t, "the secret recipe")
	s, name := newStore(t, r.Host), r.Push(t, "app:1", image)
	as := func(project, password string) (l Logins) {
		l.Supplies = sandbox.Supplies{Project: project, Secret: func(string) []byte { return []byte(registrytest.User + ":" + password) }}
		if password != "" {
			l.Settings.RegistrySecret = "LOGIN"
		}
		return l
	}
	contains(t, readTop(t, s, name, as("ours", registrytest.Password)), "the secret recipe")
	contains(t, readTop(t, s, name, as("theirs", "")), "set sandbox.registry_secret")
	contains(t, readTop(t, s, name, as("theirs", "guess")), "and the secret LOGIN")

	// Their own registry names the same layer, without having it.
	theirs := registrytest.Start(t)
	s.Guard = s.Guard.With(theirs.Host)
	name = theirs.Push(t, "app:1", image)
	must(t, os.Remove(blobOf(t, theirs, image)))
	if got := readTop(t, s, name, as("theirs", "")); !strings.HasPrefix(got, "pull the image") {
		t.Errorf("got %q", got)
	}
}

func blobOf(t *testing.T, r *registrytest.Registry, image v1.Image) string {
	manifest, err := image.Manifest()
	must(t, err)
	hex := manifest.Layers[0].Digest.Hex
	return filepath.Join(r.Dir, "docker/registry/v2/blobs/sha256", hex[:2], hex, "data")
}

func TestALayerThatIsNotItsDigestIsNotKept(t *testing.T) {
	r := registrytest.Start(t)
	image := withFile(t, "good")
	s, name := newStore(t, r.Host), r.Push(t, "app:1", image)
	blob, err := os.ReadFile(blobOf(t, r, image))
	must(t, err)
	blob[4]++ // The time in its gzip header, which no other check covers.
	must(t, os.WriteFile(blobOf(t, r, image), blob, 0o644))
	contains(t, readTop(t, s, name, Logins{}), "checksum")
	if left, _ := os.ReadDir(s.Layers.Dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestIndexesProcessorsAndCompression(t *testing.T) {
	r := registrytest.Start(t)
	s := newStore(t, r.Host)
	foreign, err := mutate.ConfigFile(withFile(t, "foreign"), &v1.ConfigFile{OS: "linux", Architecture: "riscv64", RootFS: v1.RootFS{DiffIDs: diffIDs(t, withFile(t, "foreign"))}})
	must(t, err)
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer("file=in zstd"))), nil }
	top, err := tarball.LayerFromOpener(open, tarball.WithCompression(compression.ZStd))
	must(t, err)
	config := v1.Config{Cmd: []string{"serve"}, ExposedPorts: map[string]struct{}{"53/udp": {}, "80/tcp": {}, "8": {}}, Volumes: map[string]struct{}{"/data": {}}}
	native, err := mutate.AppendLayers(registrytest.Image(t, config, layer("other")), top)
	must(t, err)
	on := func(image v1.Image, arch string) mutate.IndexAddendum {
		return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}}
	}
	both := r.Push(t, "both:1", mutate.AppendManifests(empty.Index, on(foreign, "riscv64"), on(native, runtime.GOARCH)))
	contains(t, readTop(t, s, both, Logins{}), "in zstd")
	contains(t, readTop(t, s, r.Push(t, "foreign:1", foreign), Logins{}), "it is for linux/riscv64")
	got, err := Describe(t.Context(), s.Guard, both, Logins{})
	if want := (sandbox.ImageConfig{Cmd: []string{"serve"}, Ports: []int{8, 80}, Volumes: []string{"/data"}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func diffIDs(t *testing.T, image v1.Image) []v1.Hash {
	config, err := image.ConfigFile()
	must(t, err)
	return config.RootFS.DiffIDs
}

func TestOnlyThisMachineIsAskedInPlainText(t *testing.T) {
	for address, want := range map[string]bool{
		"https://10.0.0.1/v2/": true, "http://127.0.0.1:5000/v2/": true, "http://localhost:5000/v2/": true,
		"http://10.0.0.1:5000/v2/": false, "http://localhost.example.test/v2/": false,
	} {
		r, err := http.NewRequest(http.MethodGet, address, nil)
		must(t, err)
		if mayCarry(r) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

var small = allowance{bytes: 64 << 10, files: 50}

func TestHostileLayersAreRefused(t *testing.T) {
	var huge bytes.Buffer
	must(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "huge", Size: 1 << 60}))
	for want, members := range map[string][]byte{
		"not a path inside the root":   layer("a/../../out"),
		`"./../etc" is not a path`:     layer("link=>../etc"),
		"not a file of the same layer": layer("etc->/etc", "link=>etc/passwd"),
		"names nothing":                layer("a/.wh..."),
		"more than 50 files":           layer(strings.Repeat("d/", 60) + "file"),
		"too long or too deep":         layer(strings.Repeat("d/", 300) + "file"),
		"unpacks to more than 64 KiB":  huge.Bytes(),
		"more than 64 KiB":             append(layer("file"), make([]byte, 1<<20)...),
	} {
		err := unpack(bytes.NewReader(members), t.TempDir(), newBudget(small))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzUnpack holds that a layer touches nothing outside its directory, and leaves its owner locked out of nothing.
func FuzzUnpack(f *testing.F) {
	f.Add(layer("up->..", "up/kept=changed", "again->..", "again/.wh.kept", "more->..", "more/.wh..wh..opq"))
	f.Add(layer("link->../kept", "link=changed", "same=>link", "/absolute/", ".wh.absolute"))
	f.Fuzz(func(t *testing.T, members []byte) {
		outside := t.TempDir()
		dir, kept := filepath.Join(outside, "layer"), filepath.Join(outside, "kept")
		must(t, os.Mkdir(dir, 0o755))
		must(t, os.WriteFile(kept, []byte("kept"), 0o400))
		_ = unpack(bytes.NewReader(members), dir, newBudget(small))
		entries, _ := os.ReadDir(outside)
		if text, _ := os.ReadFile(kept); len(entries) != 2 || string(text) != "kept" || isOpaque(outside) {
			t.Fatalf("outside there is %v, with %q", entries, text)
		}
		_ = filepath.Walk(dir, func(path string, info fs.FileInfo, _ error) error {
			if info != nil && (info.Mode().IsRegular() || info.IsDir()) && info.Mode()&(0o600|fs.ModeSetuid) != 0o600 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			return nil
		})
	})
}
