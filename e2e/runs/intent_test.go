package runs_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func wantChanged(t *testing.T, r Result, want string) {
	t.Helper()
	if got := strings.Join(r.ChangedFiles, " "); got != want {
		t.Errorf("changed %q, want %q; left out %v", got, want, r.LeftOut)
	}
}

func wantOutput(t *testing.T, dir, script, want string) {
	t.Helper()
	if got := Sh(t, dir, script); got != want {
		t.Errorf("%s gave %q, want %q", script, got, want)
	}
}

func TestPatchFollowsTheAgentsIndex(t *testing.T) {
	repo := Repo(t, Files{"a": "a\n", "b": "b\n", "c": "c\n", "env": "e\n", "old.log": "old\n"})
	Commit(t, repo, Files{".gitignore": "*.log\ndist/\n", "last": "l\n"})
	for name, c := range map[string]struct{ script, changed string }{
		"added by force":            {`echo n >new.log; echo s >scratch.log; git add -f new.log; git commit -qm log`, "new.log"},
		"what setup built, forced":  {`git add -f dist/built`, "dist/built"},
		"in a tool's directory":     {`echo node_modules >>.gitignore; mkdir node_modules; echo x | tee node_modules/x >node_modules/y; git add -f node_modules/x`, ".gitignore node_modules/x"},
		"in a cache":                {`mkdir dist/c; : >dist/c/CACHEDIR.TAG; echo k >dist/c/keep; git add -f dist/c/keep`, "dist/c/keep"},
		"ignored too late":          {`mkdir k; : >k/CACHEDIR.TAG; : >k/x; git add -A k; echo k/ >>.gitignore`, ".gitignore"},
		"everything added":          {`mkdir node_modules; echo x >node_modules/x; echo n >n; git add -A`, "n"},
		"no longer tracked":         {`git rm -q --cached env; git commit -qm env`, "env"},
		"untracked and ignored":     {`echo env >>.gitignore; git rm -rq --cached .; git add .`, ".gitignore env old.log"},
		"an index of version 4":     {`git update-index --index-version 4; git rm -q --cached env`, "env"},
		"a reset is no removal":     {`git reset -q HEAD~; echo more >>a`, "a"},
		"nor is a new repository":   {`rm -rf .git; git init -q; git add -A; echo more >>a`, "a"},
		"nor is an emptied index":   {`git rm -rq --cached a b c env last; echo more >>a`, "a"},
		"nor one that is not valid": {`echo nonsense >.git/index; echo more >>a`, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := `git diff-index --exit-code HEAD`
			if c.changed == "dist/built" { // Setup writes it again, perhaps in a later second. As in any CI, the index must then be refreshed.
				check = `git update-index --refresh && ` + check
			}
			wantChanged(t, NewUser(t).Run(Script(repo, "set -e; "+c.script, Order{
				"setup": []string{"mkdir -p dist; echo b >dist/built; echo m >made"}, "checks": Checks(check),
			})).Want(run.Passed, ""), c.changed)
		})
	}
}

func TestAFileWrittenWhereOneWasMovedAwayStays(t *testing.T) {
	t.Parallel()
	repo := Repo(t, Files{"a": "a\n", "b": "b\n", "c": "c\n", "d": "d\n"})
	r := NewUser(t).Run(Script(repo, `git mv a impl; echo shim >a; git rm -q b; echo anew >b`, Order{"checks": Checks(`grep shim a && grep anew b`)}))
	wantChanged(t, r.Want(run.Passed, ""), "a b impl")
}

