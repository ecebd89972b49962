//go:build linux

package providers_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/registrytest"
	"github.com/drydock/drydock/pkg/run"
)

// webImage serves a page that says what it was started with.
var webImage = dockertest.Image{
	Busybox: true,
	Files:   map[string]string{"/start": "#!/bin/sh\nmkdir /tmp/site && echo \"$GREETING $1\" >/tmp/site/index.html && exec httpd -fv -p 8080 -h /tmp/site\n"},
	Changes: []string{`ENTRYPOINT ["/start"]`, `CMD ["world"]`, "EXPOSE 8080"},
}

// postgresImage has this machine's Postgres, where the official image has its own.
func postgresImage(t *testing.T) dockertest.Image {
	bin := backing.PostgresBin(t)
	image := dockertest.Image{Busybox: true, Programs: map[string]string{}, Files: map[string]string{}, Changes: []string{"ENV PATH=" + bin + ":/bin"}}
	for _, name := range []string{"postgres", "initdb", "pg_isready", "psql", "../lib/plpgsql.so", "../lib/dict_snowball.so"} {
		image.Programs[filepath.Join(bin, name)] = filepath.Join(bin, name)
	}
	share, err := exec.Command(filepath.Join(bin, "pg_config"), "--sharedir").Output()
	must(t, err)
	must(t, filepath.WalkDir(strings.TrimSpace(string(share)), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.Contains(name, "/man/") {
			return err
		}
		content, err := os.ReadFile(name)
		image.Files[name] = string(content)
		return err
	}))
	return image
}

// servicesWork runs an order in an image that has Postgres, beside a second image and a command.
func servicesWork(t *testing.T, u *User, withPostgres, webImageName string) {
	const use = `psql -c 'create table t (a int)' && printf 'GET / HTTP/1.0\r\n\r\n' | nc web 8080 | grep 'hello world' && printf 'GET /a HTTP/1.0\r\n\r\n' | nc localhost 9000 | grep 200`
	web := Order{"name": "web", "image": webImageName, "env": Order{"GREETING": "hello"}}
	r := u.Run(Script(Repo(t, Files{"a": ""}), use+" && echo 1 >a", Order{
		"sandbox": Order{"image": withPostgres}, "checks": Checks(use),
		"services": []any{"postgres", web, Order{"name": "api", "command": "httpd -f -p 9000", "port": 9000}},
	})).Want(run.Passed, "")
	Contains(t, r.Files()["service-web.log"], "== checks\n", "response:200")
}

func dockerServices(t *testing.T, engine *dockertest.Engine, u *User) {
	engine.Import(t, "with-postgres", postgresImage(t))
	engine.Import(t, "web", webImage)
	servicesWork(t, u, "with-postgres", "web")
}

// publish puts an image in a registry, and returns its name there.
func publish(t *testing.T, registry *registrytest.Registry, as string, image dockertest.Image, config v1.Config) string {
	var files bytes.Buffer
	must(t, image.WriteTar(&files))
	return registry.Push(t, as, registrytest.Image(t, config, files.Bytes()))
}

var webConfig = v1.Config{Entrypoint: []string{"/start"}, Cmd: []string{"world"}, ExposedPorts: map[string]struct{}{"8080/tcp": {}}}

func TestLocalImageServices(t *testing.T) {
	registry := registrytest.Start(t)
	u, _ := withoutDocker(t, registry)
	withPostgres := publish(t, registry, "postgres:1", postgresImage(t), v1.Config{Env: []string{"PATH=" + backing.PostgresBin(t) + ":/bin"}})
	web := publish(t, registry, "web:1", webImage, webConfig)
	servicesWork(t, u, withPostgres, web)

	onMachine := Script(Repo(t, Files{"a": ""}), "curl -s localhost:8080 >a", Order{"services": []string{web}, "checks": Checks("grep world a")})
	u.Run(onMachine).Want(run.Passed, "")
	onMachine["services"] = []string{web + "-missing"}
	Contains(t, u.Run(onMachine).Want(run.Error, run.ReasonService).Message, "the service web could not be started", "manifest unknown")
}

// services has the stand-in node take its images from the engine, and the worker read their settings from a registry.
func (c cluster) services(t *testing.T, engine *dockertest.Engine) {
	registry := registrytest.Start(t)
	web := publish(t, registry, "web:1", webImage, webConfig)
	engine.Import(t, web, webImage)
	engine.Import(t, "with-postgres", postgresImage(t))
	u := NewUser(t)
	u.Env = append([]string{"DRYDOCK_ALLOW_PRIVATE=" + registry.Host}, c.env...)
	servicesWork(t, u, "with-postgres", web)
}
