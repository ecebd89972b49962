package docker

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/pkg/order"
)

type site struct {
	daemon *dockertest.Engine
	engine *Engine
}

func (s site) fixture(t testing.TB, c order.Container) *sandboxtest.Fixture {
	return sandboxtest.NewFixture(t, s.engine.Provider(order.Sandbox{Container: c}, sandbox.Supplies{}))
}

func TestEngine(t *testing.T) {
	s := site{daemon: dockertest.Start(t)}
	s.engine = connect(t, s.daemon, "test")
	t.Run("container", s.container)
	t.Run("sweep", s.sweep)
	t.Run("pull", s.pull) // Alone, since builds pull their parents while a registry is marked.
	for name, test := range map[string]func(*testing.T){"bare image": s.bareImage, "wilful image": s.wilfulImage, "root": s.root, "fork bomb": s.forkBomb, "over TCP": s.overTCP} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}

func (s site) container(t *testing.T) {
	f := s.fixture(t, order.Container{Image: dockertest.Busybox})
	box := f.Open(sandbox.Spec{Limits: sandbox.Limits{CPU: 64, Memory: 64 << 20, Processes: 100}})
	found, err := s.daemon.Client.ContainerInspect(t.Context(), s.daemon.Containers(t)[0])
	f.Must(err)
	h := found.HostConfig
	f.Equal([]any{h.Memory, h.MemorySwap, *h.PidsLimit, h.LogConfig.Type, len(found.Mounts), len(h.CapAdd)}, []any{int64(64 << 20), int64(64 << 20), int64(164), "none", 0, 0})
	f.Must(s.daemon.Client.ContainerKill(t.Context(), found.ID, "KILL"))
	if _, _, err := box.Try(`sleep 1000`); err == nil || !strings.Contains(err.Error(), "its container was killed") {
		t.Errorf("got %v", err)
	}
}

func (s site) sweep(t *testing.T) {
	f := s.fixture(t, order.Container{Image: dockertest.Busybox})
	live := f.Open(sandbox.Spec{Snapshot: f.Snapshot(sandboxtest.Files{"a": "1"})})
	for name, labels := range map[string]map[string]string{"orphan": s.engine.labels(RoleBox), "others": connect(t, s.daemon, "other").labels(RoleBox), "strangers": nil} {
		_, err := s.daemon.Client.ContainerCreate(t.Context(), &container.Config{Image: dockertest.Busybox, Cmd: []string{"true"}, Labels: labels}, nil, nil, nil, name)
		f.Must(err)
	}
	f.Must(s.engine.sweep(t.Context(), time.Now().Add(time.Hour)))
	f.Must(s.engine.TrimImages(t.Context(), true))
	left := slices.Sorted(slices.Values(s.daemon.Containers(t)))
	f.Equal([]any{left[1:], live.Sh(`cat a`)}, []any{[]string{"/others", "/strangers"}, "1"})
}

// bareImage has no shell, no C library, no /etc and no /tmp.
func (s site) bareImage(t *testing.T) {
	s.daemon.Import(t, "bare", dockertest.Image{Programs: map[string]string{"/cat": "/bin/busybox"}})
	f := s.fixture(t, order.Container{Image: "bare"})
	var out bytes.Buffer
	code, err := f.Open(sandbox.Spec{Snapshot: f.Snapshot(sandboxtest.Files{"a": "1"})}).Exec(t.Context(), sandbox.Command{Argv: []string{"/cat", "a", "/etc/passwd"}, Stdout: &out})
	f.Equal([]any{code, err, out.String()}, []any{0, nil, "1agent:x:1000:1000::/home/agent:/bin/sh\n"})
}

