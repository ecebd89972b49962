package gateway

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/score"
)

const (
	suites store.Kind[score.Suite] = "suite"
	// keptExecutions are a suite's, as they stood when some of its runs were last deleted.
	keptExecutions store.Kind[[]score.Execution] = "suite executions"
	// suiteSilence is how long an unfinished suite can go without a run before it counts as interrupted.
	suiteSilence = 2 * time.Minute
)

func (g *Gateway) suiteRoutes() {
	route(g, access.Read, "GET /v1/suites", huma.Operation{OperationID: "listSuites", Summary: "List suites, newest first"}, g.listSuites)
	route(g, access.Read, "GET /v1/suites/{id}", huma.Operation{OperationID: "getSuite", Summary: "Read a suite's matrix and standings, as they stand"}, g.getSuite)
	route(g, access.Submit, "PUT /v1/suites/{id}", conditional(huma.Operation{OperationID: "saveSuite", Summary: "Store a suite's shape. Its executions are the runs with its labels"}), g.saveSuite)
	route(g, access.Admin, "DELETE /v1/suites/{id}", conditional(huma.Operation{OperationID: "deleteSuite", Summary: "Forget a suite, and leave its runs"}), g.deleteSuite)
}

type suiteInput struct {
	IDPath
	Body score.Suite
}

func (g *Gateway) saveSuite(ctx context.Context, project string, in *suiteInput) (*none, error) {
	var ps input.Problems
	s := in.Body
	s.ID = in.ID
	for field, names := range map[string][]string{"id": {s.ID}, "cases": s.Cases, "runners": s.Runners} {
		for _, name := range names {
			order.CheckName(&ps, field, name)
		}
	}
	if s.Size() > score.MaxExecutions || len(s.Runners) > 1000 {
		ps.Add("cases", "a suite can have %d executions, and 1000 runners", score.MaxExecutions)
	}
	if len(ps) > 0 {
		return nil, ps
	}
	return nil, g.transactIfUnchanged(ctx, suites, project, s.ID, func(q store.Queries) error { return suites.Put(ctx, q, project, s.ID, s) })
}

func (g *Gateway) deleteSuite(ctx context.Context, project string, in *IDPath) (*none, error) {
	return nil, g.transactIfUnchanged(ctx, suites, project, in.ID, func(q store.Queries) error {
		if err := keptExecutions.Delete(ctx, q, project, in.ID); err != nil && !problem.Is(err, http.StatusNotFound) {
			return err
		}
		return suites.Delete(ctx, q, project, in.ID)
	})
}

func (g *Gateway) listSuites(ctx context.Context, project string, _ *none) (*body[[]score.Suite], error) {
	stored, err := suites.List(ctx, g.Store.Queries, project)
	if err != nil {
		return nil, err
	}
	all := make([]score.Suite, len(stored))
	for i, s := range stored {
		if all[i], err = g.suiteNow(ctx, s, time.Now()); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b score.Suite) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return reply(all, nil)
}

// suiteNow finds out whether a suite was interrupted without a word, as when its command was killed.
func (g *Gateway) suiteNow(ctx context.Context, stored store.Object[score.Suite], now time.Time) (score.Suite, error) {
	s := stored.Value
	if !s.FinishedAt.IsZero() || s.Interrupted || now.Sub(stored.UpdatedAt) < suiteSilence {
		return s, nil
	}
	active, err := g.Store.LastActive(ctx, stored.Project, score.SuiteLabel, s.ID, now)
	s.Interrupted = now.Sub(active) >= suiteSilence
	return s, err
}

func (g *Gateway) getSuite(ctx context.Context, project string, in *IDPath) (*tagged[score.Results], error) {
	return readTagged(ctx, g, suites, project, in.ID, func() (none score.Results, _ error) {
		stored, err := suites.Read(ctx, g.Store.Queries, project, in.ID)
		if err != nil {
			return none, err
		}
		s, err := g.suiteNow(ctx, stored, time.Now())
		if err != nil {
			return none, err
		}
		known, err := g.executions(ctx, project, in.ID)
		return score.Tally(s, known), err
	})
}

// executions returns those of a suite that have started: from their runs, or as they were kept.
func (g *Gateway) executions(ctx context.Context, project, id string) (map[score.Cell]score.Execution, error) {
	latest, err := g.executionsWithRuns(ctx, project, id)
	if err != nil {
		return nil, err
	}
	kept, err := keptExecutions.Get(ctx, g.Store.Queries, project, id)
	if err != nil && !problem.Is(err, http.StatusNotFound) {
		return nil, err
	}
	for _, e := range kept {
		if current := latest[e.Cell]; current.RunID != e.RunID && current.Tries <= e.Tries {
			e.RunDeleted = true
			latest[e.Cell] = e
		}
	}
	return latest, nil
}

func (g *Gateway) executionsWithRuns(ctx context.Context, project, id string) (map[score.Cell]score.Execution, error) {
	latest := map[score.Cell]score.Execution{}
	filter := store.Filter{Project: project, Labels: map[string]string{score.SuiteLabel: id}, Limit: 500}
	for {
		page, err := g.Store.Runs(ctx, filter)
		if err != nil || len(page) == 0 {
			return latest, err
		}
		for _, r := range page {
			// A run that someone continued or ran again has the labels too. It is newer, and does not count.
			if e := score.Of(r.Run); e.Tries >= latest[e.Cell].Tries {
				latest[e.Cell] = e
			}
			filter.Before = r.Run.ID
		}
	}
}

// DeleteRuns removes a project's runs that ended before a time, and returns how many. Their suites keep their results.
func (g *Gateway) DeleteRuns(ctx context.Context, project string, before time.Time) (int64, error) {
	ids, err := g.Store.LabelsOfFinished(ctx, project, score.SuiteLabel, before)
	if err != nil {
		return 0, err
	}
	for _, id := range ids {
		if err := g.keepExecutions(ctx, project, id); err != nil {
			return 0, fmt.Errorf("keep the results of %s: %w", id, err)
		}
	}
	return g.Store.DeleteFinished(ctx, project, before)
}

func (g *Gateway) keepExecutions(ctx context.Context, project, id string) error {
	if _, err := suites.Get(ctx, g.Store.Queries, project, id); problem.Is(err, http.StatusNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	known, err := g.executions(ctx, project, id)
	if err != nil {
		return err
	}
	return keptExecutions.Put(ctx, g.Store.Queries, project, id, slices.Collect(maps.Values(known)))
}
