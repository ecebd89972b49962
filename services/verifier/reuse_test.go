package verifier

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/internal/verdict/baseline"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// subject is a repository on a bench, with its latest commit measured.
type subject struct {
	*jobtest.Bench
	t        *testing.T
	repo     gittest.Repo
	fields   string
	task     run.Task
	measured run.Result
}

func newSubject(t *testing.T, b *jobtest.Bench, fields string, files ...string) *subject {
	s := &subject{Bench: b, t: t, repo: gittest.Init(t, t.TempDir()), fields: fields}
	s.commit(files...)
	return s
}

func (s *subject) commit(files ...string) {
	s.repo.Commit(files...)
	from, err := source.Upload(s.t.Context(), s.Path("sources"), s.Worker.Blobs, order.Source{Type: order.SourceLocal, Path: s.repo.Dir}, 1<<30)
	statetest.Must(s.t, err)
	s.task = s.Prepared(s.Task(run.Baseline, from, s.fields))
	s.measured, err = s.Do(s.task, measure)
	statetest.Must(s.t, err)
}

// judge has a script work, and returns the verifier's result and its log.
func (s *subject) judge(script string, afresh bool) (run.Result, string) {
	worked, err := s.Work(s.task, script)
	statetest.Must(s.t, err)
	task := s.task
	task.Stage, task.Iteration, task.Baseline, task.Work.Change, task.Afresh = run.Verify, 1, s.measured.Baseline, *worked.Change, afresh
	result, err := s.Do(task, verify)
	statetest.Must(s.t, err)
	return result, s.Read(result.Logs[0].Ref)
}

// want checks the verdict on a script's change, with reuse and without. It returns what was reused.
func (s *subject) want(script string, status run.Status) string {
	s.t.Helper()
	reusing, log := s.judge(script, false)
	afresh, _ := s.judge(script, true)
	if reusing.Verdict.Status != status || afresh.Verdict.Status != status || len(afresh.Reused) > 0 {
		s.t.Errorf("%s: %+v with reuse, and %+v with only %q\n%s", script, reusing.Verdict.Outcome, afresh.Verdict.Outcome, afresh.Reused, log)
	}
	if ours, theirs := reusing.Verdict.Checks[0].Tests, afresh.Verdict.Checks[0].Tests; ours != nil && ours.Passed != theirs.Passed {
		s.t.Errorf("%s: %d tests passed with reuse, and %d without", script, ours.Passed, theirs.Passed)
	}
	return strings.Join(reusing.Reused, "; ")
}

func goTestOf(name, imports, condition string) string {
	return "package " + name + "\n\nimport (\n\"testing\"\n" + imports + "\n)\n\nfunc TestIt(t *testing.T) {\nif !(" + condition + ") {\nt.Fail()\n}\n}\n"
}

// monorepo has packages that depend on lib in ways that Go's own test cache does not all see.
var monorepo = []string{
	"go.mod", "module example.com/m\n\ngo 1.22\n", "README.md", "Hello.\n", "data/n.txt", "1",
	"lib/lib.go", "package lib\n\nconst N = 1\n",
	"user/user_test.go", goTestOf("user", `"example.com/m/lib"`, "lib.N == 1"),
	"alone/alone.go", "package alone\n\nconst N = 1\n", "alone/alone_test.go", goTestOf("alone", "", "N > 0"),
	"alone/never.go", "//go:build never\n\npackage alone\n\nconst N = 2\n",
	"child/child_test.go", goTestOf("child", `"os/exec"`, `exec.Command("grep", "-rq", "1", "../data").Run() == nil`),
	"more/more_test.go", goTestOf("more", "", "true"),
}

func TestReuseInAGoMonorepo(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles Go's standard library")
	}
	b := jobtest.New(t)
	s := newSubject(t, b, "proof: off", monorepo...)
	const edit = "sed -i s/1/2/ "
	for _, c := range []struct {
		script string
		status run.Status
		reused string
	}{
		{edit + "alone/alone.go", run.Passed, "Go's build cache; the baseline's results for 4 of the 5 packages"},
		{edit + "lib/lib.go", run.Failed, "3 of the 5 packages"},
		{edit + "data/n.txt", run.Failed, "4 of the 5 packages"},
		{"sed -i 1,2d alone/never.go", run.Failed, ""},
		{"mkdir alone/more; echo 'package more; var _ int = \"\"' >alone/more/more.go", run.Failed, "4 of the 6 packages"},
		{"git rm -qr alone", run.NeedsReview, ""},
	} {
		if reused := s.want(c.script, c.status); !strings.Contains(reused, c.reused) {
			t.Errorf("%s: it reused %s", c.script, reused)
		}
	}

	s.commit("lib/lib.go", "package lib\n\nconst N = 3\n")
	if log := s.Read(s.measured.Logs[0].Ref); !strings.Contains(log, "3 of its 5 parts passed at an earlier commit") || !strings.Contains(log, "--- FAIL: TestIt") {
		t.Error(log)
	}
	t.Run("cgo", func(t *testing.T) { testCgoSeesEveryHeader(t, b) })

	// Another repository has a check of its own, which Go's test cache must not answer.
	other := newSubject(t, b, `{proof: off, checks: [{command: "GOFLAGS= go test -x ./..."}]}`, "go.mod", "module example.com/o\n", "n.txt", "1",
		"o_test.go", goTestOf("o", `"os/exec"`, `exec.Command("grep", "-q", "1", "n.txt").Run() == nil`))
	if log := other.Read(other.measured.Logs[0].Ref); strings.Contains(log, "cd /usr/local/go/src") || strings.Contains(log, " -std ") {
		t.Errorf("it compiled or vetted the standard library again: %.3000s", log)
	}
	other.want(edit+"n.txt", run.Failed)
}