// wilfulImage has its own user, entrypoint, variables and files where the workspace goes.
func (s site) wilfulImage(t *testing.T) {
	for name, more := range map[string]string{"wilful": "WORKDIR /nowhere", "volume": "VOLUME /workspace"} {
		s.daemon.Import(t, name, dockertest.Image{
			Busybox: true, Files: map[string]string{"/etc/passwd": "node:x:1234:99::/home/node:/bin/sh", "/workspace/stale": ""},
			Changes: []string{"USER node", `ENTRYPOINT ["false"]`, `CMD ["x"]`, "ENV A=b", more},
		})
		f := s.fixture(t, order.Container{Image: name})
		box := f.Open(sandbox.Spec{Snapshot: f.Snapshot(sandboxtest.Files{"a": ""})})
		f.Equal(box.Sh(`echo >>a; echo $(id -un) $(id -g) $USER $HOME $A $(ls)`), "node 99 node /home/agent b a")
	}
	_, err := sandbox.Open(t.Context(), s.fixture(t, order.Container{Image: "wilful", User: "nobody"}).Provider, sandbox.Spec{})
	if err == nil || !strings.Contains(err.Error(), `the image has no user "nobody"`) {
		t.Errorf("got %v", err)
	}
}

func (s site) root(t *testing.T) {
	f := s.fixture(t, order.Container{Image: dockertest.Busybox, User: "root", Entrypoint: order.Shell(`echo $$ >/tmp/service; exec sleep 1000`)})
	box := f.Open(sandbox.Spec{Snapshot: f.Snapshot(sandboxtest.Files{"a": "1"}), Limits: sandbox.Limits{Disk: 16 << 20}})
	const serviceRuns = `until test -s /tmp/service; do sleep 0.01; done; kill -0 $(cat /tmp/service); rm /tmp/service; `
	box.Sh(serviceRuns + `cd /; rm -r /workspace; mkdir /workspace; touch /workspace/b; echo installed >/etc/tool`)
	box.Refuses(`cat /proc/1/environ || readlink /proc/1/fd/0`)
	changed, err := box.Changed(t.Context(), sandbox.Workspace)
	f.Equal([]any{len(changed), changed[0].Kind, changed[1].Path, err}, []any{2, sandbox.Gone, "b", nil})

	image, err := box.Save(t.Context())
	f.Must(err)
	f.Equal(s.fixture(t, order.Container{Image: image, User: "root"}).Open(sandbox.Spec{}).Sh(`cat /etc/tool`), "installed")

	_, _, err = box.Try(serviceRuns + `head -c 20000000 /dev/zero >/var/big; sleep 1000`)
	f.Equal(fmt.Sprint(err), "hit the disk limit of 16 MiB")
}

func (s site) forkBomb(t *testing.T) {
	f := s.fixture(t, order.Container{Image: dockertest.Busybox})
	box := f.Open(sandbox.Spec{Limits: sandbox.Limits{CPU: 0.5, Processes: 50}})
	_, _, err := box.Try(`f() { f | f; }; f; sleep 1000`)
	f.Equal(fmt.Sprint(err), "hit the limit of 50 processes and threads")
	f.Must(box.KillAll(t.Context()))
	box.Sh(`true`)
}

