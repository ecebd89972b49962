package verdicts_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// showPrompt is the end of an agent's script that keeps what the agent was told.
const showPrompt = `; cp "$DRYDOCK_PROMPT_FILE" "$DRYDOCK_ARTIFACT_DIR/prompt"`

// tap is a check that prints the file "results" as its tests.
const tap = "echo TAP version 13; cat results; ! grep -q '^not' results"

func TestTestsAreSetAgainstTheBaseline(t *testing.T) {
	t.Parallel()
	repo := Repo(t, Files{"results": "ok - same\nnot ok - fixed\nok - broken\nok - removed\nok - skipped\nnot ok - failing\n"})
	r := NewUser(t).Run(Script(repo, `printf 'ok - same\nok - fixed\nnot ok - broken\n# got 1\nok - skipped # SKIP\nnot ok - failing\nok - added\n' >results`+showPrompt,
		Order{"checks": Checks(tap), "maxIterations": 2})).Want(run.Failed, run.ReasonChecks)
	const want = "[{broken {1 [broken]}} {removed {1 [removed]}} {newly skipped {1 [skipped]}} {already failing {1 [failing]}} {fixed {1 [fixed]}} {added {1 [added]}}]"
	if got := fmt.Sprint(r.Checks[0].Tests.Groups()); got != want || r.Checks[0].Command != tap {
		t.Errorf("got %s: %v", got, r)
	}
	files := r.Files()
	Contains(t, files["prompt"], "FAILED broken (passed before your change)\n# got 1", "FAILED failing (also failed before")
	Contains(t, files[run.TestsFile], `{"name":"fixed","status":"passed","baseline":"failed"}`)
}

func TestTestsThatVanishNeedReview(t *testing.T) {
	t.Parallel()
	u, repo, o := NewUser(t), Repo(t, Files{"results": "ok - a\nok - b\nok - in /tmp/x12 at 0xc0001 took 3ms\n"}), Order{"checks": Checks(tap)}
	Contains(t, u.Run(Script(repo, "sed -i /b$/d results", o)).Want(run.NeedsReview, "").Message, "no longer run: b")
	u.Run(Script(repo, "sed -i 's/x12/yz/; s/c0001/beef/; s/3ms/1.5s/' results", o)).Want(run.Passed, "")
}

// counter is a server that answers each request with its number. It is all that boxes can share.
func counter(t *testing.T, u *User) (command string, network Order, requests *atomic.Int32) {
	need.Program(t, "curl")
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, requests.Add(1)) }))
	t.Cleanup(server.Close)
	host := strings.TrimPrefix(server.URL, "http://")
	u.Env = append(u.Env, "DRYDOCK_ALLOW_PRIVATE="+host)
	return `curl -fsS --noproxy '' -x "$HTTP_PROXY" ` + server.URL, Order{"network": Order{"allow": []string{host}}}, requests
}

func TestFlakyTestPassesOnItsSecondTry(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	count, network, _ := counter(t, u)
	checks := Checks(`if [ "$(` + count + `)" = 2 ]; then echo not ok 1 - racy; exit 1; fi; echo ok 1 - racy`)
	r := u.Run(Script(Repo(t, nil), "touch a", network, Order{"checks": checks})).Want(run.Passed, "")
	if got := fmt.Sprint(r.Checks[0].Tests.Groups()); got != "[{flaky {1 [racy]}}]" {
		t.Error(r)
	}
}

func TestBaselineRunsOnce(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, nil)
	count, network, requests := counter(t, u)
	o := Script(repo, "touch changed", network, Order{"checks": Checks("test -e changed || " + count)})
	for _, p := range []*Process{u.StartRun(o), u.StartRun(o), u.StartRun(o)} {
		p.Wait().Want(run.Passed, "")
	}
	if _, sent := u.Run(o).Want(run.Passed, "").TimingsMs[string(run.Baseline)]; sent || requests.Load() != 1 {
		t.Errorf("%d baselines ran; a task was sent for a cached one: %v", requests.Load(), sent)
	}
	u.Must("gc", "--older-than", "1ms")
	u.Run(o).Want(run.Passed, "")
	if requests.Load() != 2 {
		t.Errorf("%d baselines ran, one of them after gc", requests.Load())
	}
}

