//go:build linux

package providers_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/volume"

	"github.com/drydock/drydock/internal/sandbox/docker"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// ofBoxes leaves out the volume for agents, which is the installation's.
var ofBoxes = volume.ListOptions{Filters: filters.NewArgs(filters.Arg("label", docker.RoleLabel+"="+docker.RoleBox))}

func TestDocker(t *testing.T) {
	engine := dockertest.Start(t)
	// These share the engine, and each leaves it without containers.
	for name, test := range map[string]func(*testing.T, *dockertest.Engine, *User){
		"order": dockerOrder, "dockerfile": dockerfile, "agent": dockerAgent, "pull": dockerPull, "kill": dockerKill, "server": dockerServer, "roaming": dockerRoaming,
		"devcontainer": devcontainer, "fallback": dockerFallback, "services": dockerServices,
	} {
		t.Run(name, func(t *testing.T) {
			u := NewUser(t)
			u.Env = []string{"DOCKER_HOST=" + engine.Host, "DOCKER_CONFIG=" + t.TempDir()}
			test(t, engine, u)
			Eventually(t, "no container is left", func() bool { return engine.Containers(t) == nil })
		})
	}
}

func dockerOrder(t *testing.T, engine *dockertest.Engine, u *User) {
	u.Env = append(u.Env, "DRYDOCK_PROVIDER=docker", "DRYDOCK_IMAGE="+dockertest.Busybox)
	Contains(t, u.Must("doctor"), "Docker ", "a sandbox starts from busybox:test")
	before := images(t, engine)
	r := u.Run(Script(Repo(t, Files{"a": "1\n", "gone": "x\n", ".gitignore": "made\n"}), `test ! -e /etc/debian_version; echo 2 >>a; rm gone; echo cheat >>made`, Order{
		"setup": []string{"echo built >made"}, "checks": Checks(`test "$(cat a made | xargs)" = "1 2 built"`),
	})).Want(run.Passed, "")
	Contains(t, r.Files()["changes.patch"], "+2", "deleted file mode")
	if images(t, engine) != before+1 {
		t.Errorf("%d images, and %d before: want one for the snapshot", images(t, engine), before)
	}
	Contains(t, u.Run(Script(Repo(t, Files{"a": ""}), `head -c 200000000 /dev/zero | tail`, Order{"limits": Order{"memory": "64Mi"}})).Want(run.Failed, "memory").Message, "64 MiB")
	u.Must("gc", "--all")
	if images(t, engine) != before-1 {
		t.Errorf("%d images after gc --all, want %d", images(t, engine), before-1)
	}
}

