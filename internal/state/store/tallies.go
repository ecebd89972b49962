package store

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// tallyBatch is how many runs one transaction counts. The scheduler waits for it.
	tallyBatch = 250
	// An agent reports its own usage, and must not be able to overflow a sum.
	maxAmount = 1e12
)

// amounts returns what a finished run adds to each tally.
func amounts(r run.Run) map[string]int64 {
	sane := func(v float64) int64 { return int64(math.Round(min(max(v, 0), maxAmount))) }
	all := map[string]int64{"status " + string(r.Status): 1, "tokens": sane(float64(r.Usage.Tokens()))}
	if r.Status == run.Passed && r.Proof.IsProven() {
		all["proven"] = 1
	}
	if cost := r.Usage.CostUSD; cost != nil {
		all["microdollars"] = sane(*cost * 1e6)
	}
	if r.Usage.CostEstimated {
		all["estimated"] = 1
	}
	for stage, ms := range r.TimingsMs {
		all["ms "+stage], all["runs "+stage] = ms, 1
	}
	return all
}

type untallied struct {
	id, project         string
	state               struct{ Run run.Run }
	tallied             map[string]int64
	finished, talliedAt int64
}

func (q Queries) untallied(ctx context.Context, limit int) ([]untallied, error) {
	return query(ctx, q, func(u *untallied) []any {
		return []any{&u.id, &u.project, document{&u.state}, document{&u.tallied}, &u.finished, &u.talliedAt}
	}, `SELECT id, project, state, tallied, finished_at, tallied_at FROM runs WHERE phase = 'final' AND tallied_at <> finished_at ORDER BY finished_at DESC LIMIT $1`, limit)
}

// Tally adds some of the runs that have ended to the hourly sums, newest first, and reports whether
// there may be more. A run that ends twice, as when its pull request is tried again, counts as it ended last.
func (s *Store) Tally(ctx context.Context) (more bool, err error) {
	if waiting, err := s.untallied(ctx, 1); err != nil || len(waiting) == 0 {
		return false, err
	}
	err = s.Transact(ctx, func(q Queries) error {
		runs, err := q.untallied(ctx, tallyBatch)
		more = len(runs) == tallyBatch
		if err != nil {
			return err
		}
		type key struct {
			project, name string
			hour          int64
		}
		sums, hour := map[key]int64{}, time.Hour.Milliseconds()
		for _, u := range runs {
			now := amounts(u.state.Run)
			for name, amount := range u.tallied {
				sums[key{u.project, name, u.talliedAt / hour * hour}] -= amount
			}
			for name, amount := range now {
				sums[key{u.project, name, u.finished / hour * hour}] += amount
			}
			if err := q.exec(ctx, `UPDATE runs SET tallied = $2, tallied_at = $3 WHERE id = $1`, u.id, encode(now), u.finished); err != nil {
				return err
			}
		}
		for k, amount := range sums {
			err := q.exec(ctx, `INSERT INTO tallies VALUES ($1, $2, $3, $4)
				ON CONFLICT (project, hour_start, name) DO UPDATE SET amount = tallies.amount + excluded.amount`, k.project, k.hour, k.name, amount)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return more, err
}

// Periods sums a project's tallies over count periods of whole hours, the first of which starts at since.
func (q Queries) Periods(ctx context.Context, project string, since time.Time, length time.Duration, count int) ([]api.Period, error) {
	type sum struct {
		period, amount int64
		name           string
	}
	sums, err := query(ctx, q, func(s *sum) []any { return []any{&s.period, &s.name, &s.amount} },
		`SELECT (hour_start - $2) / $3, name, CAST(SUM(amount) AS BIGINT) FROM tallies WHERE project = $1 AND hour_start >= $2 AND hour_start < $4 GROUP BY 1, 2`,
		project, since.UnixMilli(), length.Milliseconds(), since.Add(time.Duration(count)*length).UnixMilli())
	periods := make([]api.Period, count)
	for i := range periods {
		periods[i] = api.Period{Start: since.Add(time.Duration(i) * length).UTC(), Statuses: map[string]int64{}, StageMs: map[string]int64{}, StageRuns: map[string]int64{}}
	}
	for _, s := range sums {
		if s.amount == 0 {
			continue
		}
		switch kind, name, _ := strings.Cut(s.name, " "); kind {
		case "status":
			periods[s.period].Statuses[name] = s.amount
		case "ms":
			periods[s.period].StageMs[name] = s.amount
		case "runs":
			periods[s.period].StageRuns[name] = s.amount
		case "proven":
			periods[s.period].Proven = s.amount
		case "tokens":
			periods[s.period].Tokens = s.amount
		case "estimated":
			periods[s.period].CostEstimated = s.amount > 0
		case "microdollars":
			periods[s.period].CostUSD = float64(s.amount) / 1e6
		}
	}
	return periods, err
}
