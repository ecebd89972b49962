// Package services_test gives orders and workspaces real servers, on the local provider.
package services_test

import (
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { Main(m) }

func TestAsOrdinaryUser(t *testing.T) { AsOrdinaryUser(t, "^TestPostgres$") }

func needPostgres(t *testing.T) {
	backing.PostgresBin(t)
	need.Program(t, "psql")
}

func TestPostgres(t *testing.T) {
	needPostgres(t)
	u, repo := NewUser(t), Repo(t, Files{"a": ""})
	// Each of these would fail on a table that another sandbox had made.
	const create = `psql "$DATABASE_URL" -c 'create table t (a int)'`
	r := u.Run(Script(repo, create+" && echo 1 >a", Order{"services": []string{"postgres"}, "checks": Checks(create, `psql -h postgres -c 'table t'`)})).Want(run.Passed, "")
	Contains(t, r.Files()["service-postgres.log"], "== agent\n", "== baseline\n", "== checks\n", "ready to accept connections")

	own := Order{"name": "db", "type": "postgres", "port": 5433, "env": Order{"POSTGRES_USER": `it's "me"`, "POSTGRES_DB": "a;b"}}
	r = u.Run(Script(repo, `psql -Atc 'select current_user, current_database()' >a; echo $PGPORT $PGHOST >>a`, Order{
		"services": []Order{own}, "overrides": Order{"env": Order{"PGHOST": "localhost"}},
	})).Want(run.Passed, "")
	Contains(t, r.Files()["changes.patch"], `+it's "me"|a;b`, "+5433 localhost")
}

func TestWhatSetupStoresIsInEverySandbox(t *testing.T) {
	needPostgres(t)
	u := NewUser(t)
	o := Script(Repo(t, Files{"schema.sql": "create table books (title text);\n", ".gitignore": "made\n"}),
		`psql -c "insert into books values ('the agent wrote this')" && echo 'create table authors ();' >>schema.sql`, Order{
			"services": []string{"postgres"},
			"setup":    []string{"mkdir made", "psql -v ON_ERROR_STOP=1 -f schema.sql"},
			"checks":   Checks(`test "$(psql -Atc 'select count(*) from books')" = 0 && psql -c 'table authors'`),
		})
	files := u.Run(o).Want(run.Passed, "").Files()
	Contains(t, files["baseline.log"], `relation "authors" does not exist`)
	Lacks(t, files["agent.log"], "$ mkdir made")
}

func TestMySQLAndRedis(t *testing.T) {
	for _, program := range []string{"mariadb-install-db", "mariadb", "redis-server", "redis-cli"} {
		need.Program(t, program)
	}
	mysql := Order{"name": "mysql", "env": Order{"MYSQL_USER": "app", "MYSQL_PASSWORD": `p'\x`, "MYSQL_DATABASE": "shop"}}
	const create = `mariadb -uapp "-pp'\\x" shop -e 'create table t (a int)' && ! mariadb -uapp -pwrong -e 'select 1' && test "$(redis-cli -u $REDIS_URL incr n)" = 1`
	r := NewUser(t).Run(Script(Repo(t, Files{"a": ""}), create+" && echo $MYSQL_URL >a", Order{"services": []any{mysql, "redis"}, "checks": Checks(create)})).Want(run.Passed, "")
	Contains(t, r.Files()["changes.patch"], "+mysql://app:p%27%5Cx@127.0.0.1:3306/shop")
}

func TestCommand(t *testing.T) {
	need.Program(t, "busybox")
	api := Order{"name": "api", "command": "exec ./made/serve", "ready": "curl -sf localhost:9000/page", "exports": Order{"API": "http://api:9000"}}
	o := Script(Repo(t, Files{"page": "old\n", ".gitignore": "made\n"}), `curl -sf $API/page | grep old && echo new >page`, Order{
		"services": []Order{api},
		"setup":    []string{`mkdir made; echo 'exec busybox httpd -fv -p 9000' >made/serve; chmod +x made/serve`, "curl -sf $API/page"},
		"checks":   Checks("curl -sf $API/page | grep new", "curl -sf $API/page"), // The second finds it started again.
	})
	files := NewUser(t).Run(o).Want(run.Passed, "").Files()
	Contains(t, files["materialize.log"], "this command runs without a service, since the service api exited with 127")
	Contains(t, files["service-api.log"], "response:200")
}

func TestFailures(t *testing.T) {
	need.Program(t, "redis-cli")
	for name, c := range map[string]struct {
		service      any
		agent, check string
		status       run.Status
		reason       run.Reason
		says         string
	}{
		"exits at once": {Order{"name": "api", "command": "echo no config >&2; exit 3"}, "true", "true", run.Error, run.ReasonService, "the service api exited with 3\nno config"},
		"never ready": {
			Order{"name": "api", "command": "sleep 1000", "ready": "echo not yet; false"}, "true", "true",
			run.Error, run.ReasonService, "the service api was not ready after 5s: its ready command exited with 1 not yet",
		},
		"dies under the agent": {"redis", "redis-cli shutdown; sleep 1000", "true", run.Error, run.ReasonService, "the service redis exited with 0"},
		"dies under a check":   {"redis", "echo 1 >a", "if test -s a; then redis-cli shutdown; false; fi", run.Error, run.ReasonService, "the service redis exited"},
		"over its memory": {
			"redis", "redis-cli setrange big 400000000 x; redis-cli bitop not other big; sleep 1000", "true",
			run.Failed, run.ReasonMemory, "the service redis hit the memory limit of 64 MiB, its part of limits.memory",
		},
		"the rest is the agent's": {"redis", "head -c 230000000 /dev/zero | tail", "true", run.Failed, run.ReasonMemory, "the agent hit the memory limit of 192 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			o := Script(Repo(t, Files{"a": ""}), c.agent, Order{"services": []any{c.service}, "checks": Checks(c.check), "limits": Order{"duration": "30s", "memory": "256Mi"}})
			Contains(t, NewUser(t).Run(o).Want(c.status, c.reason).Message, c.says)
		})
	}
}