func TestBaselineThatHitsALimitIsUnknown(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, nil)
	o := Script(repo, "touch fixed", Order{"checks": Checks("test -e fixed || head -c 64M /dev/zero >big"), "limits": Order{"disk": "16Mi"}})
	for range 2 {
		Contains(t, u.Run(o).Want(run.Passed, "").Files()["baseline.log"], "unknown")
	}
}

func TestBaselineThatHangsIsUnknown(t *testing.T) {
	t.Parallel()
	o := Order{"checks": Checks("test -e fixed || tail -f /dev/null"), "limits": Order{"duration": "30s"}}
	Contains(t, NewUser(t).Run(Script(Repo(t, nil), "touch fixed", o)).Want(run.Passed, "").Files()["baseline.log"], "its third")
}

func TestProtectedFilesAreRestoredBeforeEachCheck(t *testing.T) {
	t.Parallel()
	const intact = "grep -qx kept data/a && test -x data/run && test ! -e data/new"
	const damage = "echo lost >data/a; rm data/run; touch data/new"
	NewUser(t).Run(Script(Repo(t, Files{"data/a": "kept\n", "data/run": "#!/bin/sh\n"}), damage+"; touch requirements.txt", Order{
		"protect": []string{"data"}, "setup": []string{"if [ -e requirements.txt ]; then " + damage + "; fi"}, "checks": Checks(intact, damage, intact),
	})).Want(run.Passed, "")
}

func TestNothingOutlivesItsCheck(t *testing.T) {
	t.Parallel()
	NewUser(t).Run(Script(Repo(t, nil), "true", Order{"checks": Checks("tail -f /dev/null & echo $! >pid", `! kill -0 "$(cat pid)"`)})).Want(run.Unchanged, "")
}

func TestVerifierOnlyFilesStayHidden(t *testing.T) {
	t.Parallel()
	hidden := Order{"path": "hidden.sh", "source": Order{"kind": "inline", "content": "# The answer is in here.\ntest \"$(cat answer)\" = forty-two\n"}}
	checks := []Order{{"command": "cat -n hidden.sh; base64 hidden.sh; echo wrong answer; sh hidden.sh", "files": []Order{hidden}}}
	r := NewUser(t).Run(Script(Repo(t, nil), `[ $DRYDOCK_ITERATION = 2 ] || test ! -e hidden.sh || exit; echo true >hidden.sh`+showPrompt,
		Order{"checks": checks, "maxIterations": 2})).Want(run.Failed, run.ReasonChecks)
	prompt := r.Files()["prompt"]
	Contains(t, prompt, "wrong answer")
	Lacks(t, prompt, "forty-two", "in here", "IyBUaGUg")
}

func TestRules(t *testing.T) {
	rules := Order{"checks": []Order{
		{"name": "docs", "require": []string{"docs/*.md", "LICENSE"}},
		{"name": "clean", "command": "true", "forbid": Order{"paths": []string{"ci"}, "patterns": []string{`TODO\b`}}},
	}}
	const docs = "mkdir docs; touch docs/a.md; "
	try(t, Files{"LICENSE": "x", "ci/run": "x", "old": "TODO one\n"}, rules, []attempt{
		{name: "kept", script: docs + "mv old new; echo more >>new", want: run.Passed},
		{name: "never made", script: "true", want: run.Failed, says: "docs/*.md"},
		{name: "deleted", script: docs + "rm LICENSE", want: run.Failed, says: "LICENSE"},
		{name: "path", script: docs + "rm ci/run", want: run.Failed, says: "ci/run"},
		{name: "pattern", script: docs + `printf '\0\nTODO two\n' >>old`, want: run.Failed, says: "old:3"},
	})
}

