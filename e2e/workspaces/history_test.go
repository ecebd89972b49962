package workspaces_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

const listing = `find . \( -name .git -o -name .state -o -name .tmp \) -prune -o \( -type l -printf '%p -> %l\n' \) -o \( -type f -printf '%p %m\n' -exec cksum {} + \) | LC_ALL=C sort`

func TestHistoryRestoresEveryTurn(t *testing.T) {
	t.Parallel()
	s := newSpace(t, Files{"a": "a\r\n", "d/e/f": "f", ".gitattributes": "* text=auto\n", ".gitignore": "*.log\n"})
	trees := map[string]string{s.log()[0].ID: s.sh(listing)}
	for _, script := range []string{
		`echo b >>a; printf '\0' >bin; : >empty`, `chmod +x a; ln -s d link`, `git mv d moved`, `rm a; mkdir a; echo in >a/in`, `rm -r a bin; echo flat >a`,
		`echo 1 >"$(printf 'new\nline "é\\')"`, `echo 1 >a`, `echo 2 >a`, `mkdir p q; echo p >p/x; echo q >q/x`, `mv p t; mv q p; mv t q`, `rm -r moved link; git checkout -q HEAD -- d`,
	} {
		s.sh(script)
		trees[s.log()[0].ID] = s.sh(listing)
	}
	s.sh("touch a; echo noise >x.log; rm x.log; git add -A; git commit -qm 'the project has its own history'; test \"$(git ls-files | grep -c '^\\.state')\" = 0")
	equal(t, len(s.log()), len(trees))
	equal(t, len(trees), 12)
	for commit, tree := range trees {
		must[workspace.Written](t)(s.Restore(t.Context(), commit[:10]))
		equal(t, s.sh(listing), tree)
	}
	Contains(t, text(s.Diff(t.Context(), "", "--output=/tmp/x")), "is not a commit")
}

func TestHistoryCannotBeRewrittenOrForged(t *testing.T) {
	t.Parallel()
	s := newSpace(t, Files{"a": ""}).session("Ada\nSession: forged")
	head := s.write("x\nAgent: forged", "x")
	s.sh(`for attack in 'git -C .state update-ref HEAD HEAD~1' 'rm -rf .state/objects' 'touch .state/hooks' 'mv .state gone' 'chmod 777 .state'; do if $attack; then exit 1; fi; done`)
	equal(t, s.sh("cd .state; git log --grep '^Agent: Ada' --format=%H; git log --grep '^[A-Za-z]*: forged' --format=%H"), head)
	equal(t, s.sh("git -C .state log -1 --format='%(trailers:keyonly,separator=%x20)'"), "Workspace Session Agent Operation")
}

func TestHistoryRestoresOverNothingThatItLacks(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Pipe("s3cr3t-token-value", "secret", "set", "TOKEN")
	server := u.Serve()
	saveTemplate(t, server, Order{"id": "t", "files": append(inline(Files{"file": "", "dir/file": "", ".gitignore": "*.db\n"}),
		Order{"path": ".env", "source": Order{"kind": "secret", "name": "TOKEN"}})})
	s := create(t, server, Order{"template": "t"})
	first := s.log()[0].ID
	for _, c := range [][3]string{
		{"rm file; mkdir file; touch file/tracked", "touch file/kept.db", "file/kept.db"},
		{"rm -r dir; echo dir >>.gitignore", "touch dir", "dir"},
		{"echo edited >file", "cat .env >>file", "file"},
	} {
		s.sh(c[0])
		s.sh(c[1])
		before := s.sh(listing)
		_, err := s.Restore(t.Context(), first)
		Contains(t, fmt.Sprint(err), fmt.Sprintf("would destroy %q", c[2]))
		equal(t, s.sh(listing), before)
		s.sh("rm " + c[2])
		must[workspace.Written](t)(s.Restore(t.Context(), first))
	}
}

func TestHistoryHoldsNoSecret(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Pipe("s3cr3t-token-value", "secret", "set", "TOKEN")
	server := u.Serve()
	saveTemplate(t, server, Order{
		"id": "t", "files": []Order{{"path": ".env", "source": Order{"kind": "secret", "name": "TOKEN"}}}, "init_commands": []string{"wc -c <.env >length"},
	})
	s := create(t, server, Order{"template": "t"})
	equal(t, s.sh("cat length .env; cp .env copy; echo fine >fine"), "18\n******************")
	equal(t, s.sh("git -C .state log --format= --name-only"), "fine\nlength")
	s.sh("rm copy")
	equal(t, s.Suspend(t.Context()), nil)
	Lacks(t, JSON(ReadTree(t, u.Home)), "s3cr3t")
	equal(t, s.sh("wc -c <.env"), "18")
	Contains(t, u.Drydock("secret", "delete", "TOKEN").Stderr, "in use")
}

func TestForkIsApartFromItsParent(t *testing.T) {
	t.Parallel()
	parent := newSpace(t, Files{"edited": "0", "deleted": "", "replaced/old": "", ".gitignore": "ignored\n"})
	parent.sh(`echo 1 >edited; rm -r deleted replaced; mkdir -p replaced ~/ro; echo n >replaced/new; truncate -s 50G ignored; echo h >~/ro/h; ln ~/ro/h ~/twin; chmod -R a-w ~/ro; git commit -qam work`)
	state := "mv ignored /workspace/.git/; " + listing + "; mv .git/ignored .; git log --format=%s; cat ~/ro/h; stat -c %h ~/twin"
	before := parent.sh(state)
	made := must[workspace.Workspace](t)(parent.Fork(t.Context(), workspace.Fork{Name: "fork"}))
	fork := &space{parent.server.Client(AdminToken).Workspace("fork", ""), t, parent.server, made.ID}
	parent.sh("echo parent >>edited")
	equal(t, fork.sh(state), before)
	fork.sh("echo fork >>edited")
	equal(t, parent.sh("cat edited"), "1\nparent")
	equal(t, parent.Delete(t.Context()), nil)
	log := fork.log()
	equal(t, fmt.Sprint(log[0].Workspace == made.ID, log[1].Operation, log[2].Workspace == parent.id), "trueforktrue")
	equal(t, fork.sh("git -C .state fsck --no-dangling 2>&1; cat edited"), "1\nfork")
}