func TestAVirtualEnvironmentAmongTheProjectsFilesIsLeftOut(t *testing.T) {
	const venv = `mkdir -p bin share include/site lib/python3.13/site-packages/x-1.dist-info; : >pyvenv.cfg; ln -s lib lib64
		for f in python python3.13 pip3 activate.fish; do : >bin/$f; done; printf '# Created by venv\n*\n' >.gitignore
		: >bin/x; : >share/x.1; : >lib/python3.13/site-packages/x.py
		printf '../../../bin/x,sha256=0,0\n../../../share/x.1,,\nx.py,,\n' >lib/python3.13/site-packages/x-1.dist-info/RECORD
		: >bin/pipeline; : >lib/own.py; : >own.log; echo more >>bin/old`
	for _, dir := range []string{"", "api/"} {
		t.Run("in ./"+dir, func(t *testing.T) {
			t.Parallel()
			repo := Repo(t, Files{dir + ".gitignore": "*.log\n", dir + "bin/old": "old\n"})
			r := NewUser(t).Run(Script(repo, "set -e; cd ./"+dir+"; "+venv)).Want(run.Passed, "")
			wantChanged(t, r, fmt.Sprintf("%[1]sbin/old %[1]sbin/pipeline %[1]slib/own.py", dir))
			Contains(t, JSON(r.LeftOut), `"`+dir+`pyvenv.cfg"`)
		})
	}
}

func TestADirectoryIsNamedThoughSomeOfItIsIgnored(t *testing.T) {
	t.Parallel()
	r := NewUser(t).Run(Script(Repo(t, Files{".gitignore": "*.TAG\n*.o\nCMakeCache.txt\n"}), `set -e; mkdir -p some all tool/CMakeFiles
		for d in some all; do : >$d/CACHEDIR.TAG; : >$d/a.o; : >$d/z.o; done; : >some/main.c
		cd tool; : >CMakeCache.txt; : >CMakeFiles/cmake.check_cache; : >CMakeLists.txt`)).Want(run.Passed, "")
	wantChanged(t, r, "tool/CMakeLists.txt")
	if got := fmt.Sprint(r.LeftOut); got != "[{some/ a tool's cache} {tool/CMakeFiles/ CMake's own files}]" {
		t.Errorf("left out %s", got)
	}
}

func TestAMergeWithConflictsKeepsTheSubmodulesMove(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir, _ = withSubmodule(t)
	r := u.Run(Script(u.Dir, `git -C lib checkout -q HEAD~; echo theirs >a`)).Want(run.Passed, "")
	Commit(t, u.Dir, Files{"a": "mine\n"})
	applied := u.Drydock("apply", r.ID, "--3way")
	if applied.Code == 0 {
		t.Error("a conflict is no success")
	}
	Contains(t, applied.Stderr, "was applied", "with conflicts in a;")
	wantOutput(t, u.Dir, `git status --porcelain`, "UU a\nM  lib")
}

func TestARemovedSubmoduleLosesNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir, _ = withSubmodule(t)
	r := u.Run(Script(u.Dir, `git rm -q lib; echo theirs >a`)).Want(run.Passed, "")
	Sh(t, u.Dir, `cd lib; git checkout -qb mine; echo .env >>$(git rev-parse --git-path info/exclude); echo key >.env`)
	Contains(t, u.Drydock("apply", r.ID).Stderr, "ignored files", ".env")
	Sh(t, u.Dir, `rm lib/.env; echo conflict >a`)
	Contains(t, u.Drydock("apply", r.ID).Stderr, "patch does not apply")
	wantOutput(t, u.Dir, `git -C lib branch --show-current; git status --porcelain`, "mine\n M a")
}

func TestAMergeThatCannotStartLeavesLFSFilesAlone(t *testing.T) {
	need.Program(t, "git-lfs")
	t.Parallel()
	u := NewUser(t)
	u.Dir = Repo(t, Files{"note": "one\n"})
	Sh(t, u.Dir, `git lfs install --local; git lfs track '*.dat'`)
	Commit(t, u.Dir, Files{"x.dat": "a\x00b"})
	r := u.Run(Script(u.Dir, `printf 'c\0d' >x.dat; echo two >note`)).Want(run.Passed, "")
	Write(t, u.Dir, Files{"note": "not staged\n"})
	if u.Drydock("apply", r.ID, "--3way").Code == 0 {
		t.Error("a change was merged into an edit that is not staged")
	}
	wantOutput(t, u.Dir, `git status --porcelain`, "M note")
}

func TestAForcedFileOutlastsAnIterationAndIsApplied(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir = Repo(t, Files{".gitignore": "*.log\n"})
	r := u.Run(Script(u.Dir, `if test -f a.log; then echo 2 >second; else echo 1 >a.log; git add -f a.log; fi`, Order{
		"checks": Checks(`test -f a.log -a -f second`), "maxIterations": 2,
	})).Want(run.Passed, "")
	wantChanged(t, r, "a.log second")
	u.Must("apply", r.ID)
	wantOutput(t, u.Dir, `git add -A; git diff --cached --name-only`, "a.log\nsecond")
}

