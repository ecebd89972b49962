package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// Record is a run's row.
type Record struct {
	run.State
	Owner  string // Whose bus carries its tasks: one command's, or the server's.
	Events int64  // How many it has announced.
}

const recordColumns = "state, owner, events"

func record(r *Record) []any { return []any{document{&r.State}, &r.Owner, &r.Events} }

func phase(s run.Status) string {
	switch {
	case s == run.Queued:
		return "queued"
	case s.Final():
		return "final"
	}
	return "active"
}

// InsertRun stores a new run with its order.
func (q Queries) InsertRun(ctx context.Context, r Record, o order.Order) error {
	err := q.exec(ctx, `INSERT INTO runs (id, project, owner, status, phase, priority, agent, due_at, finished_at, events, state, words)
		VALUES ($1, $2, $3, $4, $5, $6, $7, 0, 0, $8, $9, $10)`,
		r.Run.ID, r.Project, r.Owner, r.Run.Status, phase(r.Run.Status), o.Priority, r.Run.Agent, r.Events, encode(r.State),
		searchable(r.Run.Title, r.Run.Agent, r.Run.Source))
	if err != nil {
		return err
	}
	for name, value := range o.Labels {
		if err := q.exec(ctx, `INSERT INTO labels VALUES ($1, $2, $3)`, r.Run.ID, name, value); err != nil {
			return err
		}
	}
	key := sql.NullString{String: o.IdempotencyKey, Valid: o.IdempotencyKey != ""}
	return q.exec(ctx, `INSERT INTO orders VALUES ($1, $2, $3, $4)`, r.Run.ID, r.Project, key, string(o.JSON()))
}

// SaveRun stores a run's new state.
func (q Queries) SaveRun(ctx context.Context, r Record) error {
	return q.exec(ctx, `UPDATE runs SET owner = $2, status = $3, phase = $4, due_at = $5, finished_at = $6, events = $7, state = $8 WHERE id = $1`,
		r.Run.ID, r.Owner, r.Run.Status, phase(r.Run.Status), millis(r.Due()), millis(r.Run.FinishedAt), r.Events, encode(r.State))
}

// Run reads a run of any project.
func (q Queries) Run(ctx context.Context, id string) (Record, error) {
	return one(ctx, q, problem.NotFound("run", id), record, `SELECT `+recordColumns+` FROM runs WHERE id = $1`+q.forUpdate, id)
}

// BareRun reads what is known of a run without its state, for when that is unreadable.
func (q Queries) BareRun(ctx context.Context, id string) (Record, error) {
	r, err := one(ctx, q, problem.NotFound("run", id), func(r *Record) []any { return []any{&r.Project, &r.Run.Status, &r.Run.Agent, &r.Owner, &r.Events} },
		`SELECT project, status, agent, owner, events FROM runs WHERE id = $1`+q.forUpdate, id)
	// A state without a duration could not be read back.
	standIn := order.Order{Agent: order.Agent{Type: r.Run.Agent}, Limits: order.Limits{Duration: order.Duration(time.Second)}}
	bare := run.New(id, r.Project, standIn, time.Time{})
	bare.Run.Status = r.Run.Status
	r.State = bare
	return r, err
}

// ProjectRun reads a run as a project sees it: another project's does not exist.
func (q Queries) ProjectRun(ctx context.Context, project, id string) (Record, error) {
	return one(ctx, q, problem.NotFound("run", id), record, `SELECT `+recordColumns+` FROM runs WHERE id = $1 AND project = $2`+q.forUpdate, id, project)
}

// RunByKey finds the run that an idempotency key started.
func (q Queries) RunByKey(ctx context.Context, project, key string) (Record, error) {
	return one(ctx, q, problem.NotFound("run with the key", key), record, `SELECT `+recordColumns+` FROM runs WHERE id = (SELECT run_id FROM orders WHERE project = $1 AND idempotency_key = $2)`, project, key)
}

