package store

import (
	"context"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

func project(p *access.Project) []any { return []any{&p.Name, document{&p.Quota}} }

// Projects lists every project.
func (q Queries) Projects(ctx context.Context) ([]access.Project, error) {
	return query(ctx, q, project, `SELECT name, quota FROM projects ORDER BY name`)
}

// Project reads a project.
func (q Queries) Project(ctx context.Context, name string) (access.Project, error) {
	return one(ctx, q, problem.NotFound("project", name), project, `SELECT name, quota FROM projects WHERE name = $1`, name)
}

// EnsureProject creates a project unless it exists.
func (q Queries) EnsureProject(ctx context.Context, name string) error {
	return q.exec(ctx, `INSERT INTO projects VALUES ($1, '{}', 0) ON CONFLICT (name) DO NOTHING`, name)
}

// PutProject creates a project, or replaces its quota.
func (q Queries) PutProject(ctx context.Context, p access.Project) error {
	return q.exec(ctx, `INSERT INTO projects VALUES ($1, $2, 0) ON CONFLICT (name) DO UPDATE SET quota = excluded.quota`, p.Name, encode(p.Quota))
}
