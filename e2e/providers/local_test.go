//go:build linux

package providers_test

import (
	"bytes"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/internal/testkit/registrytest"
	"github.com/drydock/drydock/pkg/run"
)

// withoutDocker returns a user who has no engine, and the name of an image with FLAVOUR=mint in their registry.
func withoutDocker(t *testing.T, registry *registrytest.Registry) (u *User, image string) {
	need.Program(t, "busybox")
	var files bytes.Buffer
	if err := (dockertest.Image{Busybox: true}).WriteTar(&files); err != nil {
		t.Fatal(err)
	}
	u = NewUser(t)
	u.Env = []string{"DOCKER_HOST=unix://" + t.TempDir() + "/none", "DOCKER_CONFIG=" + t.TempDir(), "DRYDOCK_ALLOW_PRIVATE=" + registry.Host}
	return u, registry.Push(t, "tools:1", registrytest.Image(t, v1.Config{Env: []string{"FLAVOUR=mint"}}, files.Bytes()))
}

func TestLocalImage(t *testing.T) {
	registry := registrytest.Start(t)
	u, image := withoutDocker(t, registry)
	o := Script(Repo(t, Files{"a": "", ".gitignore": "made\n"}), `echo $FLAVOUR >a; echo cheat >/bin/cheat`, Order{
		"sandbox": Order{"image": image}, "setup": []string{"echo built >made"},
		"checks": Checks(`test "$(cat a made | xargs)" = "mint built" -a ! -e /bin/cheat -a ! -e /etc/debian_version`),
	})
	Contains(t, u.Run(o).Want(run.Passed, "").Files()["materialize.log"], "pulling "+image)
	registry.Stop()
	u.Run(o).Want(run.Passed, "")
	Lacks(t, u.Must("gc", "--all"), "0 B of images")
	Contains(t, u.Run(o).Want(run.Error, "provider").Message, "pull the image "+image)
}

func TestTheImageFlag(t *testing.T) {
	u, image := withoutDocker(t, registrytest.Start(t))
	u.Dir = Repo(t, Files{"a": "", ".gitignore": "made\n"})
	u.Must("run", "Taste it.", "--image", image, "--env", "TOPPING=nuts", "--setup", "echo $FLAVOUR >made", "--file", Write(t, t.TempDir(), Files{"cone": "cone"})+"/cone:~/",
		"--agent", "echo $(cat made ~/cone) $TOPPING >a", "--check", "test -s a -a ! -e /etc/debian_version")
	Contains(t, u.Must("diff", "last"), "+mint cone nuts")
}

func TestLocalImageOnAServer(t *testing.T) {
	u, image := withoutDocker(t, registrytest.StartPrivate(t))
	s := u.Serve()
	admin := s.Remote(AdminToken)
	o := Script(Repo(t, Files{"a": ""}), "echo $FLAVOUR >a", Order{"sandbox": Order{"image": image}, "checks": Checks("grep mint a")})
	Contains(t, admin.Run(o).Want(run.Error, "provider").Message, "registry_secret")
	admin.Pipe(registrytest.User+":"+registrytest.Password, "secret", "set", "LOGIN")
	backend := Order{"image": image, "registry_secret": "LOGIN"}
	o["sandbox"] = backend
	Lacks(t, JSON(admin.Run(o).Want(run.Passed, "").Files()), registrytest.Password)

	admin.Must("template", "add", file(t, "t.json", Order{"id": "t", "backend": backend, "files": []Order{inline("a.txt", "1\n")}}))
	workspaceLives(t, s, "t", func() { s.Stop(syscall.SIGKILL) })
}

func TestLocalDevcontainer(t *testing.T) {
	u, image := withoutDocker(t, registrytest.Start(t))
	order := func(settings, flavour string) Order {
		return Script(Repo(t, Files{".devcontainer.json": settings}), `echo "[$FLAVOUR]" >a`, Order{"checks": Checks(`grep -F "[` + flavour + `]" a`)})
	}
	usable := `{"image": "` + image + `"}`
	u.Run(order(usable, "mint")).Want(run.Passed, "")
	for settings, why := range map[string]string{
		`{"image": "` + image + `-missing"}`:                   "manifest unknown",
		`{"image": "` + image + `", "features": {"node": {}}}`: "features",
		`{`: "ignored: .devcontainer.json: line",
	} {
		Contains(t, u.Run(order(settings, "")).Want(run.Passed, "").Files()["materialize.log"], why)
	}
	u.Env = append(u.Env, "DRYDOCK_IGNORE_DEVCONTAINER=true")
	u.Run(order(usable, "")).Want(run.Passed, "")
}