// Order reads the order that a run carries out.
func (q Queries) Order(ctx context.Context, runID string) (order.Order, error) {
	return one(ctx, q, problem.NotFound("run", runID), decoded[order.Order], `SELECT body FROM orders WHERE run_id = $1`, runID)
}

// Filter selects runs. Zero fields select all.
type Filter struct {
	Project string
	Status  run.Status
	Agent   string
	Labels  map[string]string
	Words   []string // Each must be in the title, the agent or the source, in any letter case.
	Prefix  string   // Of the id.
	Before  string   // Only runs older than the one with this id.
	Limit   int
}

// Runs lists runs, newest first.
func (q Queries) Runs(ctx context.Context, f Filter) ([]Record, error) {
	conditions, args := []string{"1 = 1"}, []any{f.Limit}
	where := func(condition string, values ...string) {
		if values[0] == "" {
			return
		}
		for _, value := range values {
			args = append(args, value)
			condition = strings.Replace(condition, "?", fmt.Sprintf("$%d", len(args)), 1)
		}
		conditions = append(conditions, condition)
	}
	where("project = ?", f.Project)
	where("status = ?", string(f.Status))
	where("agent = ?", f.Agent)
	for _, word := range f.Words {
		where(`words LIKE ? ESCAPE '\'`, containing(word))
	}
	from, id := "runs", "id"
	for name, value := range f.Labels {
		if id == "id" { // Its index has the matches in order, however few or many they are.
			from, id = "labels CROSS JOIN runs", "run_id"
			where("id = run_id AND name = ? AND value = ?", name, value)
		} else {
			where("EXISTS (SELECT 1 FROM labels other WHERE other.run_id = id AND other.name = ? AND other.value = ?)", name, value)
		}
	}
	where(id+" < ?", f.Before)
	where("id >= ? AND id <= ?", f.Prefix, f.Prefix+strings.Repeat("z", 30))
	return query(ctx, q, record, `SELECT `+recordColumns+` FROM `+from+` WHERE `+strings.Join(conditions, " AND ")+` ORDER BY `+id+` DESC LIMIT $1`, args...)
}

// DeleteFinished removes a project's runs that ended before a time, and returns how many.
func (q Queries) DeleteFinished(ctx context.Context, project string, before time.Time) (int64, error) {
	return q.execCounting(ctx, `DELETE FROM runs WHERE phase = 'final' AND project = $1 AND finished_at < $2`, project, millis(before))
}

// LabelsOfFinished returns the values of one label on the runs that DeleteFinished would remove.
func (q Queries) LabelsOfFinished(ctx context.Context, project, name string, before time.Time) ([]string, error) {
	return query(ctx, q, plain[string], `SELECT DISTINCT value FROM runs CROSS JOIN labels
		WHERE phase = 'final' AND project = $1 AND finished_at < $2 AND run_id = id AND name = $3`, project, millis(before), name)
}

// LastActive returns when the last of the runs with a label ended, which is now if one has not. With no run it is the zero time.
func (q Queries) LastActive(ctx context.Context, project, name, value string, now time.Time) (time.Time, error) {
	return one(ctx, q, nil, func(t *time.Time) []any { return []any{instant{t}} }, `SELECT MAX(CASE WHEN phase = 'final' THEN finished_at ELSE $4 END)
		FROM labels CROSS JOIN runs WHERE name = $2 AND value = $3 AND id = run_id AND project = $1`, project, name, value, millis(now))
}

// AddEvent stores a run's next lifecycle event.
func (q Queries) AddEvent(ctx context.Context, sequence int64, event run.Announcement) error {
	return q.exec(ctx, `INSERT INTO events VALUES ($1, $2, $3)`, event.Subject, sequence, encode(event))
}

// Events reads a run's lifecycle events after a sequence number, oldest first.
func (q Queries) Events(ctx context.Context, runID string, after int64) ([]run.Announcement, error) {
	return query(ctx, q, decoded[run.Announcement], `SELECT body FROM events WHERE run_id = $1 AND sequence > $2 ORDER BY sequence`, runID, after)
}
