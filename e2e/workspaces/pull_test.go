package workspaces_test

import (
	"fmt"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// pulling is a workspace, w, on a directory of the user's.
type pulling struct{ *User }

func newPulling(t *testing.T, u *User, files Files) pulling {
	u.Dir = Repo(t, files)
	u.Must("workspace", "create", "--source", ".", "--name", "w")
	return pulling{u}
}

func (p pulling) sh(script string) string {
	p.T.Helper()
	return p.Must("workspace", "exec", "w", "--", "set -e; "+script)
}

func (p pulling) submitted(name string) string {
	p.T.Helper()
	r := p.Drydock("workspace", "submit", name, "--check", "true", "--json").Want(run.Passed, "")
	if head := Sh(p.T, p.Dir, "git rev-parse HEAD"); r.BaseCommit != head {
		p.T.Errorf("submitted on %s, not %s", r.BaseCommit, head)
	}
	return fmt.Sprint(r.ChangedFiles)
}

func TestPullKeepsTheWorkAndMovesTheBase(t *testing.T) {
	t.Parallel()
	p := newPulling(t, localUser(t), Files{"a": "1\n2\n3\n4\n5\n", "old": "", ".gitignore": "*.local\n"})
	Contains(t, p.Must("workspace", "pull", "w"), "already up to date")
	p.sh("sed -i s/1/mine/ a; echo key >x.local; echo note >~/note")
	Sh(t, p.Dir, "sed -i s/5/theirs/ a; rm old; echo b >b; echo c >c; git add -A; git commit -qm second")
	p.sh("echo staged >>a; git add a; sed -i /staged/d a")
	Contains(t, p.Drydock("workspace", "pull", "w").Stderr, `the version of "a" that is staged`)
	p.sh("git add a")
	Contains(t, p.Must("workspace", "pull", "w"), "changed 4 files")
	equal(t, p.sh("cat a x.local ~/note; git status --short; git log -1 --format=%s; git fsck --no-dangling"), "mine\n2\n3\n4\ntheirs\nkey\nnote\n M a\nsecond\n")
	Contains(t, p.Must("workspace", "log", "w"), "pull to")
	Contains(t, p.Must("workspace", "show", "w"), Sh(t, p.Dir, "git rev-parse HEAD"))

	// Only the workspace's own work is submitted, also by a fork, and once the cache has lost the new snapshot.
	p.sh("rm c")
	p.Must("workspace", "suspend", "w")
	p.Must("gc", "--all", "--older-than", "1ms")
	p.Must("workspace", "fork", "w", "--name", "f")
	equal(t, p.submitted("f"), "[a c]")

	// Commits that were made there get a merge.
	p.sh("git commit -qam own")
	Commit(t, p.Dir, Files{"a": "1\n2\n3\n4\ntheirs\nmore\n"})
	p.Must("workspace", "pull", "w")
	equal(t, p.sh("git status --short; git log --merges --format=%s; git diff --name-only HEAD^2; git fsck --no-dangling"), "chore: merge the source's new commits\na\nc\n")
	equal(t, p.submitted("w"), "[a c]")
}

func TestPullLosesNothing(t *testing.T) {
	t.Parallel()
	s := NewUser(t).Serve()
	p := newPulling(t, s.Remote(AdminToken), Files{"a": "one\n", ".gitignore": "*.local\n"})
	p.sh("echo mine >a; git commit -qam own; echo key >x.local")
	Sh(t, p.Dir, "echo theirs >a; echo shared >x.local; git add -f a x.local; git commit -qm second")
	Contains(t, p.Drydock("workspace", "pull", "w").Stderr, `pulling would destroy "x.local"`)
	equal(t, p.sh("cat a x.local; rm x.local"), "mine\nkey\n")

	pulled := p.Drydock("workspace", "pull", "w", "HEAD")
	equal(t, pulled.Code, 1)
	Contains(t, pulled.Stdout, "conflict a: both changed")
	Contains(t, p.sh("cat a; git status"), "theirs\n=======\nmine\n", "still merging")
	p.Drydock("workspace", "submit", "w", "--check", "true", "--json").Want(run.Failed, run.ReasonConflict)
	p.sh("echo both >a; git commit -qa --no-edit; git rev-parse HEAD^2")
	equal(t, p.submitted("w"), "[a]")

	Contains(t, s.Do(AdminToken, "POST /v1/workspaces/w/pull", "").Body, "use the drydock command")
	forged := Order{"upload": Order{"type": "local", "path": "/", "upload": fmt.Sprintf("%064d", 0)}}
	Contains(t, s.Do(AdminToken, "POST /v1/workspaces/w/pull", JSON(forged)).Body, "does not read its own disk")
}
