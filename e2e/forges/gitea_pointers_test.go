package forges_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestGiteaTakesPointers(t *testing.T) {
	t.Parallel()
	g := StartGitea(t)
	for name, test := range map[string]func(*testing.T, *project){"LFS files": lfsFiles, "a moved submodule": movedSubmodule} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newProject(t, g, Files{"notes": "start\n"}))
		})
	}
}

func lfsFiles(t *testing.T, p *project) {
	need.Program(t, "git-lfs")
	p.git(`git lfs install --local; git lfs track '*.dat'; for f in edited renamed gone same; do printf '%s\0' $f >$f.dat; done
		git add -A; git commit -qm Data; git push -q`)
	// Gitea sends LFS clients to its own address, so no proxy is in front of it here.
	s := newSite(t, p.URL)
	s.integrate(p.Tokens["bot"], "--type", "gitea", "--url", p.URL, "--repo", p.name)
	r := s.admin.Run(proposing(p.URL+"/"+p.name+".git", `printf 'more\0' >>edited.dat; echo new >new.dat; mv renamed.dat moved.dat; rm gone.dat`)).Want(run.Passed, "")
	equal(t, "the pull request", r.PRURL, p.pulls(1)[0].URL)
	equal(t, "what git-lfs checks out", p.git(`git fetch -q; git switch -q "$1"; git lfs fsck >&2; git status --porcelain; git lfs ls-files -n; cat *.dat`, r.PRBranch),
		"edited.dat\nmoved.dat\nnew.dat\nsame.dat\nedited\x00more\x00renamed\x00new\nsame\x00")
}

func movedSubmodule(t *testing.T, p *project) {
	lib := Repo(t, Files{"v": "1\n"})
	first := Sh(t, lib, "git rev-parse HEAD")
	pinned, later := Commit(t, lib, Files{"v": "2\n"}), Commit(t, lib, Files{"v": "3\n"})
	name := p.Host(t, lib)
	p.git(`printf '[submodule "lib"]\npath = lib\nurl = ../../%s.git\n' "$1" >.gitmodules; git add .gitmodules
		git update-index --add --cacheinfo "160000,$2,lib"; git commit -qm Lib; git push -q`, name, pinned)
	s := newSite(t, p.front)
	s.integrate(p.Tokens["bot"], "--type", "gitea", "--url", p.front, "--repo", "ada/*")
	for _, c := range []struct{ script, check, commit string }{
		{`git -C lib checkout -q HEAD~; echo pinned >>notes`, "grep -x 1 lib/v", first},
		{`git update-index --cacheinfo 160000,` + later + `,lib`, "grep -x 3 lib/v", later},
	} {
		r := s.admin.Run(proposing(p.clone, c.script, Order{"checks": Checks(c.check)})).Want(run.Passed, "")
		equal(t, "the pointer", p.git(`git fetch -q --no-recurse-submodules; git rev-parse "origin/$1:lib"`, r.PRBranch), c.commit)
	}
	p.pulls(2)
	r := s.admin.Run(proposing(p.clone, `git -C lib checkout -q HEAD~; echo more >>lib/v`)).Want(run.Error, run.ReasonForge)
	Contains(t, r.Message, "in the submodule lib")
}