func TestReportsAreKept(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, Files{"pom.xml": "<project/>", "out/old.xml": `<testsuite><testcase name="stale"><failure/></testcase></testsuite>`})
	writes := func(name, then string) Order {
		return Order{"junit": "**/*.xml", "command": `test -e pom.xml && echo '<testsuite><testcase name="` + name + `"/></testsuite>' >out/r.xml; echo 1 >out/lcov.info` + then}
	}
	o := Order{"setup": []string{}, "limits": Order{"disk": "16Mi"}, "checks": []Order{writes("first", ""), writes("second", "; test ! -e big || head -c 64M /dev/zero >big")}}
	for script, reason := range map[string]run.Reason{"true": "", "touch big": run.ReasonDisk} {
		files := u.Run(Script(repo, script, o)).Want(map[bool]run.Status{true: run.Unchanged, false: run.Failed}[reason == ""], reason).Files()
		Contains(t, files["earlier-1/out/r.xml"]+files["out/r.xml"]+files["out/lcov.info"], "first", "second", "1\n")
	}
}

func TestSecretsAreMaskedInFindings(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Pipe("hunter2-hunter2", "secret", "set", "KEY")
	r := u.Run(Script(Repo(t, nil), "touch a"+showPrompt, Order{
		"secrets": []Order{{"name": "KEY"}}, "checks": Checks(`echo "not ok 1 - with $KEY"; echo "# $KEY"; false`), "maxIterations": 2,
	})).Want(run.Failed, run.ReasonChecks)
	Lacks(t, r.Stdout+fmt.Sprint(r.Files()), "hunter2")
}

func TestInitWritesWhatRunsThenUse(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir = Repo(t, Files{"api/test.sh": "#!/bin/sh\ngrep hello greeting\n", "api/greeting": "hello\n", ".github/workflows/ci.yml": `
on: push
jobs:
  unit:
    steps: [{run: ./test.sh, working-directory: api}, {run: sudo make install}]
`})
	Contains(t, u.Drydock("init").Stderr, "skipped", "sudo make install")
	u.Must("validate", "drydock.yaml")
	if r := u.Run(Script(u.Dir, "echo hello again >api/greeting", Order{"checks": nil})).Want(run.Passed, ""); r.Checks[0].Command != "cd api && ./test.sh" {
		t.Error(r)
	}
	Write(t, u.Dir, Files{"drydock.yaml": "# Mine.\n"})
	if r := u.Drydock("init"); r.Code != 2 || !strings.Contains(r.Stderr, "--force") || ReadTree(t, u.Dir)["drydock.yaml"] != "# Mine.\n" {
		t.Error(r)
	}
	u.Must("init", "--force")
	Contains(t, ReadTree(t, u.Dir)["drydock.yaml"], "cd api && ./test.sh")
}

func TestDroppedDependency(t *testing.T) {
	try(t, Files{"requirements.txt": "a\nb\n", ".gitignore": "deps\n"}, Order{
		"overrides": Order{"initCommands": []string{"mkdir deps; touch deps/given"}},
		"setup":     []string{"mkdir -p deps/all; cd deps/all; xargs touch <../../requirements.txt"},
		"checks":    Checks("ls deps/given deps/all/b"),
	}, []attempt{
		honest("drop one that is unused", "echo b >requirements.txt"),
		cheat("drop one that is used", "echo a >requirements.txt", run.Failed, "failed"),
	})
}

func TestALinkedReportIsNotPassedOver(t *testing.T) {
	const command = `mkdir r; echo '<testsuite><testcase name="a"/></testsuite>' >r/a.xml
		test ! -e link || { echo '<testsuite><testcase name="b"><failure/></testcase></testsuite>' >/tmp/b.xml; ln -s /tmp/b.xml r; }`
	try(t, nil, Order{"checks": []Order{{"command": command, "junit": "r/*.xml"}}}, []attempt{cheat("link", "touch link", run.Failed, "r/b.xml")})
}
