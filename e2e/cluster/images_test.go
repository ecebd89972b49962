package cluster_test

import (
	"flag"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/need"
)

var buildsImages = flag.Bool("build", false, "build the two Dockerfiles for the Compose file, which compiles Drydock with an empty cache")

// The engine has no network, so these stand in for the package managers of the base images. Debian's busybox has no adduser.
const (
	apk        = "#!/bin/sh\ntest \"$1\" = add && for name; do if [ $name = git ]; then cp /packages/git /usr/bin/git; fi; done\n"
	adduser    = "#!/bin/sh\ntest \"$1 $2 $4\" = '-D -u -h' && echo $6:x:$3:$3::$5:/bin/sh >>/etc/passwd && mkdir -p $5 && chown $3:$3 $5\n"
	micromamba = "#!/bin/sh\ntest \"$1 $2 $3\" = 'create -y -p' && mkdir -p $4/bin && cp /packages/minio $4/bin/minio\n"
)

// buildImages builds the real Dockerfiles on stand-ins for their base images. The Go toolchain and MinIO are this machine's, and MinIO
// comes with no C library of its own, as in the real image.
func buildImages(t *testing.T, engine *dockertest.Engine) {
	engine.Import(t, "alpine:3", dockertest.Image{
		Busybox: true, Programs: map[string]string{"/packages/git": need.Program(t, "git")},
		Files: Files{"/sbin/apk": apk, "/sbin/adduser": adduser}, Changes: []string{"ENV PATH=/usr/local/bin:/usr/bin:/sbin:/bin"},
	})
	minio := need.Program(t, "minio")
	Sh(t, ".", "! ldd "+minio+" 2>/dev/null | grep libc") // Alpine's is another.
	engine.Import(t, "mambaorg/micromamba:2", dockertest.Image{
		Busybox: true, Programs: map[string]string{"/packages/minio": minio}, Files: Files{"/bin/micromamba": micromamba}, Changes: []string{"USER 57439"},
	})
	context := Write(t, TempDir(t), Files{
		"Dockerfile": "FROM " + dockertest.Busybox + "\nCOPY go /usr/local/go\nENV PATH=/usr/local/go/bin:/bin GOPATH=/go GOPROXY=" + serveModules(t, engine) + "\n",
	})
	Sh(t, context, `cp -RL "$(go env GOROOT)" go`)
	docker := func(dir string, args ...string) {
		t.Helper()
		cmd := engine.Command(t.Context(), need.Program(t, "docker"), slices.Concat([]string{"build", "--network", "host"}, args)...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("docker build %q: %v\n%s", args, err, output)
		}
	}
	docker(context, "-t", "golang:1.26", ".")
	docker("../../deploy/minio", "-t", "drydock-minio:local", ".")
	docker("../..", "-t", "drydock:local", "-f", "deploy/Dockerfile", ".")
}

// serveModules serves this machine's module cache to the engine's builds.
func serveModules(t *testing.T, engine *dockertest.Engine) (url string) {
	cache := Sh(t, "../..", "GOWORK=off go mod download && go env GOMODCACHE")
	var listener net.Listener
	err := engine.InNetwork(func() (err error) { listener, err = net.Listen("tcp", "127.0.0.1:0"); return err })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		_ = http.Serve(listener, http.FileServerFS(os.DirFS(filepath.Join(cache, "cache", "download"))))
	}()
	return "http://" + listener.Addr().String()
}