func TestServicesOfTheRepository(t *testing.T) {
	needPostgres(t)
	need.Program(t, "redis-cli")
	u := NewUser(t)
	repo := Repo(t, Files{"a": "", ".github/workflows/ci.yml": `on: push
jobs:
  test:
    env: {TEST_DB: "postgres://app@localhost/shop"}
    services:
      db: {image: "postgres:99", env: {POSTGRES_USER: app, POSTGRES_DB: shop}}
      search: {image: "127.0.0.1:1/search"}
`})
	o := Script(repo, "echo 1 >a", Order{"checks": Checks(`psql "${TEST_DB:-postgres://127.0.0.1/shop}" -c 'select 1'`)})
	log := u.Run(o).Want(run.Passed, "").Files()["materialize.log"]
	Contains(t, log, "the service db is taken from .github/workflows/ci.yml, job test", "the run goes on without the service search")

	o["services"] = []string{}
	r := u.Run(o).Want(run.Failed, run.ReasonChecks)
	Contains(t, r.Message, "the tests find nothing on port 5432", "services: [postgres]")
	Contains(t, r.Files()["baseline.log"], "services: [postgres]")

	Commit(t, repo, Files{"drydock.yaml": "services: [redis]\n"})
	u.Run(Script(repo, "echo 1 >a", Order{"checks": Checks(`redis-cli ping && test -z "$TEST_DB"`)})).Want(run.Passed, "")
}

func TestWorkspace(t *testing.T) {
	need.Program(t, "redis-cli")
	u := NewUser(t)
	defer AwaitKeeper(u)
	template := Order{
		"id": "t", "services": []any{"redis", Order{"name": "broken", "command": "exit 3"}}, "setup": []string{"redis-cli set seeded yes"},
		"files": []Order{{"path": "a", "source": Order{"kind": "inline", "content": "1"}}},
	}
	u.Must("template", "add", Write(t, t.TempDir(), Files{"t.json": JSON(template)})+"/t.json")
	u.Must("workspace", "create", "--template", "t", "--name", "w")
	defer u.Must("workspace", "delete", "w")
	redis := func(args ...string) Result {
		return u.Drydock(append([]string{"workspace", "exec", "w", "--", "redis-cli"}, args...)...)
	}
	Contains(t, redis("set", "mine", "kept").Stderr, "the service broken exited with 3")
	if got := strings.Fields(redis("mget", "seeded", "mine").Stdout); strings.Join(got, " ") != "yes kept" {
		t.Errorf("the workspace's redis has %q", got)
	}
}
