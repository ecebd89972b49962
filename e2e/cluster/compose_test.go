package cluster_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// postgresEntrypoint does as much as the Compose file needs of the official image's.
const postgresEntrypoint = `#!/bin/sh -e
mkdir -p /var/run/postgresql /usr/share/zoneinfo; chown postgres /var/run/postgresql /var/lib/postgresql/data
exec su postgres -p -c 'set -e; export PGDATA=/var/lib/postgresql/data
if [ ! -e $PGDATA/PG_VERSION ]; then
	initdb -U $POSTGRES_USER --pwfile $POSTGRES_PASSWORD_FILE --auth scram-sha-256 --encoding UTF8 --no-sync
	echo "host all all all scram-sha-256" >>$PGDATA/pg_hba.conf
	echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
fi
exec postgres -h "*"'`

// importOwnImages stands in for the two Dockerfiles, in a moment.
func importOwnImages(t *testing.T, engine *dockertest.Engine) {
	engine.Import(t, "drydock:local", dockertest.Image{
		Busybox: true, Programs: map[string]string{"/bin/drydock": Binary, "/usr/bin/git": need.Program(t, "git")},
		Changes: []string{"ENV DRYDOCK_HOME=/tmp/drydock", "USER 65532:65532", `ENTRYPOINT ["drydock"]`},
	})
	engine.Import(t, "drydock-minio:local", dockertest.Image{
		Busybox: true, Programs: map[string]string{"/bin/minio": need.Program(t, "minio")},
		Changes: []string{"ENV MINIO_BROWSER=off MINIO_UPDATE=off", `ENTRYPOINT ["minio"]`, `CMD ["server", "/data"]`},
	})
}

// importImages makes, from this machine's programs, images under the names that the Compose file uses.
func importImages(t *testing.T, engine *dockertest.Engine) {
	if *buildsImages {
		buildImages(t, engine)
	} else {
		importOwnImages(t, engine)
	}
	engine.Import(t, "nats:2-alpine", dockertest.Image{
		Busybox: true, Programs: map[string]string{"/bin/test-binary": os.Args[0]},
		Files: Files{"/bin/nats-server": "#!/bin/sh\n" + natsConfigVariable + `=$2 exec test-binary`},
	})
	bin := backing.PostgresBin(t)
	postgres := dockertest.Image{
		Busybox: true, Programs: map[string]string{}, Changes: []string{"ENV PATH=/bin:" + bin, `ENTRYPOINT ["/entrypoint"]`},
		Files: Files{"/entrypoint": strings.Replace(postgresEntrypoint, "set -e;", "set -e; PATH=/bin:"+bin+";", 1), "/etc/passwd": "root:x:0:0::/:/bin/sh\npostgres:x:70:70::/:/bin/sh\n"},
	}
	for _, name := range []string{"postgres", "initdb", "pg_isready", "../lib/plpgsql.so", "../lib/dict_snowball.so"} {
		postgres.Programs[filepath.Join(bin, name)] = filepath.Join(bin, name)
	}
	share := Sh(t, bin, "./pg_config --sharedir")
	for name, content := range ReadTree(t, share) {
		postgres.Files[filepath.Join(share, name)] = content
	}
	engine.Import(t, "postgres:17-alpine", postgres)
}

func TestTheComposeFile(t *testing.T) {
	program, engine := need.Program(t, "docker-compose"), dockertest.Start(t)
	importImages(t, engine)
	var settings []string
	there := func(stdin, program string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := engine.Command(t.Context(), program, args...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = "../..", strings.NewReader(stdin), &stderr
		cmd.Env = slices.Concat(Environ(), []string{"DOCKER_HOST=" + engine.Host, "DOCKER_SOCKET=" + engine.Socket, "DRYDOCK_IMAGE=" + dockertest.Busybox}, settings)
		output, err := cmd.Output()
		if err != nil {
			logs := engine.Command(t.Context(), need.Program(t, "docker-compose"), "-p", "drydock", "logs", "--tail=15")
			said, _ := logs.CombinedOutput()
			t.Fatalf("%s %q: %v\n%s%s\n%s", program, args, err, output, &stderr, said)
		}
		return string(output)
	}
	compose := func(args ...string) string { t.Helper(); return there("", program, args...) }
	repo := Repo(t, Files{"file": "one\n"})
	passes := func() {
		t.Helper()
		var r run.Run
		o := Script(repo, "test ! -e /secrets && test ! -e /var/run/docker.sock && echo two >>file", Order{"setup": []string{"echo made >~/setup"}, "checks": Checks("grep two file && grep made ~/setup")})
		if err := json.Unmarshal([]byte(there(JSON(o), Binary, "run", "-", "--json")), &r); err != nil || r.Status != run.Passed {
			t.Fatal(r, err)
		}
	}

	compose("--profile", "observe", "config", "--quiet")
	compose("up", "--detach", "--wait", "--no-build")
	token := compose("exec", "-T", "gateway", "cat", "/secrets/admin-token")
	settings = []string{"DRYDOCK_HOME=" + TempDir(t), "DRYDOCK_URL=http://127.0.0.1:8080", "DRYDOCK_TOKEN=" + token}
	passes()
	if published := compose("ps", "--format", "{{.Ports}}"); strings.Count(published, "->") != 1 || !strings.Contains(published, "127.0.0.1:8080->") {
		t.Errorf("it publishes\n%s", published)
	}
	Contains(t, compose("exec", "-T", "gateway", "drydock", "console"), "http://127.0.0.1:8080/")
	Lacks(t, compose("exec", "-T", "executor", "ls", "/secrets"), "database", "key", "token")
	there("", Binary, "workspace", "create", "--source", repo, "--name", "w")
	there("", Binary, "workspace", "exec", "w", "--", "sh", "-c", "echo kept >note")

	compose("rm", "--stop", "--force", "executor")
	compose("up", "--detach", "--wait", "--no-build", "--scale", "executor=4")
	if got := strings.Count(compose("ps", "executor"), "(healthy)"); got != 4 || compose("exec", "-T", "gateway", "cat", "/secrets/admin-token") != token {
		t.Errorf("%d executors are healthy, or the token has changed", got)
	}
	passes()
	Contains(t, there("", Binary, "workspace", "exec", "w", "--", "cat", "note"), "kept")
	there("", Binary, "workspace", "delete", "w")
	if backup := compose("exec", "-T", "gateway", "drydock", "backup", "-"); len(backup) < 1000 {
		t.Errorf("the backup is %q", backup)
	}
	compose("down", "--volumes")
	if left := engine.Containers(t); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}
