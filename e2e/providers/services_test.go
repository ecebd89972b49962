//go:build linux

package providers_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/dockertest"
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
func servicesWork(t *testing.T, u *User, withPostgres string, web Order) {
	const use = `psql -c 'create table t (a int)' && printf 'GET / HTTP/1.0\r\n\r\n' | nc web 8080 | grep 'hello world' && printf 'GET /a HTTP/1.0\r\n\r\n' | nc localhost 9000 | grep 200`
	web["name"], web["env"] = "web", Order{"GREETING": "hello"}
	r := u.Run(Script(Repo(t, Files{"a": ""}), use+" && echo 1 >a", Order{
		"sandbox": Order{"image": withPostgres}, "checks": Checks(use),
		"services": []any{"postgres", web, Order{"name": "api", "command": "httpd -f -p 9000", "port": 9000}},
	})).Want(run.Passed, "")
	Contains(t, r.Files()["service-web.log"], "== checks\n", "response:200")
}

func dockerServices(t *testing.T, engine *dockertest.Engine, u *User) {
	engine.Import(t, "with-postgres", postgresImage(t))
	engine.Import(t, "web", webImage)
	servicesWork(t, u, "with-postgres", Order{"image": "web"})
}
