package local

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/drydock/drydock/internal/base/dircache"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/sandbox/oci"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/internal/testkit/registrytest"
	"github.com/drydock/drydock/pkg/order"
)

var layer = registrytest.Layer

func busybox(t testing.TB, programs map[string]string) []byte {
	need.Program(t, "busybox")
	var files bytes.Buffer
	if err := (dockertest.Image{Busybox: true, Programs: programs}).WriteTar(&files); err != nil {
		t.Fatal(err)
	}
	return files.Bytes()
}

// onImage returns a fixture whose provider pulls an image from a registry of its own.
func onImage(t testing.TB, settings order.Container, config v1.Config, layers ...[]byte) *sandboxtest.Fixture {
	f, registry := sandboxtest.NewFixture(t, nil), registrytest.Start(t)
	settings.Image = registry.Push(t, "test:1", registrytest.Image(t, config, layers...))
	guard, err := egress.NewGuard([]string{registry.Host})
	f.Must(err)
	store := &oci.Store{Layers: dircache.Cache{Dir: f.NewDir()}, Names: f.NewDir(), Guard: guard}
	f.Provider = New(Config{}).WithImage(store, oci.Logins{Settings: order.Sandbox{Container: settings}})
	return f
}

func TestImageConformance(t *testing.T) {
	need.Time(t)
	sandboxtest.Run(t, onImage(t, order.Container{}, v1.Config{}, busybox(t, sandboxtest.Programs(t))).Provider)
}

func TestImageLayersDeleteAndReplace(t *testing.T) {
	twice := layer("o/twice=again")
	f := onImage(t, order.Container{}, v1.Config{},
		layer("o/before-the-root-was-emptied"),
		layer(".wh..wh..opq"),
		busybox(t, nil),
		layer("o/gone", "o/dir/gone", "o/opaque/gone", "o/remade/gone", "o/relinked/gone", "o/merged/low", "o/changed=old", "o/file"),
		twice,
		layer("o/.wh.gone", "o/dir/.wh.gone", "o/.wh.dir", "o/opaque/new", "o/opaque/.wh..wh..opq", "o/opaque/.wh.gone", "o/.wh.remade", "o/remade/new",
			"o/relinked->merged", "o/relinked/.wh.gone", "o/merged/high", "o/changed=new", "o/same=>o/changed", "o/file/now-a-dir", "o/.wh.twice"),
		twice,
	)
	b := f.Open(sandbox.Spec{})
	f.Equal(b.Sh(`cd /o; find . | sort | xargs`),
		". ./changed ./file ./file/now-a-dir ./merged ./merged/high ./merged/low ./opaque ./opaque/new ./relinked ./remade ./remade/new ./same ./twice")
	f.Equal(b.Sh(`cd /o; cat changed same twice; readlink relinked`), "newnewagainmerged")
}

func TestImageIsWritableAndThrownAway(t *testing.T) {
	f := onImage(t, order.Container{}, v1.Config{}, busybox(t, nil), layer("var/lib/db/", "var/lib/db/seed=1", "var/run->/run"))
	spec := sandbox.Spec{Dir: f.NewDir(), Snapshot: f.Snapshot(nil), Limits: sandbox.Limits{Disk: 8 << 20}}
	b := f.Open(spec)
	f.Equal(b.Sh(`chmod 700 /var/lib/db; echo 2 >>/var/lib/db/seed; mkdir /var/run/db; cat /var/lib/db/seed`), "12")
	f.Equal(f.Open(sandbox.Spec{}).Sh(`cat /var/lib/db/seed`), "1")
	_, _, err := b.Try(`head -c 20000000 /dev/zero >/var/lib/db/big`)
	limit, _ := errors.AsType[*sandbox.LimitError](err)
	f.Equal(limit, &sandbox.LimitError{Limit: sandbox.LimitDisk, Value: 8 << 20})
	f.Must(b.Close())

	spec.Building = true
	b = f.Open(spec)
	f.Equal(b.Sh(`touch /var/tmp/a ~/a; cat /var/lib/db/*`), "1")
	b.Refuses(`touch /bin/installed`)
}

func TestImageSettings(t *testing.T) {
	settings := order.Container{Workdir: "/srv/app", Entrypoint: order.Command{List: []string{"sh", "-c"}}, Args: []string{"echo $FLAVOUR >/tmp/up"}}
	config := v1.Config{Env: []string{"FLAVOUR=mint", "HOME=/root", "PATH=/opt/bin:/bin"}, User: "node", Cmd: []string{"serve"}}
	f := onImage(t, settings, config, busybox(t, nil), layer("opt/bin/tool", "srv/app/old", "etc/passwd=node:x:1000:1000::/home/node:/bin/sh\n"))
	b := f.Open(sandbox.Spec{Snapshot: f.Snapshot(sandboxtest.Files{"a": ""})})
	f.Equal(b.Sh(`until test -s /tmp/up; do sleep 0.01; done; echo $(cat /tmp/up; ls /srv/app/; id -un; id -u node) $HOME`), "mint a agent 1000 /home/agent")
	path, err := b.Find(t.Context(), "tool")
	f.Must(err)
	f.Equal(path, "/opt/bin/tool")
	described, err := f.Provider.(sandbox.Describer).Describe(t.Context())
	f.Must(err)
	f.Equal(described.Cmd, config.Cmd)
}

func TestImageLinksDoNotLeadToTheHost(t *testing.T) {
	host := t.TempDir()
	var links []string
	for _, name := range strings.Fields("etc proc dev sys home run tmp workspace artifacts .drydock") {
		links = append(links, name+"->"+host)
	}
	secret := filepath.Join(host, "secret")
	for _, members := range [][]string{links, {"etc/passwd->" + secret, "etc/hosts->" + secret, "dev/null->" + secret, "home/agent->" + host}} {
		f := onImage(t, order.Container{}, v1.Config{}, busybox(t, nil), layer(members...))
		f.Must(os.WriteFile(secret, []byte("the host's"), 0o666))
		b := f.Open(sandbox.Spec{})
		f.Equal(b.Sh(`touch a ~/a /tmp/a; cat /dev/null /proc/keys; cut -d: -f1 /etc/passwd`), "agent")
		f.Equal(f.ReadTree(host), sandboxtest.Files{"secret": "the host's"})
	}
}

func TestImageOfDebian(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root makes the image")
	}
	f := onImage(t, order.Container{}, v1.Config{}, registrytest.Debian(t))
	f.Equal(f.Open(sandbox.Spec{}).Sh(`command -v node || getent hosts a.test >/dev/null; perl -e 'print scalar getpwuid $<'`), "agent")
}

// BenchmarkImage is BenchmarkOpenAndClose on Debian with eleven more layers, and the first pull of that.
func BenchmarkImage(b *testing.B) {
	layers := [][]byte{registrytest.Debian(b)}
	for i := range 11 {
		layers = append(layers, layer(fmt.Sprintf("usr/local/bin/%d", i)))
	}
	f := onImage(b, order.Container{}, v1.Config{}, layers...)
	b.Run("Pull", func(b *testing.B) {
		for b.Loop() {
			_, err := f.Provider.(*ImageProvider).store.Trim(0)
			f.Must(err)
			_, err = f.Provider.Fingerprint(b.Context())
			f.Must(err)
		}
	})
	b.Run("OpenAndClose", func(b *testing.B) { openAndClose(b, f) })
}