// pull uses a stand-in registry, which has one image and wants a password.
func (s site) pull(t *testing.T) {
	var layer, packed bytes.Buffer
	archive, packer := tar.NewWriter(&layer), gzip.NewWriter(&packed)
	_, _ = addFile(archive, "pulled", 0o644, 0, nil), archive.Close()
	_, _ = packer.Write(layer.Bytes())
	_ = packer.Close()
	blobs := map[string]string{}
	describe := func(kind, blob string) string {
		name := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(blob)))
		blobs[name] = blob
		return fmt.Sprintf(`{"mediaType": "application/vnd.docker.%s", "size": %d, "digest": %q}`, kind, len(blob), name)
	}
	const manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	config := fmt.Sprintf(`{"os": "linux", "architecture": %q, "config": {}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, goruntime.GOARCH, sha256.Sum256(layer.Bytes()))
	blobs["1"] = fmt.Sprintf(`{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%s]}`, manifestType, describe("container.image.v1+json", config), describe("image.rootfs.diff.tar.gzip", packed.String()))
	describe("", blobs["1"])
	registry := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "p:w" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", manifestType)
		_, _ = io.WriteString(w, blobs[r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]])
	}))
	_ = registry.Listener.Close()
	if err := s.daemon.InNetwork(func() (err error) { registry.Listener, err = net.Listen("tcp", "127.0.0.1:0"); return err }); err != nil {
		t.Fatal(err)
	}
	registry.Start()
	defer registry.Close()

	host := registry.Listener.Addr().String()
	for i, c := range []struct{ secret, want string }{
		{"me:wrong", "pull the image " + host},
		{"me:p:w\n", "Pull complete"},
		{`{"auths": {"https://` + host + `": {"auth": "bWU6cDp3"}}}`, "Downloaded newer image"},
		{"hunter2", "neither user:password nor"},
	} {
		var said strings.Builder
		_, err := s.engine.Provider(order.Sandbox{Container: order.Container{Image: fmt.Sprintf("%s/private%d:1", host, i), RegistrySecret: "LOGIN"}}, sandbox.Supplies{
			Secret: func(string) []byte { return []byte(c.secret) }, Logf: func(format string, args ...any) { fmt.Fprintf(&said, format, args...) },
		}).Fingerprint(t.Context())
		if got := fmt.Sprint(said.String(), err); !strings.Contains(got, c.want) || strings.Contains(got, c.secret) {
			t.Errorf("with %q: got %s, want %q", c.secret, got, c.want)
		}
	}
	for _, c := range []struct{ dockerfile, secret string }{
		{"ARG TAG=1\nFROM " + host + "/by-argument:${TAG}", "me:p:w"},
		{"\uFEFFFROM --platform=linux \\\r\n " + host + "/continued:1 AS a\r\nFROM a", "me:p:w"},
		{"FROM scratch\nCOPY --from=" + host + "/copied:1 /pulled /", `{"auths": {"` + host + `": {"auth": "bWU6cDp3"}}}`},
	} {
		container := order.Container{Dockerfile: c.dockerfile + "\nLABEL a=b", RegistrySecret: "LOGIN"}
		_, err := s.engine.Provider(order.Sandbox{Container: container}, sandbox.Supplies{Secret: func(string) []byte { return []byte(c.secret) }}).Fingerprint(t.Context())
		if err != nil {
			t.Errorf("%q: %v", c.dockerfile, err)
		}
	}
	s.keepsPrivate(t, host+"/private1:1")
	s.keepsOperatorsLogin(t, host)
}

// keepsOperatorsLogin has a project build on a server whose own login is for its default image.
func (s site) keepsOperatorsLogin(t *testing.T, host string) {
	t.Setenv("DOCKER_AUTH_CONFIG", `{"auths": {"`+host+`": {"auth": "bWU6cDp3"}}}`)
	placed := &order.Placement{Connection: order.Connection{DefaultImage: host + "/default:1"}}
	for dockerfile, allowed := range map[string]bool{
		"FROM " + placed.DefaultImage:                                    true,
		"FROM " + host + "/operators-own:1\nFROM " + placed.DefaultImage: false,
	} {
		settings := order.Sandbox{Container: order.Container{Dockerfile: dockerfile + "\nLABEL a=b"}, Resolved: placed}
		if _, err := s.engine.Provider(settings, sandbox.Supplies{}).Fingerprint(t.Context()); (err == nil) != allowed {
			t.Errorf("%q: %v", dockerfile, err)
		}
	}
}

// keepsPrivate has another project name an image that was pulled with a password.
func (s site) keepsPrivate(t *testing.T, name string) {
	defer s.removeMarks(t)
	pulled, err := s.engine.client.ImageInspect(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	const refused = "did not let this project in"
	for _, c := range []struct {
		order.Container
		secret, want string
	}{
		{order.Container{Image: name}, "", refused},
		{order.Container{Image: name, RegistrySecret: "LOGIN"}, "me:guess", refused},
		{order.Container{Image: pulled.RepoDigests[0]}, "", refused},
		{order.Container{Image: pulled.ID}, "", refused},
		{order.Container{Image: pulled.ID[len("sha256:"):][:4]}, "", "only the start of an image's id"},
		{order.Container{Dockerfile: "ARG NAME=" + name + "\nFROM $NAME\nLABEL a=b"}, "", "no basic auth credentials"},
		{order.Container{Dockerfile: "FROM scratch\nCOPY --from=" + name + " /pulled /"}, "", "no basic auth credentials"},
		{order.Container{Image: dockertest.Busybox}, "", "<nil>"},
		{order.Container{Dockerfile: "FROM " + name + "\nLABEL a=b", RegistrySecret: "LOGIN"}, "me:p:w", "<nil>"},
		{order.Container{Image: name, RegistrySecret: "LOGIN"}, "me:p:w", "<nil>"},
	} {
		supplies := sandbox.Supplies{Project: "other", Secret: func(string) []byte { return []byte(c.secret) }}
		_, err := s.engine.Provider(order.Sandbox{Container: c.Container}, supplies).Fingerprint(t.Context())
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func (s site) removeMarks(t *testing.T) {
	marks, err := s.engine.client.ImageInspect(t.Context(), marksRepository+":empty")
	if err == nil {
		_, err = s.engine.client.ImageRemove(t.Context(), marks.ID, image.RemoveOptions{Force: true})
	}
	if err != nil {
		t.Error(err)
	}
}

func (s site) overTCP(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	engine, err := Connect(Config{Host: "tcp://" + listener.Addr().String(), Installation: "test"})
	var relays sync.WaitGroup
	t.Cleanup(func() { _, _ = listener.Close(), engine.Close(); relays.Wait() })
	relays.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("unix", s.daemon.Socket); err == nil {
				for _, way := range [][2]net.Conn{{near, far}, {far, near}} {
					relays.Go(func() { _, _ = io.Copy(way[0], way[1]); _ = way[0].Close() })
				}
			}
		}
	})
	f := site{s.daemon, engine}.fixture(t, order.Container{Image: dockertest.Busybox})
	f.Must(err)
	f.Equal(f.Open(sandbox.Spec{Snapshot: f.Snapshot(sandboxtest.Files{"a": "far"})}).Sh(`cat a`), "far")
}

func BenchmarkTenThousandFiles(b *testing.B) {
	daemon, files := dockertest.Start(b), sandboxtest.Files{}
	for i := range 10_000 {
		files[fmt.Sprintf("%d/%d", i/20, i)] = strings.Repeat("x", 8000)
	}
	f := site{daemon, connect(b, daemon, "test")}.fixture(b, order.Container{Image: dockertest.Busybox})
	spec := sandbox.Spec{Snapshot: f.Snapshot(files), Limits: sandbox.Limits{CPU: 2, Memory: 4 << 30, Disk: 10 << 30, Processes: 2048}}
	f.Must(f.Open(sandbox.Spec{}).Close())
	start := time.Now()
	box := f.Open(spec)
	first := time.Since(start)
	box.Sh(`echo >>7/140`)
	b.Run("Open", func(b *testing.B) {
		for b.Loop() {
			box := f.Open(spec)
			b.StopTimer()
			f.Must(box.Close())
			b.StartTimer()
		}
		b.ReportMetric(first.Seconds(), "first-s")
	})
	b.Run("OpenAndClose", func(b *testing.B) {
		for b.Loop() {
			f.Must(f.Open(spec).Close())
		}
	})
	b.Run("Exec", func(b *testing.B) {
		for b.Loop() {
			box.Sh(`true`)
		}
	})
	b.Run("Changed", func(b *testing.B) {
		for b.Loop() {
			changed, err := box.Changed(b.Context(), sandbox.Workspace)
			f.Equal([]any{len(changed), err}, []any{1, nil})
		}
	})
}
