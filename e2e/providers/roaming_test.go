//go:build linux

package providers_test

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/container"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/dockertest"
)

// outlivesItsContainer has lose end the container of an open workspace of the template t, under a command.
func outlivesItsContainer(t *testing.T, u *User, lose func()) {
	u.Must("workspace", "create", "--template", "t", "--name", "lost")
	cut := u.Start("", "workspace", "exec", "lost", "--", "sh", "-c", "echo kept >note; echo working$((1+1)); sleep 1000")
	cut.Await("working2")
	lose()
	Contains(t, cut.Wait().Stderr, "lost the sandbox's runtime")
	Eventually(t, "the workspace to close", func() bool { return strings.Contains(u.Must("workspace", "list"), "suspended") })
	Contains(t, u.Must("workspace", "exec", "lost", "--", "cat", "note"), "kept")
	u.Must("workspace", "delete", "lost")
}

func dockerRoaming(t *testing.T, engine *dockertest.Engine, host *User) {
	host.Env = append(host.Env, "DRYDOCK_PROVIDER=docker", "DRYDOCK_IMAGE="+dockertest.Busybox, "DRYDOCK_INSTALLATION=one")
	workspacesRoam(t, host, func() { removeContainers(t, engine) })
	if left, err := engine.Client.VolumeList(t.Context(), ofBoxes); err != nil || len(left.Volumes) > 0 {
		t.Errorf("volumes left: %v, %v", left.Volumes, err)
	}
}

func removeContainers(t *testing.T, engine *dockertest.Engine) {
	for _, name := range engine.Containers(t) {
		_ = engine.Client.ContainerRemove(t.Context(), name[1:], container.RemoveOptions{Force: true}) // The engine may be first.
	}
}

func (c cluster) roaming(t *testing.T) {
	host := NewUser(t)
	host.Env = c.env
	workspacesRoam(t, host, func() { must(t, c.call("DELETE "+podsPath+"/"+c.onlyPod(t).Name, nil, nil)) })
	if left := c.count(claimsPath); left != 0 {
		t.Errorf("%d claims are left", left)
	}
}

// workspacesRoam has workspaces whose truth is in S3, and whose volumes may be older or newer than that.
func workspacesRoam(t *testing.T, host *User, lose func()) {
	plain := slices.Clip(host.Env)
	bucket := backing.MinIO(t).URL
	host.Env = append(host.Env, "DRYDOCK_BLOB_URL="+bucket)
	s := host.Serve()
	u := s.Remote(AdminToken)
	sh := func(name, script string) string {
		return strings.Join(strings.Fields(u.Must("workspace", "exec", name, "--", "sh", "-ec", script)), " ")
	}
	want := func(got, want string) {
		if t.Helper(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if r := u.Pipe("a secret value", "secret", "set", "TOKEN"); r.Code != 0 {
		t.Fatal(r)
	}
	// With a secret, init commands run in the workspace's own box.
	u.Must("template", "add", file(t, "t.json", Order{"id": "t", "initCommands": []string{"wc -c <~/token >init"}, "files": []Order{
		inline("a", "1\n"), {"path": "~/token", "source": Order{"kind": "secret", "name": "TOKEN"}},
	}}))
	outlivesItsContainer(t, u, lose)

	u.Must("workspace", "create", "--template", "t", "--name", "w")
	want(sh("w", "cat init; echo 2 >>a"), "14")
	u.Must("workspace", "suspend", "w")
	var racing sync.WaitGroup
	for range 3 {
		racing.Go(func() { sh("w", "echo x >>race") })
	}
	racing.Wait()
	u.Must("workspace", "fork", "w", "--name", "twin")
	backup := filepath.Join(t.TempDir(), "backup")
	host.Must("backup", backup)
	want(sh("w", "echo 3 >>a; cat a race"), "1 2 3 x x x")
	want(sh("twin", "cat a init race"), "1 2 14 x x x")
	s.Stop(syscall.SIGTERM)

	// The installation is made anew on the same engine, where its volumes have gone on since the backup.
	again := NewUser(t)
	again.Env = append(slices.Clone(plain), "DRYDOCK_BLOB_URL="+strings.Replace(bucket, "/drydock?", "/again?", 1))
	again.Must("restore", backup)
	u = again.Serve().Remote(AdminToken)
	want(sh("w", "cat a race"), "1 2 x x x")
	u.Must("workspace", "delete", "w")
	u.Must("workspace", "delete", "twin")
}
