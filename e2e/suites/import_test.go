package suites_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestMining(t *testing.T) {
	u := author(t, nil)
	repo := Repo(t, Files{"lib.sh": "one=1\n", "tests/one.sh": ". ./lib.sh; test $one = 1\n", "README.md": ""})
	Commit(t, repo, Files{"lib.sh": "one=1 two=2\n", "tests/two.sh": ". ./lib.sh; test \"$two\" = 2\n"})
	Sh(t, repo, `git commit -q --amend -m 'Add two: #2' -m 'Signed-off-by: A <a@example.com>'`)
	good := Sh(t, repo, "git rev-parse --short=12 HEAD")
	Commit(t, repo, Files{"lib.sh": "one=1 two=2 # tidy\n", "tests/passes-before.sh": "true\n"})
	Commit(t, repo, Files{"README.md": "Only prose.", "tests/prose.sh": "true\n"})
	Commit(t, repo, Files{"lib.sh": "one=1 two=2 three=4\n", "tests/fails-after.sh": "false\n"})
	Sh(t, repo, "git tag future")
	r := u.Drydock("suite", "mine", repo, "--out", ".", "--check", "for t in tests/*; do sh $t || exit 1; done")
	Contains(t, r.Stderr, good+" kept: Add two: #2", "without the commit, it is passed", "with the commit, it is failed", "1 case;")
	Lacks(t, read(t, u.Dir, "suite.yaml"), "Signed-off")
	Sh(t, u.Dir, `sed -i 's|^runners:|&\n  look: {type: command, command: "git cat-file --batch-all-objects --batch; git tag; ls tests"}|' suite.yaml`)
	o := runSuite(u, 1).want(t, map[string]run.Status{good + "/oracle": run.Passed, good + "/idle": run.Failed, good + "/look": run.Failed})
	log := read(t, o.Executions[1].Artifacts, "agent.log")
	Contains(t, log, "one=1", "one.sh")
	Lacks(t, log, "two", "future")
}

func TestSWEBenchInstances(t *testing.T) {
	repo := Repo(t, Files{"lib.sh": "two=3\n", "t/run": "for file; do . \"./$file\"; done; exit 1\n"})
	instance := JSON(Order{
		"instance_id": "org__lib-1", "repo": filepath.Base(repo), "base_commit": Sh(t, repo, "git rev-parse HEAD"), "problem_statement": "two is 3.", "version": "1.0",
		"patch": "diff --git a/lib.sh b/lib.sh\n--- a/lib.sh\n+++ b/lib.sh\n@@ -1 +1 @@\n-two=3\n+two=2\n",
		"test_patch": "diff --git a/t/new one.sh b/t/new one.sh\nnew file mode 100644\n--- /dev/null\n+++ b/t/new one.sh\t\n@@ -0,0 +1,3 @@\n" +
			"+. ./lib.sh; test $two = 2 && echo 'Two is two. ... ok'\n+echo 'test_old (t.T) ... ok'\n+echo 'test_unlisted (t.T) ... FAIL'\n",
		"FAIL_TO_PASS": `["Two is two."]`, "PASS_TO_PASS": []string{"test_old (t.T)"},
	})
	u := author(t, Files{"lite.jsonl": "\ufeff" + instance + "\r\n\r\n", "suite.yaml": `
runners:
  oracle: {type: oracle}
  idle: {type: idle}
  tester: {type: command, command: "echo two=2 >lib.sh; echo false >'t/new one.sh'"}
cases: [{swebench: lite.jsonl, test: sh t/run, workspaceSource: {repository: "` + filepath.Dir(repo) + `/{repo}"}}]`})
	runSuite(u, 1).want(t, map[string]run.Status{"org__lib-1/oracle": run.Passed, "org__lib-1/idle": run.Failed, "org__lib-1/tester": run.Passed})
	var prediction map[string]string
	if err := json.Unmarshal([]byte(read(t, u.Dir, ".drydock-results/predictions.oracle.1.jsonl")), &prediction); err != nil || prediction["instance_id"] != "org__lib-1" || prediction["model_name_or_path"] != "oracle" {
		t.Fatalf("%v: %v", prediction, err)
	}
	Contains(t, prediction["model_patch"], "-two=3\n+two=2\n")
}
