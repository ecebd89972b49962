package store

import (
	"context"
	"time"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

// LockQueue makes transactions that admit or start runs take turns.
func (q Queries) LockQueue(ctx context.Context) error {
	return q.exec(ctx, `UPDATE locks SET taken = taken + 1 WHERE name = 'queue'`)
}

// CountQueued adds to the length of a project's queue, and returns the new length.
func (q Queries) CountQueued(ctx context.Context, project string, more int) (int, error) {
	return one(ctx, q, problem.NotFound("project", project), plain[int], `UPDATE projects SET queued = queued + $2 WHERE name = $1 RETURNING queued`, project, more)
}

// Load is how many of a project's runs wait, and how many are under way.
type Load struct {
	Project        string
	Queued, Active int64
}

// Loads returns every project's load.
func (q Queries) Loads(ctx context.Context) ([]Load, error) {
	return query(ctx, q, func(l *Load) []any { return []any{&l.Project, &l.Queued, &l.Active} },
		`SELECT name, queued, (SELECT COUNT(*) FROM runs WHERE phase = 'active' AND project = name) FROM projects`)
}

// Active lists an owner's runs that have left the queue and not ended.
func (q Queries) Active(ctx context.Context, owner string) ([]string, error) {
	return query(ctx, q, plain[string], `SELECT id FROM runs WHERE phase = 'active' AND owner = $1`, owner)
}

// Line is one project's place in an owner's queue.
type Line struct {
	Project access.Project
	Active  int    // Its runs that have left the queue and not ended.
	Next    string // The id of its first queued run, or empty.
}

// Lines returns every project's place in an owner's queue.
func (q Queries) Lines(ctx context.Context, owner string) ([]Line, error) {
	return query(ctx, q, func(l *Line) []any { return []any{&l.Project.Name, document{&l.Project.Quota}, &l.Active, &l.Next} },
		`SELECT name, quota,
			(SELECT COUNT(*) FROM runs WHERE phase = 'active' AND owner = $1 AND project = name),
			COALESCE((SELECT id FROM runs WHERE phase = 'queued' AND owner = $1 AND project = name ORDER BY priority DESC, id LIMIT 1), '')
		FROM projects`, owner)
}

// Overdue lists an owner's runs that need a tick.
func (q Queries) Overdue(ctx context.Context, owner string, now time.Time) ([]string, error) {
	return query(ctx, q, plain[string], `SELECT id FROM runs WHERE phase = 'active' AND owner = $1 AND due_at <= $2 ORDER BY due_at LIMIT 1000`, owner, millis(now))
}

// Unfinished lists an owner's runs that have not ended.
func (q Queries) Unfinished(ctx context.Context, owner string) ([]string, error) {
	return query(ctx, q, plain[string], `SELECT id FROM runs WHERE phase = 'queued' AND owner = $1
		UNION ALL SELECT id FROM runs WHERE phase = 'active' AND owner = $1`, owner)
}

// ServerOwner owns the runs of a server, whose replicas share one bus. Every other owner is one
// command's process, and its name sorts before this one.
const ServerOwner = "server"

// CommandOwners lists the commands that have unfinished runs.
func (q Queries) CommandOwners(ctx context.Context) ([]string, error) {
	return query(ctx, q, plain[string], `SELECT owner FROM runs WHERE phase = 'queued' AND owner < $1
		UNION SELECT owner FROM runs WHERE phase = 'active' AND owner < $1`, ServerOwner)
}