func TestPatchLeavesOutWhatTheUserExcludes(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir = Write(t, Repo(t, Files{"note": "one\n"}), Files{".git/info/exclude": ".aider*\n", ".aider.history": "mine\n"})
	u.Env = []string{"GIT_CONFIG_GLOBAL=/dev/null", "XDG_CONFIG_HOME=" + Write(t, t.TempDir(), Files{"git/ignore": "*.swp\n"})}
	r := u.Run(Script(u.Dir, `echo theirs >.aider.history; echo s >note.swp; echo two >note; git add -A`)).Want(run.Passed, "")
	wantChanged(t, r, "note")
	if r.LeftOutCount > 0 {
		t.Errorf("what is ignored was named: %v", r.LeftOut)
	}
	u.Must("apply", r.ID)
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	r := u.Run(Script(Repo(t, Files{"note": "one\n", ".gitignore": "ignored\n", "fixture/CACHEDIR.TAG": ""}), `set -e; echo two >note; echo new >fixture/new
		venv() { mkdir -p $1/bin $1/lib; : >$1/pyvenv.cfg; ln -s /bin/true $1/bin/python; : >$1/lib/x.py; }
		venv any; venv ignored; : >made/lib/more.py
		mkdir -p sample out/deep conda/conda-meta own; : >sample/pyvenv.cfg; : >out/CACHEDIR.TAG; : >out/deep/x; : >conda/conda-meta/history
		: >own/CACHEDIR.TAG; echo '*' >own/.gitignore
		git add -A; git clone -q --no-local . clone; git worktree add -q linked; : >'git~1'
		long=$(printf 'd%.0s' $(seq 200)); for i in $(seq 16); do mkdir $long; cd $long; done; : >far`, Order{
		"setup": []string{"mkdir -p made/bin made/lib; : >made/pyvenv.cfg; : >made/bin/python"},
	})).Want(run.Passed, "")
	wantChanged(t, r, "fixture/new note sample/pyvenv.cfg")
	var named []string
	for _, l := range r.LeftOut {
		named = append(named, fmt.Sprintf("%.8s: %s", l.Path, l.Reason))
	}
	const want = `any/: a virtual environment
clone/: a git checkout of its own
conda/: a conda environment
dddddddd: its path is longer than 3072 bytes
git~1: git refuses a name that could be taken for .git
linked/: a git checkout of its own
made/: a virtual environment
out/: a tool's cache`
	if got := strings.Join(named, "\n"); got != want {
		t.Errorf("left out:\n%s\nwant:\n%s", got, want)
	}
	Contains(t, u.Must("show", r.ID), "left out any/: a virtual environment")
	Contains(t, r.Files()["agent.log"], "left out of the change", "any/")
}

func TestPatchMovesASubmodule(t *testing.T) {
	const moved = `test "$(echo lib/*)" = "lib/old lib/same lib/v" && `
	for name, c := range map[string]struct{ script, check, changed, status string }{
		"committed":      {`git -C lib checkout -q HEAD~; git commit -qam pin`, moved + `test $(git -C lib rev-list --count HEAD) = 1`, "lib", "M lib"},
		"in the index":   {`git update-index --cacheinfo 160000,$(git -C lib rev-parse HEAD~),lib`, moved + `grep -x 1 lib/v`, "lib", "M lib"},
		"and then edits": {`cd lib; git checkout -q HEAD~; echo 2 >v; git commit -qam own`, moved + `grep -x 2 lib/v`, "lib lib/v", "M lib"},
		"only edits":     {`cd lib; echo 3 >v; git commit -qam own; cd ..; git add lib`, `grep -x 3 lib/v`, "lib/v", "M lib"},
		"removed":        {`git rm -q lib`, `test ! -e lib`, ".gitmodules lib", "M .gitmodules\nD  lib"},
		"vendored":       {`git rm -q --cached lib; rm -rf lib/.git; git add lib`, `git cat-file -e HEAD:lib/same`, "lib lib/new lib/same lib/v", "D  lib\n?? lib/"},
		"over two iterations": {
			`if test -f lib/old; then echo b >a; else git -C lib checkout -q HEAD~; fi`, moved + `grep b a`, "a lib", "M a\n M lib",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			u.Dir, _ = withSubmodule(t)
			r := u.Run(Script(u.Dir, "set -e; "+c.script, Order{
				"checks": Checks(c.check + " && " + clean + ` && git submodule foreach '` + clean + `'`), "maxIterations": 2,
			})).Want(run.Passed, "")
			wantChanged(t, r, c.changed)
			u.Must("apply", r.ID)
			wantOutput(t, u.Dir, `git status --porcelain`, c.status)
			if !strings.Contains(c.check, "git ") {
				Sh(t, u.Dir, c.check)
			}
		})
	}
}

