package bench_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

// timed is measure for a step that can only fail.
func timed(b *testing.B, name string, step func() error) {
	b.Run(name, func(b *testing.B) {
		measure(b, func() int64 {
			if err := step(); err != nil {
				b.Fatal(err)
			}
			return 0
		})
	})
}

// BenchmarkWorkspace uses a running server over HTTP, on templates of two sizes whose snapshots exist.
func BenchmarkWorkspace(b *testing.B) {
	for _, files := range []int{100, 10_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			s := NewUser(b).Serve()
			c, ctx := s.Client(AdminToken), b.Context()
			s.Do(AdminToken, "POST /v1/templates", JSON(Order{"id": "t", "initCommands": []string{
				fmt.Sprintf(`for d in $(seq %d); do mkdir d$d; for f in $(seq 100); do seq $d $((f + 2000)) >d$d/$f; done; done`, files/100),
			}}))
			var made workspace.Workspace
			_ = json.Unmarshal([]byte(s.Do(AdminToken, "POST /v1/workspaces", `{"template": "t"}`).Body), &made)
			w, turn := c.Workspace(made.ID, ""), 0
			run := func(w client.Workspace, argv ...string) error {
				exit, err := w.Exec(ctx, workspace.Exec{Command: order.Command{List: argv}})
				if err == nil && exit.ExitCode != 0 {
					return fmt.Errorf("%+v", exit)
				}
				return err
			}
			timed(b, "exec", func() error { return run(w, "true") })
			timed(b, "write and commit", func() error {
				turn++
				_, err := w.Write(ctx, "d1/1", strings.NewReader(fmt.Sprint(turn)))
				return err
			})
			// Each new workspace wakes behind the answer, so a step that is not timed lets it.
			settled := func(name string, create func() (workspace.Workspace, error)) {
				b.Run(name, func(b *testing.B) {
					var last workspace.Workspace
					measureBetween(b, func() int64 {
						var err error
						if last, err = create(); err != nil {
							b.Fatal(err)
						}
						return 0
					}, func() {
						if err := errors.Join(run(c.Workspace(last.ID, ""), "true"), c.Workspace(last.ID, "").Suspend(ctx)); err != nil {
							b.Fatal(err)
						}
					})
				})
			}
			create := func() (workspace.Workspace, error) { return c.CreateWorkspace(ctx, workspace.Request{Template: "t"}) }
			settled("create", create)
			settled("create and first exec", func() (workspace.Workspace, error) {
				made, err := create()
				return made, errors.Join(err, run(c.Workspace(made.ID, ""), "true"))
			})
			settled("fork", func() (workspace.Workspace, error) { return w.Fork(ctx, workspace.Fork{}) })
		})
	}
}

// BenchmarkIgnored writes one line in a workspace that has ignored files: in a directory that a rule
// names, and by their suffix among files that count.
func BenchmarkIgnored(b *testing.B) {
	for _, setting := range []struct{ name, rule, blobs string }{{"directory", "build/", ""}, {"suffix", "*.o", ""}, {"directory with S3", "build/", backing.MinIO(b).URL}} {
		for _, files := range []int{0, 5_000, 50_000} {
			u := NewUser(b)
			u.Env = []string{"DRYDOCK_BLOB_URL=" + strings.Replace(setting.blobs, "/drydock?", fmt.Sprintf("/drydock%d?", files), 1)}
			s := u.Serve()
			c, ctx := s.Client(AdminToken), b.Context()
			s.Do(AdminToken, "POST /v1/templates", JSON(Order{"id": "t", "initCommands": []string{"echo '" + setting.rule + "' >.gitignore"}}))
			made, err := c.CreateWorkspace(ctx, workspace.Request{Template: "t"})
			check(err)
			w, turn := c.Workspace(made.ID, ""), 0
			_, err = w.Exec(ctx, workspace.Exec{Command: order.Shell(fmt.Sprintf(`for d in $(seq %d); do mkdir -p build/$d; for f in $(seq 500); do : >build/$d/$f.o; done; done`, files/500))})
			check(err)
			timed(b, fmt.Sprint(files, " by ", setting.name), func() error {
				turn++
				_, err := w.Write(ctx, "note", strings.NewReader(fmt.Sprint(turn)))
				return err
			})
			s.Stop(syscall.SIGKILL)
		}
	}
}

// BenchmarkDocker is what the workspace figures are set against.
func BenchmarkDocker(b *testing.B) {
	program := need.Program(b, "docker")
	b.Setenv("DOCKER_HOST", dockertest.Start(b).Host)
	docker := func(args ...string) func() error {
		return func() error { return exec.Command(program, args...).Run() }
	}
	check(docker("run", "--detach", "--name", "idle", dockertest.Busybox, "sleep", "3600")())
	timed(b, "run", docker("run", "--rm", dockertest.Busybox, "true"))
	timed(b, "exec", docker("exec", "idle", "true"))
}
