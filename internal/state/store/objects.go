package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/problem"
)

// Kind is a sort of thing that projects store by name. Its value is the word for it.
type Kind[T any] string

// Object is one stored thing.
type Object[T any] struct {
	Project   string
	Name      string
	UpdatedAt time.Time
	Value     T
}

// Put stores a value, in place of any with that name.
func (k Kind[T]) Put(ctx context.Context, q Queries, project, name string, value T) error {
	return q.exec(ctx, `INSERT INTO objects VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (project, kind, name) DO UPDATE SET updated_at = excluded.updated_at, body = excluded.body`,
		project, string(k), name, millis(time.Now()), encode(value))
}

// Get reads a value. A missing one is a problem with status 404.
func (k Kind[T]) Get(ctx context.Context, q Queries, project, name string) (T, error) {
	return one(ctx, q, problem.NotFound(string(k), name), decoded[T], `SELECT body FROM objects WHERE project = $1 AND kind = $2 AND name = $3`, project, string(k), name)
}

// Noun is the word for the kind.
func (k Kind[T]) Noun() string { return string(k) }

// Version returns a text that changes when a value does. A missing one is a problem with status 404.
func (k Kind[T]) Version(ctx context.Context, q Queries, project, name string) (string, error) {
	stored, err := Kind[json.RawMessage](k).Get(ctx, q, project, name)
	return digest.Of(stored), err
}

func object[T any](o *Object[T]) []any {
	return []any{&o.Project, &o.Name, instant{&o.UpdatedAt}, document{&o.Value}}
}

// Read is Get, with the time when the value was stored.
func (k Kind[T]) Read(ctx context.Context, q Queries, project, name string) (Object[T], error) {
	return one(ctx, q, problem.NotFound(string(k), name), object[T],
		`SELECT project, name, updated_at, body FROM objects WHERE project = $1 AND kind = $2 AND name = $3`, project, string(k), name)
}

// List reads all of a project's values, by name.
func (k Kind[T]) List(ctx context.Context, q Queries, project string) ([]Object[T], error) {
	return query(ctx, q, object[T], `SELECT project, name, updated_at, body FROM objects WHERE project = $1 AND kind = $2 ORDER BY name`, project, string(k))
}

// Delete removes a value. A missing one is a problem with status 404.
func (k Kind[T]) Delete(ctx context.Context, q Queries, project, name string) error {
	return q.execOn(ctx, problem.NotFound(string(k), name), `DELETE FROM objects WHERE project = $1 AND kind = $2 AND name = $3`, project, string(k), name)
}

// instant scans a column of Unix milliseconds.
type instant struct{ into *time.Time }

func (i instant) Scan(column any) error {
	if ms, _ := column.(int64); ms != 0 {
		*i.into = time.UnixMilli(ms).UTC()
	}
	return nil
}

// Expire removes the values of every project that were last put before a time.
func (k Kind[T]) Expire(ctx context.Context, q Queries, before time.Time) error {
	return q.exec(ctx, `DELETE FROM objects WHERE kind = $1 AND updated_at < $2`, string(k), millis(before))
}

// What a project has uploaded, by digest. Blobs are shared, so without these a project could name
// another's files by their digest alone.
const (
	UploadedBlobs   Kind[bool] = "uploaded blob"
	UploadedSources Kind[bool] = "upload"
)

// Values is List, without the names.
func (k Kind[T]) Values(ctx context.Context, q Queries, project string) ([]T, error) {
	return query(ctx, q, decoded[T], `SELECT body FROM objects WHERE project = $1 AND kind = $2 ORDER BY name`, project, string(k))
}

// Everywhere reads the values of every project.
func (k Kind[T]) Everywhere(ctx context.Context, q Queries) ([]Object[T], error) {
	return query(ctx, q, func(o *Object[T]) []any { return []any{&o.Project, &o.Name, document{&o.Value}} }, `SELECT project, name, body FROM objects WHERE kind = $1`, string(k))
}

// Count returns how many values a project has.
func (k Kind[T]) Count(ctx context.Context, q Queries, project string) (int, error) {
	return one(ctx, q, nil, plain[int], `SELECT COUNT(*) FROM objects WHERE project = $1 AND kind = $2`, project, string(k))
}