func TestASubmoduleMovesToACommitThatOnlyItsRemoteHas(t *testing.T) {
	t.Parallel()
	repo, lib := withSubmodule(t)
	later := Commit(t, lib, Files{"v": "3\n"})
	url := gittest.Serve(t, gittest.Handler(t, filepath.Dir(lib)))
	Sh(t, repo, `git config -f .gitmodules submodule.lib.url "$1" && git commit -qam address`, url+"/"+filepath.Base(lib))
	u := NewUser(t)
	u.Dir, u.Env = repo, []string{"DRYDOCK_ALLOW_PRIVATE=" + strings.TrimPrefix(url, "http://"), "GIT_CONFIG_GLOBAL=" + Write(t, t.TempDir(), Files{"c": "[protocol]\nallow = always\n"}) + "/c"}

	r := u.Run(Script(repo, `git update-index --cacheinfo 160000,`+later+`,lib`, Order{
		"checks": Checks(clean + ` && cd lib && grep -x 3 v && test $(git rev-parse HEAD) = ` + later + ` && ` + clean),
	})).Want(run.Passed, "")
	Contains(t, r.Files()[run.PatchFile], "+Subproject commit "+later)

	unknown := u.Run(Script(repo, `git update-index --cacheinfo 160000,`+strings.Repeat("1", 40)+`,lib; echo b >a`)).Want(run.Passed, "")
	wantChanged(t, unknown, "a")
	Contains(t, JSON(unknown.LeftOut), "has no commit 1111")

	Sh(t, repo, `echo mine >a`)
	conflicting := u.Run(Script(repo, `git update-index --cacheinfo 160000,`+later+`,lib; echo b >a`)).Want(run.Passed, "")
	Sh(t, repo, `git checkout -q a`)
	if u.Drydock("apply", conflicting.ID).Code == 0 {
		t.Error("a change that conflicts was applied")
	}
	wantOutput(t, repo, `git status --porcelain`, "")
	u.Must("apply", r.ID, "--3way")
	wantOutput(t, repo, `git status --porcelain; cat lib/v`, "M  lib\n3")
}

func TestAnEditedLFSFileIsApplied(t *testing.T) {
	need.Program(t, "git-lfs")
	for flag, status := range map[string]string{"--3way=false": "M note\n M x.dat", "--3way": "M  note\nM  x.dat"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			u.Dir = Repo(t, Files{"note": "one\n"})
			Sh(t, u.Dir, `git lfs install --local; git lfs track '*.dat'`)
			Commit(t, u.Dir, Files{"x.dat": "a\x00b", "y.dat": "k\x00l"})
			r := u.Run(Script(u.Dir, `printf 'c\0d' >x.dat; touch y.dat; echo two >note`)).Want(run.Passed, "")
			wantChanged(t, r, "note x.dat")
			u.Must("apply", r.ID, "--branch", "b")
			wantOutput(t, u.Dir, `git show b:x.dat | tail -1; git status --porcelain`, "size 3")
			u.Must("apply", r.ID, flag)
			wantOutput(t, u.Dir, `git status --porcelain; cat x.dat`, status+"\nc\x00d")
			wantOutput(t, u.Dir, `git commit -qam edit; git show HEAD:x.dat | tail -1`, "size 3")
		})
	}
}
