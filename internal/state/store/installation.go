package store

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

const installations Kind[Installation] = "installation"

// Installation ties a database to its blob store and its key, so that replicas cannot be given others.
type Installation struct {
	ID  string `json:"id"`
	Key string `json:"key"` // A fingerprint.
}

// Installation returns the database's identity. The first to ask gives it one, with this key.
func (s *Store) Installation(ctx context.Context, key string) (i Installation, err error) {
	err = s.Transact(ctx, func(q Queries) error {
		if i, err = installations.Get(ctx, q, access.DefaultProject, ""); !problem.Is(err, http.StatusNotFound) {
			return err
		}
		i = Installation{ID: rand.Text(), Key: key}
		return q.SetInstallation(ctx, i)
	})
	return i, err
}

// SetInstallation replaces that identity, as a restore does.
func (q Queries) SetInstallation(ctx context.Context, i Installation) error {
	return installations.Put(ctx, q, access.DefaultProject, "", i)
}
