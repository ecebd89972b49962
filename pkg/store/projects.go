package store

import "context"

// DefaultProject holds the runs of the command line, and of a server's first token.
const DefaultProject = "default"

// Project is a tenant. Nothing of one project is visible to another.
type Project struct {
	Name  string `json:"name"`
	Quota Quota  `json:"quota"`
}

// Quota is what a project may use.
type Quota struct {
	Concurrency int `json:"concurrency,omitempty"`
}

// Projects lists every project.
func (q Queries) Projects(ctx context.Context) ([]Project, error) {
	return query(ctx, q, func(p *Project) []any { return []any{&p.Name, document{&p.Quota}} }, `SELECT name, quota FROM projects ORDER BY name`)
}
