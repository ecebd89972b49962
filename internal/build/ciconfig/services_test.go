package ciconfig_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/pkg/order"
)

const workflowFile = ".github/workflows/ci.yml"

var serviceCases = []struct{ name, file, text, want, skipped string }{
	{
		name: "a job's containers, with the variables that lead to them", file: workflowFile,
		text: `on: push
env: {NODE_ENV: test}
jobs:
  test:
    strategy: {matrix: {pg: [16, 17]}}
    services:
      db:
        image: postgres:${{ matrix.pg }}-alpine
        env: {POSTGRES_DB: shop, POSTGRES_PASSWORD: "${{ secrets.PG }}"}
        ports: ["5433:5432"]
      queue: {image: "rabbitmq:4", ports: [5672]}
    steps:
      - run: npm test
        env:
          SHOP_URL: postgres://localhost:5433/shop
          BROKER: amqp://localhost:${{ job.services.queue.ports[5672] }}
          DB_TOKEN: ${{ secrets.TOKEN }}
  deploy:
    services: {redis: {image: redis}}
`,
		want: `[{"name":"db","type":"postgres","port":5433,"env":{"POSTGRES_DB":"shop"},"exports":{"SHOP_URL":"postgres://localhost:5433/shop"}},` +
			`{"name":"queue","image":"rabbitmq:4","port":5672,"exports":{"BROKER":"amqp://localhost:5672"}}]`,
	},
	{
		name: "an action, and the database that a step creates", file: workflowFile,
		text: `on: [pull_request]
env: {MYSQL_TEST_USER: tester}
jobs:
  test:
    steps:
      - uses: someone/actions-setup-mysql@v1
        with: {user: "${{ env.MYSQL_TEST_USER }}", root-password: top}
      - uses: someone/setup-redis@v1
        with: {auto-start: "false"}
      - run: mysql -e 'create database books;'
`,
		want: `[{"name":"mysql","type":"mysql","port":3306,"env":{"MYSQL_DATABASE":"books","MYSQL_ROOT_PASSWORD":"top","MYSQL_USER":"tester"},"exports":{"MYSQL_TEST_USER":"tester"}}]`,
	},
	{
		name: "the runner's own server, once for two jobs", file: workflowFile,
		text: "on: push\njobs:\n  a: {steps: [{run: sudo systemctl start postgresql.service}]}\n  b: {services: {pg: postgres}}\n",
		want: `[{"name":"postgres","type":"postgres","port":5432}]`,
	},
	{
		name: "an image that only CI knows", file: workflowFile,
		text: "on: push\njobs:\n  a: {services: {search: {image: '${{ vars.IMAGE }}'}}}\n",
		want: "null", skipped: "the service search is left out: only CI can tell",
	},
	{
		name: "GitLab", file: ".gitlab-ci.yml",
		text: "variables: {POSTGRES_DB: app, GOFLAGS: -v}\ndefault: {services: [{name: 'postgres:16', alias: db}, 'docker:dind']}\ntest: {script: make test}\n",
		want: `[{"name":"db","type":"postgres","port":5432,"env":{"POSTGRES_DB":"app"},"exports":{"POSTGRES_DB":"app"}}]`,
	},
	{
		name: "Compose's data stores, and not its product", file: "docker-compose.yml",
		text: `services:
  web: {build: ., ports: ["80:80"]}
  proxy: {image: nginx}
  old: {image: "mysql:5", profiles: [old]}
  cache: {image: "valkey/valkey:${TAG:-8}", ports: [{target: 6379, published: 6380}]}
  db: {image: postgres, environment: ["POSTGRES_USER=${DB_USER:-app}"], volumes: ["./schema.sql:/docker-entrypoint-initdb.d/1.sql"]}
  mongo: {image: "mongo:7", command: mongod --quiet}
`,
		want: `[{"name":"cache","type":"redis","port":6380},{"name":"db","type":"postgres","port":5432,"env":{"POSTGRES_USER":"app"}},` +
			`{"name":"mongo","image":"mongo:7","command":["mongod","--quiet"]}]`,
		skipped: "the service db does not get the files that it mounts",
	},
	{
		name: "Travis, by its scripts", file: ".travis.yml", text: "env: {global: [PGUSER=me, GOFLAGS=-v]}\nbefore_script: [createdb -U me books]\n",
		want: `[{"name":"postgres","type":"postgres","port":5432,"env":{"POSTGRES_DB":"books"},"exports":{"PGUSER":"me"}}]`,
	},
	{name: "Travis", file: ".travis.yml", text: "services: [redis-server, docker]\n", want: `[{"name":"redis","type":"redis","port":6379}]`},
}

func TestServices(t *testing.T) {
	for _, c := range serviceCases {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			found := ciconfig.Services(fstest.MapFS{c.file: {Data: []byte(text)}})
			got, err := json.Marshal(found.Services)
			if err != nil || string(got) != c.want {
				t.Errorf("%s:\n got %s, %v\nwant %s", c.name, got, err, c.want)
			}
			if skipped := strings.Join(found.Skipped, "\n"); !strings.Contains(skipped, c.skipped) || c.skipped == "" && skipped != "" {
				t.Errorf("%s: skipped %q, want %q", c.name, skipped, c.skipped)
			}
		}
	}
}

// Whatever a repository holds, what is found could have been written in an order.
func FuzzServices(f *testing.F) {
	for _, c := range serviceCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{workflowFile, ".gitlab-ci.yml", "compose.yaml", ".travis.yml"} {
			found := ciconfig.Services(fstest.MapFS{file: {Data: []byte(text)}})
			var ps input.Problems
			order.CompleteServices(&ps, found.Services)
			if len(ps) > 0 || len(found.From) != len(found.Services) {
				t.Errorf("%s gave %+v: %v", file, found, ps)
			}
		}
	})
}
