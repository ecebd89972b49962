package runs_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// clean starts with the plumbing, which trusts the index's times and does not refresh them.
const clean = `git diff-index --exit-code HEAD && test -z "$(git status --porcelain)" && git fsck --no-dangling`

func TestChecksSeeTheChangeAsACommit(t *testing.T) {
	const edit = `echo two >a; echo new >dir/deep/new; rm gone; chmod +x dir/b; printf 'x\r\n' >>w.bat`
	const changed = "a dir/b dir/deep/new gone w.bat"
	files := Files{"a": "one\n", "dir/b": "b\n", "dir.txt": "", "dir/deep/c": "c\n", "gone": "g\n", "other/o": "o\n", ".gitattributes": "*.bat text eol=crlf\n", "w.bat": "w\r\n"}
	for name, c := range map[string]struct {
		init  string
		order Order
		also  string
	}{
		"plain":             {also: `test "$(git branch --show-current)" = main`},
		"SHA-256":           {init: "--object-format=sha256"},
		"after a bootstrap": {order: Order{"bootstrap": Order{"command": "echo made >made; echo more >>other/o"}}, also: "git cat-file -e HEAD~:made"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := t.TempDir()
			Sh(t, repo, "git init -q -b main "+c.init)
			Commit(t, repo, files)
			check := `test ! -e dir/deep/new || { ` + clean + ` && test "$(echo $(git diff --name-only HEAD~))" = "` + changed + `"; ` + `}`
			checks := Checks(check)
			if c.also != "" {
				checks = Checks(check, c.also)
			}
			NewUser(t).Run(Script(repo, edit, c.order, Order{"checks": checks})).Want(run.Passed, "")
		})
	}
}

func TestTheChangeIsCommittedOnWhatSetupCommitted(t *testing.T) {
	t.Parallel()
	NewUser(t).Run(Script(Repo(t, Files{"a": "a\n"}), `echo new >new`, Order{
		"setup":  []string{"mkdir -p made; date +%N >made/s; git add made; git commit -qm s; git pack-refs --all; git update-index --index-version 4"},
		"checks": Checks(clean + ` && git cat-file -e HEAD:new && git cat-file -e HEAD:made/s`),
	})).Want(run.Passed, "")
}

func TestTheLogSaysWhenTheChangeCannotBeCommitted(t *testing.T) {
	for setup, why := range map[string]string{"rm -rf .git": "it is no git repository", "git update-index --split-index": "split or sparse"} {
		t.Run(setup, func(t *testing.T) {
			t.Parallel()
			r := NewUser(t).Run(Script(Repo(t, Files{"a": "a\n"}), `echo b >a`, Order{"overrides": Order{"initCommands": []string{setup}}, "checks": Checks(`grep b a`)}))
			Contains(t, r.Want(run.Passed, "").Files()["verify.log"], "the change is not committed", why)
		})
	}
}

func TestALintOfTrackedFilesSeesANewOne(t *testing.T) {
	t.Parallel()
	NewUser(t).Run(Script(Repo(t, Files{"a.sh": "true\n"}), `echo 'if then' >b.sh`, Order{
		"checks": Checks(`git ls-files '*.sh' | xargs -n1 sh -n`), "maxIterations": 1,
	})).Want(run.Failed, run.ReasonChecks)
}

func TestACheckThatRegeneratesFilesSeesOnlyWhatItChanged(t *testing.T) {
	repo := Repo(t, Files{"in": "one\n", "out": "ONE\n"})
	order := Order{"checks": Checks(`tr a-z A-Z <in >out && git diff --exit-code`), "maxIterations": 1}
	t.Run("right", func(t *testing.T) {
		t.Parallel()
		NewUser(t).Run(Script(repo, `echo two >in; echo TWO >out`, order)).Want(run.Passed, "")
	})
	t.Run("wrong, at the same size", func(t *testing.T) {
		t.Parallel()
		NewUser(t).Run(Script(repo, `echo two >in; echo TOO >out`, order)).Want(run.Failed, run.ReasonChecks)
	})
}

func TestTheCommitOfASparseCheckoutKeepsTheOtherFiles(t *testing.T) {
	t.Parallel()
	repo := Repo(t, Files{"api/a": "a\n", "web/w": "w\n"})
	NewUser(t).Run(Script(repo, `echo more >>api/a`, Order{
		"workspaceSource": Order{"type": "git", "repository": repo, "sparse": []string{"api"}},
		"checks":          Checks(clean + ` && git cat-file -e HEAD:web/w && git show HEAD:api/a | grep more`),
	})).Want(run.Passed, "")
}

func TestTheFirstFilesOfARepositoryAreCommitted(t *testing.T) {
	t.Parallel()
	repo := t.TempDir()
	Sh(t, repo, "git init -q")
	NewUser(t).Run(Script(repo, `echo a >a`, Order{"checks": Checks(clean + ` && git cat-file -e HEAD:a`)})).Want(run.Passed, "")
}

// withSubmodule returns a repository whose submodule lib has two commits, and is at the second.
func withSubmodule(t *testing.T) (repo, lib string) {
	lib = Repo(t, Files{"v": "1\n", "old": "old\n", "same": "same\n"})
	Sh(t, lib, "git rm -q old")
	Commit(t, lib, Files{"v": "2\n", "new": "new\n"})
	repo = Repo(t, Files{"a": "a\n"})
	Sh(t, repo, `git -c protocol.file.allow=always submodule -q add "$1" lib; git commit -qm lib`, lib)
	return repo, lib
}

func TestAnEditInASubmoduleIsCommittedThere(t *testing.T) {
	t.Parallel()
	repo, _ := withSubmodule(t)
	NewUser(t).Run(Script(repo, `echo 3 >lib/v; echo b >a`, Order{
		"workspaceSource": Order{"type": "git", "repository": repo},
		"checks":          Checks(clean + ` && cd lib && ` + clean + ` && git show HEAD:v | grep 3`),
	})).Want(run.Passed, "")
}

// withLFS returns a repository as git-lfs leaves one: with pointers in its commit, and content on disk.
func withLFS(t *testing.T) string {
	repo := Repo(t, Files{".gitattributes": "*.dat filter=lfs diff=lfs merge=lfs -text\n"})
	Sh(t, repo, `for f in x y; do
		printf '%s\0data' $f >content
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 6\n' $(sha256sum <content | cut -c-64) >$f.dat
		git add $f.dat; mv content $f.dat
	done; git commit -qm data`)
	return repo
}

func TestAnLFSFileIsCommittedAsItsPointer(t *testing.T) {
	t.Parallel()
	NewUser(t).Run(Script(withLFS(t), `printf 'c\0d' >x.dat; echo new >z.dat`, Order{
		"checks": Checks(clean + ` && git diff --exit-code && for f in x z; do git show HEAD:$f.dat | grep $(sha256sum <$f.dat | cut -c-64) || exit; done`),
	})).Want(run.Passed, "")
}

func TestALargeFileIsCommittedForTheChecks(t *testing.T) {
	t.Parallel()
	repo := Repo(t, Files{".gitattributes": "*.bin filter=lfs\n"})
	checks := Checks(
		"git fsck --no-progress && git show HEAD:plain | cmp - plain",
		`git show HEAD:large.bin | grep "oid sha256:$(sha256sum large.bin | cut -c1-64)"`,
	)
	NewUser(t).Run(Script(repo, "seq 1500000 >plain; cp plain twin; cp plain large.bin", Order{"checks": checks})).Want(run.Passed, "")
}
