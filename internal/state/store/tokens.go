package store

import (
	"context"
	"net/http"
	"time"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

const tokenColumns = "id, name, project, scope, created_at, expires_at"

func token(t *access.Token) []any {
	return []any{&t.ID, &t.Name, &t.Project, &t.Scope, instant{&t.CreatedAt}, instant{&t.ExpiresAt}}
}

// PutToken stores a token's hash. One with the same id gets the new value.
func (q Queries) PutToken(ctx context.Context, t access.Token, value string) error {
	return q.exec(ctx, `INSERT INTO tokens (`+tokenColumns+`, hash) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET hash = excluded.hash`,
		t.ID, t.Name, t.Project, t.Scope, millis(t.CreatedAt), millis(t.ExpiresAt), access.Hash(value))
}

// Authenticate finds the token with this value. An unknown or expired one is a problem with status 401.
func (q Queries) Authenticate(ctx context.Context, value string) (access.Token, error) {
	return one(ctx, q, problem.New(http.StatusUnauthorized, "the token is missing, unknown, expired or revoked; send Authorization: Bearer …, or set DRYDOCK_TOKEN"), token, `SELECT `+tokenColumns+` FROM tokens WHERE hash = $1 AND (expires_at = 0 OR expires_at > $2)`, access.Hash(value), millis(time.Now()))
}

// Tokens lists a project's tokens, or with "" every project's.
func (q Queries) Tokens(ctx context.Context, project string) ([]access.Token, error) {
	return query(ctx, q, token, `SELECT `+tokenColumns+` FROM tokens WHERE $1 IN ('', project) ORDER BY project, created_at`, project)
}

// RevokeToken deletes one of a project's tokens, or with "" one of any project's.
func (q Queries) RevokeToken(ctx context.Context, project, id string) error {
	return q.execOn(ctx, problem.NotFound("token", id), `DELETE FROM tokens WHERE $1 IN ('', project) AND id = $2`, project, id)
}