// Go's cache does not know of these headers, and a test that is served by it does not open them.
func testCgoSeesEveryHeader(t *testing.T, b *jobtest.Bench) {
	need.Program(t, "gcc")
	const native = "package native\n\n// #cgo CFLAGS: -I../include\n// #include \"outer.h\"\nimport \"C\"\n\nconst N = C.N * C.M\n"
	s := newSubject(t, b, `{proof: off, setup: [cp template include/made.h, go build ./...]}`, slices.Concat(monorepo, []string{
		"include/outer.h", "#include \"n.h\"\n#include \"made.h\"\n", "include/n.h", "#define N 1\n", "template", "#define M 1\n", ".gitignore", "made.h\n",
		"native/native.go", native, "native/native_test.go", goTestOf("native", "", "N == 1"),
	})...)
	s.want("sed -i s/1/2/ include/n.h", run.Failed)
	s.want("sed -i s/1/2/ template", run.Failed)
	s.commit("include/n.h", "#define N 2\n")
	if result, log := s.judge("echo '#define N 1' >include/n.h", false); result.Verdict.Checks[0].Tests.Fixed.Count != 1 {
		t.Errorf("the baseline did not see the commit's header: %s", log)
	}
}

func TestCargoBuildsTheRepositorysOwnCodeAgain(t *testing.T) {
	need.Program(t, "cargo")
	const script = `fn main() {
		println!("cargo:rerun-if-changed=build.rs");
		let out = std::env::var("OUT_DIR").unwrap();
		let _ = std::fs::copy("n.txt", format!("{out}/n.rs"));
	}`
	s := newSubject(t, jobtest.New(t), "proof: off", "Cargo.toml", "[package]\nname = 'n'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n", "build.rs", script, "n.txt", "1",
		"src/lib.rs", `pub const N: u8 = include!(concat!(env!("OUT_DIR"), "/n.rs"));`, "tests/n.rs", "#[test]\nfn one() { assert_eq!(n::N, 1) }\n")
	if reused := s.want("echo More. >README.md", run.Passed); reused != "Cargo's target directory" {
		t.Errorf("it reused %q", reused)
	}
	s.want("echo 2 >n.txt", run.Failed)
	s.want("rm n.txt", run.Failed)
}

func TestOnlyABaselineFillsCaches(t *testing.T) {
	const fields = `{proof: off, checks: [{command: 'ls ~/.ccache/0 | sed s/^/has-/; mkdir -p ~/.ccache/0; touch ~/.ccache/0/$(cat who)'}]}`
	s := newSubject(t, jobtest.New(t), fields, "who", "first")
	has := func(script string) string {
		_, log := s.judge(script, false)
		return strings.Join(slices.DeleteFunc(strings.Fields(log), func(word string) bool { return !strings.HasPrefix(word, "has-") }), " ")
	}
	for _, step := range []struct{ commit, script, want string }{
		{"", "echo agent >who", "has-first"},
		{"", "echo again >who", "has-first"},
		{"second", "echo agent >who", "has-first has-second"},
		{"", "touch new.h", ""},
	} {
		if step.commit != "" {
			s.commit("who", step.commit)
		}
		if got := has(step.script); got != step.want {
			t.Errorf("%+v: %s", step, got)
		}
	}
	trunk := s.repo.Git("branch", "--show-current")
	s.repo.Git("checkout", "-q", "--orphan", "stranger")
	s.commit("who", "stranger")
	s.repo.Git("checkout", "-q", trunk)
	if s.commit("who", "third"); has("echo agent >who") != "has-first has-second has-third" {
		t.Errorf("after another branch's run: %s", has("echo agent >who"))
	}
}