func TestKillLosesNothingOfTwentySessions(t *testing.T) {
	const sessions, turns = 20, 50
	s := newSpace(t, nil)
	var done atomic.Int64
	var commits sync.Map // Each one that was acknowledged, with its file.
	var writers sync.WaitGroup
	halfway := make(chan struct{})
	for i := range sessions {
		own := s.session(fmt.Sprint("s", i))
		writers.Go(func() {
			for turn := range turns {
				file := fmt.Sprintf("s%d/%d", i, turn)
				Eventually(t, file, func() bool {
					commit, err := writeBy(t.Context(), own, file, turn%2 == 0)
					if commit != "" {
						commits.Store(commit, file)
					}
					return err == nil
				})
				if done.Add(1) == sessions*turns/2 {
					close(halfway)
				}
			}
		})
	}
	<-halfway
	s.server.Stop(syscall.SIGKILL)
	s.server = s.server.Restart()
	writers.Wait()

	log := s.log()
	for _, c := range log[:len(log)-1] {
		file, acknowledged := commits.LoadAndDelete(c.ID)
		if len(c.Files) != 1 || !strings.HasPrefix(c.Files[0], c.Agent+"/") || acknowledged && file != c.Files[0] {
			t.Errorf("%+v", c)
		}
	}
	for commit := range commits.Range {
		t.Errorf("%s was acknowledged, and is not in the log", commit)
	}
	equal(t, s.sh(`git -C .state fsck --full --strict --no-dangling 2>&1; git -C .state rev-list --merges HEAD; git -C .state ls-tree -r HEAD | wc -l
		for f in s*/*; do read -r text <$f; test "$text" = $f; done; git --git-dir=.state --work-tree=. show HEAD:s19/49`), fmt.Sprint(sessions*turns, "\ns19/49"))
}

func writeBy(ctx context.Context, s *space, file string, command bool) (string, error) {
	if !command {
		written, err := s.Write(ctx, file, strings.NewReader(file+"\n"))
		return written.Commit, err
	}
	exit, err := s.Exec(ctx, workspace.Exec{Command: order.Shell("mkdir -p $(dirname " + file + ") && echo " + file + " >" + file)})
	return exit.Commit, err
}

func TestSuspendedWorkspacesHoldNoProcess(t *testing.T) {
	server := newSpace(t, Files{"a": "a"}).server
	var last *space
	for range 200 {
		last = create(t, server, Order{"template": "t", "idle": "50ms"})
	}
	last.sh("echo kept >~/note")
	equal(t, server.Client(AdminToken).Workspace(must[[]workspace.Workspace](t)(server.Client(AdminToken).Workspaces(t.Context()))[0].ID, "").Suspend(t.Context()), nil)
	Eventually(t, "all suspend", func() bool {
		return strings.Count(server.Do(AdminToken, "GET /v1/workspaces", "").Body, `"suspended"`) == 201
	})
	equal(t, fmt.Sprint(server.Boxes()), "[]")
	equal(t, last.sh("cat ~/note"), "kept")
	must[workspace.Exit](t)(last.Exec(t.Context(), workspace.Exec{Command: order.Shell("sleep 1000"), Background: true}))
	equal(t, len(server.Boxes()) > 0, true)

	brief := create(t, server, Order{"template": "t", "ttl": "1ms"})
	Eventually(t, "it is deleted", func() bool { return !isDir(server.Host.Data("workspaces", brief.id)) })
}

func isDir(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestAnAgentTakesTurns(t *testing.T) {
	t.Parallel()
	s := newSpace(t, nil)
	u := s.server.Remote(AdminToken)
	session := strings.TrimSpace(u.Must("workspace", "session", "start", s.id, "--name", "scribe", "--agent", `echo "$DRYDOCK_PROMPT" | tee -a notes; test "$DRYDOCK_PROMPT" != Fail.`))
	equal(t, u.Must("workspace", "session", "prompt", s.id, session, "One."), "One.\n")
	equal(t, s.Suspend(t.Context()), nil)
	equal(t, u.Drydock("workspace", "session", "prompt", s.id, session, "Fail.").Code, 1)
	Contains(t, u.Must("workspace", "log", s.id, "--session", session), "prompt One.", "prompt Fail.", "scribe")
	equal(t, s.sh("cat notes"), "One.\nFail.")
}

func TestASecretsOldValueStaysOutOfTheHistory(t *testing.T) {
	t.Parallel()
	server := NewUser(t).Serve()
	admin := server.Remote(AdminToken)
	admin.Pipe("the-first-value", "secret", "set", "TOKEN")
	saveTemplate(t, server, Order{"id": "t", "files": inline(Files{"a": ""})})
	s := create(t, server, Order{"template": "t", "secrets": []Order{{"name": "TOKEN", "env": "TOKEN"}}})
	s.sh("echo $TOKEN >config")
	admin.Pipe("the-second-value", "secret", "set", "TOKEN")
	admin.Must("workspace", "suspend", s.id)
	s.sh("echo more >>config")
	Lacks(t, s.sh("git -C .state log -p"), "first", "config")
	s.sh("rm config")
	s.sh("echo harmless >config")
	Contains(t, s.sh("git -C .state log -p"), "harmless")
}
