package suites_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestSharedExecutionsTakeTurnsInTheRealDirectory(t *testing.T) {
	u := author(t, Files{"template/from/template": "", "template/same": "same", "work/same": "same", "work/old/mine": "", "work/log": "", "work/.gitignore": "*.tmp\n", "boot.sh": "test -e from/template && echo boot >>log", "suite.yaml": `
workspace: {mode: shared, cwd: work, templateDir: template, bootstrap: {command: sh, args: [./boot.sh]}}
run: {parallel: 4}
runners: {r: {type: command, command: 'echo $DRYDOCK_CASE_ID >>log; rm -rf old; mkdir -p made; touch made/$DRYDOCK_CASE_ID.tmp; chmod u+s made/*.tmp'}}
defaults: {taskPrompt: Log., checks: [{command: 'tail -n 1 log | grep -qx $DRYDOCK_CASE_ID && touch by-check'}]}
cases: [{id: a}, {id: b}, {id: c, checks: [{command: 'test -e made/a.tmp -a ! -e old && test "$(xargs <log)" = "boot a b c"'}]}]`})
	if os.Geteuid() == 0 {
		Sh(t, u.Dir, "chown -R 1234:1235 work; chown 77:78 work/log")
	}
	owners := Sh(t, u.Dir, "stat -c %u:%g work work/log")
	o := runSuite(u, 0)
	Lacks(t, read(t, o.Executions[0].Artifacts, run.PatchFile), "+boot")
	const want = "boot a b c ./.gitignore ./from/template ./log ./made/a.tmp ./made/b.tmp ./made/c.tmp ./same"
	if got := Sh(t, u.Dir, "cd work; test ! -e old; { cat log; find . -type f ! -perm -4000 | LC_ALL=C sort; } | xargs"); got != want {
		t.Errorf("got %s", got)
	}
	if got := Sh(t, u.Dir, "cd work; find . ! -name log -exec stat -c %u:%g {} + | uniq; stat -c %u:%g log"); got != owners {
		t.Errorf("the owners are %q, and were %q", got, owners)
	}
}

func TestTheSharedDirectoryIsCwdElseRunCwdElseTheCommands(t *testing.T) {
	u := author(t, Files{"evals/a/keep": "", "evals/b/keep": ""})
	for settings, want := range map[string]string{
		"workspace: {mode: shared, cwd: a}\nrun: {cwd: b}": "./evals/a/here", "workspace: {mode: shared}\nrun: {cwd: b}": "./evals/b/here", "workspace: {mode: shared}": "./here",
	} {
		Write(t, u.Dir, Files{"evals/suite.yaml": settings + "\nrunners: {r: {type: command, command: touch here}}\ncases: [{id: a, taskPrompt: Go., checks: []}]"})
		u.Must("suite", "run", "evals/suite.yaml")
		if got := Sh(t, u.Dir, "find . -name here -print -delete"); got != want {
			t.Errorf("with %q it ran in %s", settings, got)
		}
	}
}

func TestOnlyTheSharedDirectoryIsWritable(t *testing.T) {
	outside := Write(t, t.TempDir(), Files{"file": "mine"})
	u := author(t, Files{"beside": "mine", "work/results/note": "", "suite.yaml": `
workspace: {mode: shared, cwd: work}
run: {outputDir: work/results/out}
runners: {r: {type: command, command: 'sh -c "$DRYDOCK_PROMPT"; true'}}
defaults: {checks: [{command: "true"}]}
cases:
  - {id: reach, taskPrompt: "echo x >../beside; echo x >` + outside + `/file; echo x >linked/file; ln -s ` + outside + ` made; git init -q; git config core.fsmonitor 'touch ` + outside + `/ran'"}
  - {id: through, taskPrompt: "rm made linked; mkdir made linked; echo x >made/file; echo x >linked/file; ls -A results"}
  - {id: results, taskPrompt: "rm -r results; ln -s ` + outside + ` results"}`})
	Sh(t, u.Dir, `ln -s "$1" work/linked`, outside)
	o := runSuite(u, 0)
	if got := ReadTree(t, outside); len(got) != 1 || got["file"] != "mine" || read(t, u.Dir, "beside") != "mine" {
		t.Errorf("something was written outside: %v", got)
	}
	if got := read(t, o.Executions[1].Artifacts, "agent.log") + read(t, u.Dir, "work/made/file"); got != "note\nx\n" {
		t.Errorf("got %q", got)
	}
}

func TestTheUsersGitRunsNothingOfTheAgents(t *testing.T) {
	for name, mode := range map[string]string{"shared": "shared, cwd: work", "kept": "isolated, templateDir: work"} {
		t.Run(name, func(t *testing.T) { plantIn(t, mode) })
	}
}

