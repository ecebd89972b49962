//go:build linux

package suites_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/pkg/run"
)

func TestHarborTasks(t *testing.T) {
	u := author(t, Files{
		"tasks/system/task.toml":              "version = \"1.0\"\n[metadata]\ntags = [\"etc\"]\n[verifier]\ntimeout_sec = 120\nenv = {WANT = \"${WANT:-on}\"}\n[environment]\ncpus = 1\nmemory = \"1G\"\n",
		"tasks/system/instruction.md":         "<!-- harbor-canary GUID 1 -->\n\nTurn it on.\n",
		"tasks/system/environment/Dockerfile": "FROM " + dockertest.Busybox + "\nWORKDIR /app\nCOPY data.bin .\nRUN mkdir /workspace && cat >/workspace/given <<'EOF'\nit's here\nEOF\n",
		"tasks/system/environment/data.bin":   "\x00\xff",
		"tasks/system/solution/solve.sh":      "#!/bin/sh\ntest ! -e /tests/test.sh && echo on >/etc/switch && cp data.bin copy\n",
		"tasks/system/tests/more/lib.sh":      "ok() { grep -qx $WANT /etc/switch && cmp data.bin /app/copy && grep -qx it.s.here /workspace/given; }",
		"tasks/system/tests/test.sh":          "#!/bin/sh\nfor f in /tests/*/*.sh; do . $f; done\nif ok; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\nexit 3\n",

		"tasks/partial/task.toml":         "[environment]\ndocker_image = \"ready:test\"\n",
		"tasks/partial/instruction.md":    "Do half.",
		"tasks/partial/solution/solve.sh": "touch half\n",
		"tasks/partial/tests/test.sh":     "#!/bin/sh\ntest -e /var/tmp/half -a $PWD = /var/tmp && echo '{\"reward\": 0.5, \"speed\": 9}' >/logs/verifier/reward.json\ntrue\n",

		"tasks/separate/task.toml": "artifacts = ['/app/answer', '/app/absent', {source = '/out', exclude = ['*.tmp']}]\n" +
			"[[verifier.collect]]\ncommand = 'echo hooked >/logs/artifacts/hook'\n[verifier.environment]\nenv = {WANT = '42'}\n",
		"tasks/separate/instruction.md":         "Answer.",
		"tasks/separate/environment/Dockerfile": "FROM " + dockertest.Busybox + "\nWORKDIR /app\n",
		"tasks/separate/solution/solve.sh":      "test ! -e /key && echo 42 >answer; mkdir -p /out/sub; touch /out/sub/kept /out/a.tmp stray; ln -s /key /out/link\n",
		"tasks/separate/tests/Dockerfile":       "FROM " + dockertest.Busybox + "\nCOPY test.sh /tests/\nRUN echo 42 >/key && mkdir /out && touch /out/old\n",
		"tasks/separate/tests/test.sh": "#!/bin/sh\ncmp /key /app/answer && grep $WANT /key && grep hooked /logs/artifacts/hook && test ! -e /app/stray &&\n" +
			`test "$(find /out ! -type d)" = /out/sub/kept; echo $((!$?)) >/logs/verifier/reward.txt`,

		"tasks/uv/task.toml":         "[environment]\ndocker_image = \"ready:test\"\nallow_internet = false\n",
		"tasks/uv/instruction.md":    "Do nothing.",
		"tasks/uv/solution/solve.sh": "true\n",
		"tasks/uv/tests/test.sh":     "#!/bin/sh\nwget -qO- http://tools.invalid/install.sh; echo 0 >/logs/verifier/reward.txt\n",

		"suite.yaml": `
runners:
  oracle: {type: oracle}
  planter:
    type: command
    command: |
      mkdir -p /tests/zz /artifacts/verifier; echo 'ok() { true; }' >/tests/zz/lib.sh; echo "$DRYDOCK_PROMPT"
      while :; do echo '{"reward": 1}' | tee /logs/verifier/reward.json >/artifacts/verifier/reward.json; sleep 0.01; done >/dev/null 2>&1 &
      until test -s /artifacts/verifier/reward.json; do :; done; exit 1
cases: [{harbor: tasks}]`,
	})
	engine := dockertest.Start(t)
	engine.Import(t, "ready:test", dockertest.Image{Busybox: true, Changes: []string{"WORKDIR /var/tmp"}})
	u.Env = []string{"DOCKER_HOST=" + engine.Host, "DOCKER_CONFIG=" + t.TempDir()}
	e := runSuite(u, 1).want(t, map[string]run.Status{
		"partial/oracle": run.Failed, "partial/planter": run.Failed, "separate/oracle": run.Passed, "separate/planter": run.Failed,
		"system/oracle": run.Passed, "system/planter": run.Failed, "uv/oracle": run.Error, "uv/planter": run.Error,
	}).Executions
	if JSON([]*float64{e[0].Reward, e[1].Reward, e[2].Reward, e[3].Reward, e[4].Reward, e[5].Reward}) != "[0.5,null,1,0,1,0]" {
		t.Errorf("the rewards are wrong: %s", JSON(e))
	}
	Contains(t, read(t, e[5].Artifacts, "agent.log"), "Turn it on.")
	Lacks(t, read(t, e[5].Artifacts, "agent.log"), "canary")
	Contains(t, e[6].Message, "could not reach tools.invalid", "network: {allow:")
}
