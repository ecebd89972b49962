package store

import (
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

func sessionsFollowTheirToken(t *testing.T, s *Store) {
	ctx, later, earlier := t.Context(), time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	refused := func(what string) func(access.Token, error) {
		return func(_ access.Token, err error) {
			t.Helper()
			if !problem.Is(err, http.StatusUnauthorized) {
				t.Errorf("%s: %v", what, err)
			}
		}
	}
	token, value := access.NewToken("t", access.DefaultProject, access.Read, time.Now())
	must(t, s.PutToken(ctx, token, value))
	must(t, s.AddSession(ctx, "session", token.ID, later))
	must(t, s.AddLink(ctx, "link", token.ID, later))
	must(t, s.AddLink(ctx, "unused", token.ID, later))
	must(t, s.AddLink(ctx, "of nobody", "tok_gone", later))
	if got, err := s.Session(ctx, "session"); err != nil || got.ID != token.ID {
		t.Errorf("the session is %v: %v", got, err)
	}
	refused("a link as a session")(s.Session(ctx, "link"))
	refused("a session as a link")(s.SpendLink(ctx, "session"))
	refused("a link of a token that is gone")(s.SpendLink(ctx, "of nobody"))
	must(t, s.AddSession(ctx, "old", token.ID, earlier))
	refused("an old session")(s.Session(ctx, "old"))
	must(t, s.AddLink(ctx, "old link", "", earlier))
	refused("an old link")(s.SpendLink(ctx, "old link"))

	var spent atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if got, err := s.SpendLink(ctx, "link"); err == nil && got.ID == token.ID {
				spent.Add(1)
			}
		})
	}
	if all.Wait(); spent.Load() != 1 {
		t.Errorf("one link signed in %d times", spent.Load())
	}

	must(t, s.PutToken(ctx, token, "another value"))
	refused("a session of the token's earlier value")(s.Session(ctx, "session"))
	refused("a link of the token's earlier value")(s.SpendLink(ctx, "unused"))

	expired, value := access.NewToken("t", access.DefaultProject, access.Read, earlier)
	expired.ExpiresAt = earlier
	must(t, s.PutToken(ctx, expired, value))
	must(t, s.AddSession(ctx, "outlived", expired.ID, later))
	refused("a session of an expired token")(s.Session(ctx, "outlived"))

	for _, name := range []string{"first", "second"} {
		must(t, s.AddLink(ctx, "owner", "", later))
		owner, err := s.SpendLink(ctx, "owner")
		if must(t, err); !owner.Allows(access.Operator) {
			t.Errorf("the owner's link gave %v", owner)
		}
		must(t, s.AddSession(ctx, name, owner.ID, later))
	}
	owner, err := s.Session(ctx, "first")
	must(t, err)
	must(t, s.RevokeToken(ctx, "", owner.ID))
	refused("the owner's session, once revoked")(s.Session(ctx, "second"))
}

func eachRunIsTalliedOnce(t *testing.T, s *Store) {
	const project, runs = "tallied", tallyBatch + 10
	ctx, start := t.Context(), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	must(t, s.EnsureProject(ctx, project))
	var last Record
	must(t, s.Transact(ctx, func(q Queries) error {
		for range runs {
			o := order.Order{Attempts: 1}
			last = Record{State: run.New(run.NewID(), project, o, start), Owner: ServerOwner}
			must(t, q.InsertRun(ctx, last, o))
			last.Run.Status, last.Run.FinishedAt = run.Error, start.Add(90*time.Minute)
			last.Run.TimingsMs["execute"], last.Run.Usage = 100, run.Usage{InputTokens: 2, OutputTokens: 1, CostUSD: new(0.25)}
			must(t, q.SaveRun(ctx, last))
		}
		return nil
	}))
	tally := func() {
		var replicas sync.WaitGroup
		for range 3 {
			replicas.Go(func() {
				for more := true; more; {
					var err error
					if more, err = s.Tally(ctx); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		replicas.Wait()
	}
	tally()
	// One ends again a day later, with a cost that nobody could have.
	last.Run.Status, last.Run.FinishedAt, last.Run.Usage.CostUSD = run.Passed, start.Add(25*time.Hour), new(1e300)
	must(t, s.SaveRun(ctx, last))
	tally()
	_, err := s.DeleteFinished(ctx, project, time.Now())
	must(t, err)

	days, err := s.Periods(ctx, project, start, 24*time.Hour, 3)
	must(t, err)
	if d := days[0]; !maps.Equal(d.Statuses, map[string]int64{"error": runs - 1}) || d.CostUSD != 0.25*(runs-1) || d.Tokens != 3*(runs-1) || d.StageMs["execute"] != 100*(runs-1) || d.StageRuns["execute"] != runs-1 {
		t.Errorf("the first day is %+v", d)
	}
	if !maps.Equal(days[1].Statuses, map[string]int64{"passed": 1}) || days[1].CostUSD != maxAmount/1e6 || len(days[2].Statuses) > 0 {
		t.Errorf("the next are %+v", days[1:])
	}
	if others, err := s.Periods(ctx, access.DefaultProject, start, 24*time.Hour, 1); err != nil || len(others[0].Statuses) > 0 {
		t.Errorf("another project has %+v: %v", others, err)
	}
}