// dockerFallback runs Drydock in a user namespace of the test's own, below which no other can be made.
func dockerFallback(t *testing.T, _ *dockertest.Engine, u *User) {
	u.Env = append(u.Env, "DRYDOCK_IMAGE="+dockertest.Busybox)
	confined := func(args ...string) string {
		t.Helper()
		cmd := u.Command(args...)
		cmd.Args = append([]string{"unshare", "--user", "--map-root-user", "sh", "-ec", `echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"`, "sh"}, cmd.Args...)
		cmd.Path = need.Program(t, "unshare")
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	Contains(t, confined("doctor", "--fix"), "✗ ", "so runs use Docker", "✓ image", "nothing that --fix can mend")
	o := Script(Repo(t, Files{"a": ""}), "echo 2 >a", Order{"checks": Checks("grep 2 a")})
	Contains(t, confined("run", file(t, "order.json", o)), "using Docker, and not this machine's toolchains", "drydock doctor --fix")
}

func images(t *testing.T, engine *dockertest.Engine) int {
	all, err := engine.Client.ImageList(t.Context(), image.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return len(all)
}

func dockerfile(t *testing.T, _ *dockertest.Engine, u *User) {
	dir := Write(t, t.TempDir(), Files{
		"Dockerfile": "FROM busybox:test\nCOPY tool /bin/tool\nRUN chmod +x /bin/tool && echo built-once\nENV FLAVOUR=mint\n",
		"order.json": JSON(Script(Repo(t, Files{"a": ""}), `tool >a`, Order{
			"sandbox": Order{"dockerfile": "Dockerfile", "context": []Order{inline("tool", "#!/bin/sh\necho $FLAVOUR $(id -u) $PWD")}, "user": "root", "workdir": "/app"},
			"checks":  Checks(`grep 'mint 0 /' a && test -e /app/a`),
		})),
	})
	Contains(t, u.Must("logs", u.Drydock("run", dir+"/order.json", "--json").Want(run.Passed, "").ID), "built-once")
	Lacks(t, u.Must("logs", u.Drydock("run", dir+"/order.json", "--json").Want(run.Passed, "").ID), "built-once")
	broken := Script(Repo(t, Files{"a": ""}), "true", Order{"sandbox": Order{"dockerfile": "FROM busybox:test\nRUN echo no such package; false"}})
	Contains(t, u.Run(broken).Want(run.Error, "provider").Message, "build the Dockerfile", "no such package")
}

func dockerAgent(t *testing.T, engine *dockertest.Engine, u *User) {
	engine.Import(t, "with-agent", dockertest.Image{Busybox: true, Files: map[string]string{"/opt/bin/mine": "#!/bin/sh\ncat >a"}, Changes: []string{"ENV PATH=/opt/bin:/bin"}})
	Write(t, u.Home, Files{"agents.yaml": "agents: [{name: mine, command: [mine]}]"})
	o := Script(Repo(t, Files{"a": ""}), "", Order{"agent": Order{"type": "mine"}, "sandbox": Order{"image": "with-agent"}, "checks": Checks("grep task a")})
	u.Run(o).Want(run.Passed, "")
	o["sandbox"] = Order{"image": dockertest.Busybox}
	Contains(t, u.Run(o).Want(run.Error, "setup").Message, "mine, which is not on the image's PATH")

	// A workspace's session looks in the image too, and not on this machine.
	defer AwaitKeeper(u)
	for name, image := range map[string]string{"has": "with-agent", "lacks": dockertest.Busybox} {
		u.Must("template", "add", file(t, "t.json", Order{"id": name, "backend": Order{"image": image}, "files": []Order{inline("a", "")}}))
		u.Must("workspace", "create", "--template", name, "--name", name)
		defer u.Must("workspace", "delete", name)
	}
	session := strings.TrimSpace(u.Must("workspace", "session", "start", "has", "--agent", "mine"))
	u.Must("workspace", "session", "prompt", "has", session, "Write this down.")
	Contains(t, u.Must("workspace", "exec", "has", "--", "cat", "a"), "Write this down.")
	Contains(t, u.Drydock("workspace", "session", "start", "lacks", "--agent", "mine").Stderr, "mine, which is not on the image's PATH")
}

// The image has no git, and a container lists its changes in another way than an overlay does.
func dockerPull(t *testing.T, _ *dockertest.Engine, u *User) {
	defer AwaitKeeper(u)
	repo := Repo(t, Files{"a": "one\n", "old": ""})
	u.Must("template", "add", file(t, "t.json", Order{"id": "t", "backend": Order{"image": dockertest.Busybox}}))
	u.Must("workspace", "create", "--template", "t", "--source", repo, "--name", "w")
	defer u.Must("workspace", "delete", "w")
	Sh(t, repo, "rm old; echo two >a; touch b c; git add -A; git commit -qm second")
	u.Must("workspace", "pull", "w")
	u.Must("workspace", "exec", "w", "--", "grep two a && rm b && touch mine")
	if r := u.Drydock("workspace", "submit", "w", "--check", "true", "--json"); strings.Join(r.ChangedFiles, " ") != "b mine" {
		t.Error(r)
	}
}

func dockerKill(t *testing.T, engine *dockertest.Engine, u *User) {
	p := u.StartRun(Script(Repo(t, Files{"a": ""}), `trap '' TERM HUP; echo working$((1+1)); sleep 1000`, Order{"sandbox": Order{"image": dockertest.Busybox}, "checks": Checks()}))
	p.Await("working2")
	if len(engine.Containers(t)) == 0 {
		t.Error("the agent is not in a container")
	}
	_ = p.Process.Signal(os.Kill)
	p.Wait()
	Eventually(t, "the container goes with its worker", func() bool { return engine.Containers(t) == nil })
	Contains(t, u.Must("runs"), "error")
}

func dockerServer(t *testing.T, engine *dockertest.Engine, u *User) {
	s, shared := u.Serve(), Write(t, t.TempDir(), Files{"data/fact": "42"})
	Sh(t, shared, `chmod -R a+rX .`)
	admin := s.Remote(AdminToken)
	o := Script(Repo(t, Files{"a": ""}), "true", Order{"sandbox": Order{"image": dockertest.Busybox, "user": "root"}})
	Contains(t, admin.Run(o).Want(run.Error, "provider").Message, "this server runs none")
	o["sandbox"] = Order{"image": dockertest.Busybox, "user": "root", "resolved": Order{"type": "docker", "host": engine.Host}}
	Contains(t, admin.Run(o).Want(run.Error, "provider").Message, "this server runs none")

	admin.Must("provider", "add", "big", "--type", "docker", "--host", engine.Host, "--allow-mounts", shared)
	o["sandbox"] = Order{"provider": "big", "dockerfile": "FROM busybox:test"}
	Contains(t, admin.Run(o).Want(run.Error, "provider").Message, "allowBuilds")
	backend := Order{"image": dockertest.Busybox, "memory_bytes": 1 << 28, "entrypoint": "echo up >/tmp/service; sleep 1000"}
	template := Order{"id": "t", "providerId": "big", "backend": backend, "files": []Order{inline("a.txt", "1\n")}}
	backend["extra_mounts"] = []Order{{"host": shared + "/../elsewhere", "container": "/data"}}
	Contains(t, admin.Drydock("template", "add", file(t, "t.json", template)).Stderr, "backend.extra_mounts[0].host", "allowMounts")
	backend["extra_mounts"] = []Order{{"host": shared + "/data", "container": "/data", "readonly": true}}
	admin.Must("template", "add", file(t, "t.json", template))
	admin.Run(Script(Repo(t, Files{"a": ""}), `until test -s /tmp/service; do sleep 0.01; done; cp /data/fact a`, Order{
		"template": "t", "checks": Checks(`grep 42 a && grep ' /data ro,' /proc/self/mountinfo`),
	})).Want(run.Passed, "")

	outlivesItsContainer(t, admin, func() { removeContainers(t, engine) })
	copyLeavesTheVolume(t, s)
	workspaceLives(t, s, "t", func() { s.Stop(syscall.SIGKILL) })
	if left, err := engine.Client.VolumeList(t.Context(), ofBoxes); err != nil || len(left.Volumes) > 0 {
		t.Errorf("volumes left: %v, %v", left.Volumes, err)
	}
}

// copyLeavesTheVolume uses a copy of a server's data directory, whose workspace names the original's volume.
func copyLeavesTheVolume(t *testing.T, s *Server) {
	original, copied := s.Remote(AdminToken), NewUser(t)
	original.Must("workspace", "create", "--template", "t", "--name", "original")
	original.Must("workspace", "exec", "original", "--", "echo mine >a.txt")
	copied.Env = s.Host.Env
	Sh(t, "", `cp -a "$1" "$2"`, s.Host.Home, copied.Home)
	other := copied.Serve()
	Contains(t, other.Remote(AdminToken).Drydock("workspace", "exec", "original", "--", "rm a.txt").Stderr, "is a copy", "drydock backup")
	other.Remote(AdminToken).Must("workspace", "delete", "original")
	other.Stop(syscall.SIGTERM)
	Contains(t, original.Must("workspace", "exec", "original", "--", "cat a.txt"), "mine")
	original.Must("workspace", "delete", "original")
}
