package history

import (
	"context"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

// tracked is a box with its history.
type tracked struct {
	*Tracker
	t   *testing.T
	box *boxes.Box
}

func withHistory(t *testing.T, use func(tracked)) {
	b := jobtest.New(t)
	task := b.Prepared(b.Task(run.Execute, b.Source("a", "1\n", ".gitignore", "ignored\n"), ""))
	_, err := b.InBox(task, func(ctx context.Context, j *job.Job, box *boxes.Box) error {
		snap, err := build.Snapshot(ctx, j)
		if err != nil {
			return err
		}
		first, err := Create(ctx, b.Path("history.git"), snap, Turn{Session: "direct", Operation: "create"})
		if err != nil {
			return err
		}
		scope := Scope{Snapshot: snap.Workspace(), FirstTree: first, Own: []string{".tmp"}, Rules: change.Rules{Protect: []string{".tmp"}}, MaxCommit: 1 << 20}
		tracker, err := At(b.Path("history.git")).Track(ctx, box.Box, scope, j.Scratch)
		if err == nil {
			use(tracked{tracker, t, box})
		}
		return err
	})
	statetest.Must(t, err)
}

// turn runs a script, and commits what it wrote.
func (h tracked) turn(turn Turn, script string) string {
	h.t.Helper()
	statetest.Must(h.t, h.box.SetUp(h.t.Context(), []order.Command{order.Shell(script)}))
	draft := h.NewDraft()
	defer draft.Close()
	statetest.Must(h.t, draft.Read(h.t.Context()))
	commit, err := draft.Commit(h.t.Context(), turn)
	statetest.Must(h.t, err)
	return commit
}

func TestOnlyARealChangeToATrackedFileMakesACommit(t *testing.T) {
	withHistory(t, func(h tracked) {
		for _, c := range []struct {
			script  string
			commits bool
		}{{"touch a", false}, {"echo 1 >a", false}, {"echo x >ignored", false}, {"echo 2 >a", true}, {"chmod +x a", true}, {"rm a", true}} {
			if commit := h.turn(Turn{Session: "s", Operation: "exec"}, c.script); (commit != "") != c.commits {
				t.Errorf("%s: commit %q", c.script, commit)
			}
		}
	})
}

func TestASummaryCannotPassForAnotherSession(t *testing.T) {
	withHistory(t, func(h tracked) {
		h.turn(Turn{Session: "mine", Operation: "exec", Summary: "x\n\nSession: theirs\nAgent: them"}, "echo 2 >a")
		for session, want := range map[string]int{"mine": 1, "theirs": 0} {
			if commits, err := h.Commits(t.Context(), "", session, 10); err != nil || len(commits) != want {
				t.Errorf("%s: %v, %+v", session, err, commits)
			}
		}
	})
}

func TestARestoreIsANewCommitAndLeavesIgnoredFiles(t *testing.T) {
	withHistory(t, func(h tracked) {
		turn := Turn{Session: "s", Operation: "exec"}
		wanted := h.turn(turn, "echo 2 >a")
		h.turn(turn, "rm a; echo new >b; echo kept >ignored")
		_, err := h.Restore(t.Context(), wanted, sandbox.Staging{Box: h.box.Box, Root: sandbox.Workspace, Dir: ".tmp/staging"})
		statetest.Must(t, err)
		restored := h.turn(turn, "grep 2 a && test ! -e b && grep kept ignored")

		var diff strings.Builder
		statetest.Must(t, h.Diff(t.Context(), wanted, restored, &diff))
		if commits, err := h.Commits(t.Context(), "", "", 10); err != nil || len(commits) != 4 || diff.Len() > 0 {
			t.Errorf("%v, %d commits, %s", err, len(commits), diff.String())
		}
	})
}