func TestAnAgentGetsNoCachesOfHiddenTests(t *testing.T) {
	b := jobtest.New(t)
	for files, want := range map[string]bool{"": true, ", files: [{path: hidden.sh, source: {kind: inline, content: secret}}]": false} {
		s := newSubject(t, b, `checks: [{command: 'mkdir -p ~/.ccache/0; cat * >~/.ccache/0/all'`+files+`}]`, "a", "1")
		_, err := b.Do(s.task, func(ctx context.Context, j *job.Job) error {
			snap, err := build.Snapshot(ctx, j)
			statetest.Must(t, err)
			caches, err := baseline.CachesForAgent(ctx, j, snap)
			if caches.Exist() != want {
				t.Errorf("with %q, it has caches: %v", files, !want)
			}
			return err
		})
		statetest.Must(t, err)
	}
}

func TestNoSecretEntersACache(t *testing.T) {
	b := jobtest.New(t)
	b.SetSecret("key", "a-secret-value")
	for host, want := range map[string]string{"": "", ", host: example.com": "ccache's files"} {
		s := newSubject(t, b, `{proof: off, secrets: [{name: key, env: KEY`+host+`}], checks: [{command: 'mkdir -p ~/.ccache/0; echo $KEY >~/.ccache/0/built'}]}`, "a", "1")
		if reused := s.want("echo 2 >a", run.Passed); reused != want {
			t.Errorf("with %q it reused %q", host, reused)
		}
	}
}

func TestABootstrapsSnapshotInheritsNoResults(t *testing.T) {
	need.Program(t, "npm")
	const manifest = `{"scripts": {"test": "grep -q 1 n"}}`
	s := newSubject(t, jobtest.New(t), "{proof: off, setup: []}", "api/package.json", manifest, "api/n", "1", "web/package.json", manifest, "web/n", "1")
	s.fields = "{proof: off, setup: [], bootstrap: {command: echo 2 >web/n}}"
	s.commit("api/n", "11")
	if result, log := s.judge("echo 111 >api/n", false); result.Verdict.Checks[1].ExitCode != 1 {
		t.Errorf("the check that the bootstrap broke has passed: %s", log)
	}
}

func TestChecksOfOtherModulesStand(t *testing.T) {
	need.Program(t, "npm")
	const manifest = `{"scripts": {"test": "sh test.sh"}}`
	b := jobtest.New(t)
	files := []string{"api/package.json", manifest, "api/n", "1", "api/test.sh", "grep -q 1 n", "web/package.json", manifest, "web/n", "1"}
	s := newSubject(t, b, "{proof: off, setup: []}", append(files, "web/test.sh", "grep -q 1 n")...)
	if reused := s.want("echo 11 >api/n", run.Passed); reused != "the baseline's result of the check web/npm" {
		t.Errorf("it reused %q", reused)
	}
	s.want("echo 2 >web/n", run.Failed)

	s = newSubject(t, b, "{proof: off, setup: []}", append(files, "api/test.sh", "mkdir dist; cp n dist/built", "web/test.sh", "grep -qr 1 ../a*/d*")...)
	s.want("echo 2 >api/n", run.Failed)
	s.want("echo 2 >web/n", run.Passed)
}

func TestAnUnfinishedBaselineLetsNothingStand(t *testing.T) {
	need.Program(t, "npm")
	const manifest = `{"scripts": {"test": "sh test.sh"}}`
	s := newSubject(t, jobtest.New(t), "{proof: off, setup: [], limits: {duration: 15s}}",
		"api/package.json", manifest, "api/test.sh", "true", "web/package.json", manifest, "web/test.sh", "sleep 100")
	measured, err := baseline.Load(t.Context(), s.Worker.Blobs, s.measured.Baseline)
	statetest.Must(t, err)
	if len(measured) == 0 || len(measured[0].Parts) > 0 {
		t.Errorf("%+v", measured)
	}
}

func TestPackagesOfAWorkspaceStand(t *testing.T) {
	need.Program(t, "npm")
	files := []string{"package.json", `{"workspaces": ["p/*"], "scripts": {"test": "npm test --workspaces"}}`, "p/c/test.sh", "cat ../a/n n | grep -vq 1 && exit 1; true"}
	for _, name := range []string{"a", "b", "c"} {
		files = append([]string{"p/" + name + "/package.json", `{"name": "` + name + `", "scripts": {"test": "sh test.sh"}}`, "p/" + name + "/n", "1\n", "p/" + name + "/test.sh", "cat n"}, files...)
	}
	s := newSubject(t, jobtest.New(t), "{proof: off, setup: []}", files...)
	if reused := s.want("echo 2 >p/b/n", run.Passed); !strings.Contains(reused, "2 of the 3 packages") {
		t.Errorf("it reused %q", reused)
	}
	s.want("echo 2 >p/a/n", run.Failed)
	s.commit("p/a/test.sh", "grep -q 11 n")
	if reused := s.want("echo 11 >p/a/n", run.Passed); reused != "" {
		t.Errorf("after a failure it reused %q", reused)
	}
}
