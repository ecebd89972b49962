package store

import (
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func wordsAreFound(t *testing.T, s *Store) {
	const project = "searched"
	ctx := t.Context()
	must(t, s.EnsureProject(ctx, project))
	for title, repository := range map[string]string{"Größe of a_b at 100%": "shop", `Fix axb in C:\dir`: "billing" + strings.Repeat("g", 3000)} {
		o := order.Order{
			TaskPrompt: title, Attempts: 1, Agent: order.Agent{Type: "codex"}, Limits: order.Limits{Duration: order.Duration(time.Minute)},
			WorkspaceSource: order.Source{Type: order.SourceGit, Repository: "https://example.com/" + repository}, Labels: map[string]string{"set": "s"},
		}
		r := Record{State: run.New(run.NewID(), project, o, time.Now()), Owner: ServerOwner}
		r.Run.Status = run.Passed
		must(t, s.InsertRun(ctx, r, o))
	}
	search := func() {
		t.Helper()
		for words, want := range map[string]int{"GRÖßE": 1, "a_b": 1, "%": 1, `c:\d`: 1, "codex": 2, "codex shop": 1, "fix shop": 0, "?": 0, "billing": 1} {
			found, err := s.Runs(ctx, Filter{Project: project, Words: strings.Fields(words), Labels: map[string]string{"set": "s"}, Limit: 10})
			if err != nil || len(found) != want {
				t.Errorf("%q found %d runs, want %d: %v", words, len(found), want, err)
			}
		}
	}
	search()
	must(t, s.exec(ctx, `UPDATE runs SET words = ''`))
	must(t, fillWords(ctx, s.Queries))
	search()

	now := time.Now().Truncate(time.Millisecond)
	must(t, s.exec(ctx, `UPDATE runs SET finished_at = $1 WHERE project = $2`, millis(now.Add(-time.Hour)), project))
	if last, err := s.LastActive(ctx, project, "set", "s", now); err != nil || !last.Equal(now.Add(-time.Hour)) {
		t.Errorf("last active at %v: %v", last, err)
	}
	if last, err := s.LastActive(ctx, project, "set", "other", now); err != nil || !last.IsZero() {
		t.Errorf("with no run, last active at %v: %v", last, err)
	}
	if values, err := s.LabelsOfFinished(ctx, project, "set", now); err != nil || len(values) != 1 {
		t.Errorf("the labels are %q: %v", values, err)
	}
	_, err := s.DeleteFinished(ctx, project, now)
	must(t, err)
}
