package store

import (
	"context"
	"database/sql"
	"strings"
	"testing"
	"time"
)

// explainer notes how SQLite would carry out each query.
type explainer struct {
	*sql.DB
	steps []string
}

func (e *explainer) QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error) {
	steps, err := query(ctx, Queries{db: e.DB}, func(step *string) []any { return []any{new(any), new(any), new(any), step} }, "EXPLAIN QUERY PLAN "+statement, args...)
	if e.steps = append(e.steps, steps...); err != nil {
		return nil, err
	}
	return e.DB.QueryContext(ctx, statement, args...)
}

func TestWhatASchedulerAsksAllTheTimeReadsNoFinishedRun(t *testing.T) {
	ctx, e := t.Context(), &explainer{DB: sqlite(t).db}
	q := Queries{db: e}
	_, _ = q.Lines(ctx, ServerOwner)
	_, _ = q.Loads(ctx)
	_, _ = q.Overdue(ctx, ServerOwner, time.Now())
	_, _ = q.Unfinished(ctx, ServerOwner)
	_, _ = q.CommandOwners(ctx)
	reads := 0
	for _, step := range e.steps {
		if !strings.Contains(step, " runs") {
			continue
		}
		if reads++; !strings.Contains(step, "INDEX runs_active") && !strings.Contains(step, "INDEX runs_queued") {
			t.Error(step)
		}
	}
	if reads < 8 {
		t.Errorf("only %q were explained", e.steps)
	}
}