func plantIn(t *testing.T, mode string) {
	outside := t.TempDir()
	u := author(t, Files{"work/file": "", "work/plant.sh": `
echo edited >file; git -c user.name=a -c user.email=a@b commit -qam "the agent's commit"
git config core.fsmonitor 'touch ` + outside + `/fsmonitor'
for dir in .git/hooks own-hooks; do mkdir -p $dir; printf '#!/bin/sh\ntouch ` + outside + `/hook\n' >$dir/post-index-change; chmod +x $dir/*; done
cp -r .git bare; git config -f bare/config core.worktree .; mkdir pointer; echo 'gitdir: ../bare' >pointer/.git
cp -r .git bare $DRYDOCK_ARTIFACT_DIR`, "suite.yaml": `
workspace: {mode: ` + mode + `}
runners: {r: {type: command, command: sh plant.sh}}
cases: [{id: a, taskPrompt: Go., checks: [{command: "false"}], maxIterations: 1}]`})
	Sh(t, u.Dir+"/work", `git init -q; git config core.hooksPath own-hooks; git add -A; git -c user.name=a -c user.email=a@b commit -qm first`)
	o := runSuite(u, 1)
	e := o.Executions[0]
	dir := cmp.Or(e.Workspace, u.Dir+"/work")
	Sh(t, dir, `touch file; for dir in . bare pointer "$1" "$1"/bare; do (cd "$dir"; git status) >/dev/null 2>&1 || true; done`, e.Artifacts)
	if ran := ReadTree(t, outside); len(ran) > 0 {
		t.Errorf("git ran the agent's %v", ran)
	}
	Contains(t, Sh(t, dir, "git log -1 --format=%s"), "the agent's commit")
	Contains(t, o.Result.Stderr, "since git could run it", ".git/config")
}

func TestAnEditMadeWhileTheAgentWorksIsKept(t *testing.T) {
	need.Program(t, "curl")
	u := author(t, Files{"work/both": "old", "work/agents": "old", "work/dir/old": "old"})
	meanwhile := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		Write(t, u.Dir, Files{"work/both": "user", "work/dir/new": "user"})
	}))
	defer meanwhile.Close()
	address := meanwhile.Listener.Addr().String()
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + address}
	Write(t, u.Dir, Files{"suite.yaml": `
workspace: {mode: shared, cwd: work}
runners: {r: {type: command, command: "printf agent | tee both >agents; rm -r dir; curl -sS --noproxy '' ` + meanwhile.URL + `"}}
cases: [{id: a, taskPrompt: Go., checks: [], network: {allow: ["` + address + `"]}}]`})
	o := runSuite(u, 0)
	if got := ReadTree(t, u.Dir+"/work"); got["both"] != "user" || got["dir/new"] != "user" || got["agents"] != "agent" {
		t.Errorf("the directory has %v", got)
	}
	Contains(t, o.Result.Stderr, "were edited while r worked on a", "dir, both")
	Contains(t, read(t, o.Executions[0].Artifacts, run.PatchFile), "+++ b/both")
}

func TestAKeptWorkspaceIsNotDeletedFromUnderASuite(t *testing.T) {
	u := author(t, Files{"suite.yaml": "runners: {r: {type: command, command: touch made}}\ncases: [{id: a, taskPrompt: Go., checks: [{command: 'false'}]}]"})
	kept := runSuite(u, 1).Executions[0].Workspace
	Write(t, u.Dir, Files{"suite.yaml": "workspace: {mode: shared, cwd: " + JSON(kept) + "}\n" + read(t, u.Dir, "suite.yaml")})
	refused(t, u.Drydock("suite", "run", "suite.yaml"), "would delete")
	read(t, kept, "made")
}

func TestATemplateNeverOverwritesAFileOfTheUsers(t *testing.T) {
	u := author(t, Files{"template/a-new": "", "template/notes": "template", "template/z/file": "", "work/notes": "mine", "work/z": "a file", "suite.yaml": `
workspace: {mode: shared, cwd: work, templateDir: template, bootstrap: {command: touch booted}}
runners: {r: {type: command, command: touch ran}}
cases: [{id: a, taskPrompt: Go., checks: []}]`})
	refused(t, u.Drydock("suite", "run", "suite.yaml"), "would overwrite", "notes, z")
	if got := ReadTree(t, u.Dir+"/work"); len(got) != 2 || got["notes"] != "mine" {
		t.Errorf("the directory has changed: %v", got)
	}
}
