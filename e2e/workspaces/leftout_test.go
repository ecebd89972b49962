package workspaces_test

import (
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

func (s *space) restore(commit string) {
	s.t.Helper()
	must[workspace.Written](s.t)(s.Restore(s.t.Context(), commit))
}

const everRecorded = "git -C .state log --format= --name-only | LC_ALL=C sort -u | xargs"

func TestHistoryNeitherRecordsNorRemovesWhatWasIgnored(t *testing.T) {
	t.Parallel()
	s := newSpace(t, Files{"a": ""})
	first := s.log()[0].ID
	s.sh(`printf '.env\nout/\n' >.gitignore; echo pw >.env; mkdir -p out/deep; echo pw >out/deep/key`)
	ruled := s.log()[0].ID
	s.restore(first)
	s.sh("test ! -e .gitignore; echo more >>.env; echo 1 >a; git add -A")
	s.server.Stop(syscall.SIGKILL)
	s.server = s.server.Restart()

	submitted := must[run.Run](t)(s.Submit(t.Context(), workspace.Submission{}))
	ended := must[run.Run](t)(s.server.Client(AdminToken).Wait(t.Context(), submitted.ID))
	patch := s.server.Remote(AdminToken).Must("diff", ended.ID)
	Contains(t, patch, "+1")
	Lacks(t, patch, "pw")

	s.restore(ruled)
	equal(t, s.sh("cat .env out/deep/key; "+everRecorded), "pw\nmore\npw\n.gitignore a")
	s.sh("echo out/ >.gitignore") // By hand, it is meant.
	equal(t, s.sh(everRecorded), ".env .gitignore a")
}

func TestHistoryFollowsTheIgnoreRules(t *testing.T) {
	t.Parallel()
	s := newSpace(t, Files{".gitignore": "build/\nlogs/*\n!logs/keep\n*.o\n!*.o/\n"})
	s.sh("mkdir build logs old; touch build/x logs/x a.o old/tracked")
	s.sh("rm -r build a.o; touch build logs/keep; mkdir a.o; touch a.o/in")
	s.sh("echo old/ >>.gitignore; touch old/untracked")
	s.sh("echo 1 >old/tracked")
	equal(t, s.sh("git -C .state ls-tree -r --name-only HEAD | xargs; git -C .state show HEAD:old/tracked"), ".gitignore a.o/in build logs/keep old/tracked\n1")
	s.sh("rm .gitignore")
	equal(t, s.sh("git -C .state ls-tree -r --name-only HEAD | xargs"), "a.o/in build logs/keep logs/x old/tracked old/untracked")
}

func TestHistoryLeavesOutWhatWasDeletedAndThenIgnored(t *testing.T) {
	t.Parallel()
	s := newSpace(t, Files{"config": "sample"})
	s.sh("rm config; echo config >.gitignore; echo private >>.git/info/exclude")
	s.sh("echo password | tee config private")
	Lacks(t, s.sh("git -C .state log -p"), "password")
}

func TestHistoryTakesAllOfALargeTurn(t *testing.T) {
	t.Parallel()
	s := newSpace(t, nil)
	s.sh("truncate -s 130M one two; truncate -s 257M too-large")
	equal(t, s.sh(everRecorded), "one two")
}

func TestHistoryAndTemplatesKeepModes(t *testing.T) {
	t.Parallel()
	server := NewUser(t).Serve()
	private := inline(Files{"shipped": "1"})[0]
	private["mode"] = "0600"
	saveTemplate(t, server, Order{"id": "t", "files": []Order{private}})
	s := create(t, server, Order{"template": "t"})
	const modes = "stat -c %a shipped edited deleted script dir | xargs"
	s.sh("umask 077; echo 1 >edited; echo 1 >deleted; echo 1 >script; chmod u+x script; mkdir dir; echo 1 >dir/file")
	equal(t, s.sh(modes), "600 600 600 700 700")
	before := s.log()[0].ID
	s.sh("echo 2 >edited; rm -r shipped deleted dir; chmod -x script")
	equal(t, s.Suspend(t.Context()), nil)
	s.restore(before)
	equal(t, s.sh(modes), "600 600 600 700 700")
}

func TestAnEditToASecretFileIsKept(t *testing.T) {
	t.Parallel()
	server := NewUser(t).Serve()
	admin := server.Remote(AdminToken)
	admin.Pipe("the-first-value", "secret", "set", "TOKEN")
	fromSecret := func(path string) Order {
		return Order{"path": path, "source": Order{"kind": "secret", "name": "TOKEN"}}
	}
	saveTemplate(t, server, Order{"id": "t", "files": []Order{fromSecret(".env"), fromSecret("~/.netrc"), fromSecret("untouched"), fromSecret("dir/key")}})
	s := create(t, server, Order{"template": "t", "workspaceSource": Order{"type": "template", "templateId": "t"}})
	state := func() string {
		return s.sh("cp ~/.netrc /tmp/netrc; for f in .env /tmp/netrc untouched; do tr -d - <$f; echo; done; rm /tmp/netrc")
	}
	s.write(".env", "mine")
	s.sh("printf +more >>~/.netrc; rm -r dir; echo flat >dir")
	admin.Pipe("the-second-value", "secret", "set", "TOKEN")
	s.server.Stop(syscall.SIGKILL)
	s.server = s.server.Restart()
	equal(t, state(), "mine\nthesecondvalue+more\nthesecondvalue")
	s.sh("rm .env")
	equal(t, s.Suspend(t.Context()), nil)
	admin.Pipe("the-third-value", "secret", "set", "TOKEN")
	equal(t, state(), "thethirdvalue\nthethirdvalue+more\nthethirdvalue")
	equal(t, s.sh("cat dir; "+everRecorded), "flat\ndir")
}
