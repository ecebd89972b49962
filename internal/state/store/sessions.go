package store

import (
	"context"
	"net/http"
	"time"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

// AddLink stores a sign-in link for the token with an id, or with "" for the data directory's owner.
func (q Queries) AddLink(ctx context.Context, secret, tokenID string, expires time.Time) error {
	if tokenID != "" {
		return q.addSession(ctx, "link", secret, tokenID, expires)
	}
	return q.exec(ctx, `INSERT INTO sessions VALUES ($1, 'link', '', $2)`, access.Hash(secret), millis(expires))
}

// AddSession stores a browser's session, which acts as the token with an id.
func (q Queries) AddSession(ctx context.Context, secret, tokenID string, expires time.Time) error {
	return q.addSession(ctx, "session", secret, tokenID, expires)
}

func (q Queries) addSession(ctx context.Context, kind, secret, tokenID string, expires time.Time) error {
	if err := q.exec(ctx, `DELETE FROM sessions WHERE expires_at <= $1`, millis(time.Now())); err != nil {
		return err
	}
	return q.exec(ctx, `INSERT INTO sessions VALUES ($1, $2, COALESCE((SELECT hash FROM tokens WHERE id = $3), 'revoked'), $4)`, access.Hash(secret), kind, tokenID, millis(expires))
}

// SpendLink uses up a sign-in link, and returns its token. Of all who bring one link, one gets it.
func (q Queries) SpendLink(ctx context.Context, secret string) (access.Token, error) {
	now := time.Now()
	spent := problem.New(http.StatusUnauthorized, "this link was used already, or has expired; get another with: drydock console")
	hash, err := one(ctx, q, spent, plain[string], `DELETE FROM sessions WHERE hash = $1 AND kind = 'link' AND expires_at > $2 RETURNING token_hash`, access.Hash(secret), millis(now))
	if err != nil {
		return access.Token{}, err
	}
	if hash == "" {
		return q.ownersToken(ctx, now)
	}
	return one(ctx, q, spent, token, `SELECT `+tokenColumns+` FROM tokens WHERE hash = $1 AND (expires_at = 0 OR expires_at > $2)`, hash, millis(now))
}

// ownersToken stands behind the sessions of the data directory's owner, who has no token, so that
// those can be revoked like any other. Nobody knows its value.
func (q Queries) ownersToken(ctx context.Context, now time.Time) (access.Token, error) {
	t, value := access.NewToken("sign-in links", access.DefaultProject, access.Admin, now)
	return one(ctx, q, problem.NotFound("token", "tok_console"), token, `INSERT INTO tokens (`+tokenColumns+`, hash) VALUES ('tok_console', $1, $2, $3, $4, 0, $5)
		ON CONFLICT (id) DO UPDATE SET name = excluded.name RETURNING `+tokenColumns, t.Name, t.Project, t.Scope, millis(now), access.Hash(value))
}

// Session finds the token that a session acts as. One that has ended is a problem with status 401.
func (q Queries) Session(ctx context.Context, secret string) (access.Token, error) {
	return one(ctx, q, problem.New(http.StatusUnauthorized, "the session has ended; sign in again"), token, `SELECT `+tokenColumns+` FROM tokens WHERE (expires_at = 0 OR expires_at > $2)
		AND hash = (SELECT token_hash FROM sessions WHERE sessions.hash = $1 AND kind = 'session' AND sessions.expires_at > $2)`, access.Hash(secret), millis(time.Now()))
}

// EndSession deletes a session, if there is one.
func (q Queries) EndSession(ctx context.Context, secret string) error {
	return q.exec(ctx, `DELETE FROM sessions WHERE hash = $1`, access.Hash(secret))
}
