// Package vault keeps secrets encrypted in the database, under the installation's key.
//
// One random key is the root. The key that seals secrets and the key that signs receipts are both
// derived from it, so there is one thing to back up and to hand to a cluster.
package vault

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"net/http"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
)

// MaxBytes bounds one secret.
const MaxBytes = 64 << 10

// Secrets holds the sealed values.
const Secrets store.Kind[[]byte] = "secret"

// Vault stores and reveals secrets.
type Vault struct {
	db   store.Queries
	aead cipher.AEAD
}

// New returns the vault in a database.
func New(db store.Queries, key Key) (*Vault, error) {
	block, err := aes.NewCipher(key.derive("secrets"))
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Vault{db: db, aead: aead}, err
}

// Set stores a secret, in place of any with that name.
func (v *Vault) Set(ctx context.Context, project, name string, value []byte) error {
	var ps input.Problems
	order.CheckName(&ps, "name", name)
	if len(value) == 0 || len(value) > MaxBytes {
		ps.Add("value", "a secret is from 1 byte to %d KiB long", MaxBytes>>10)
	}
	if len(ps) > 0 {
		return ps
	}
	return Secrets.Put(ctx, v.db, project, name, v.aead.Seal(nil, nil, value, place(project, name)))
}

// Reveal returns the values of those secrets that exist. It is for workers; no API gives one out.
func (v *Vault) Reveal(ctx context.Context, project string, names ...string) (map[string][]byte, error) {
	values := map[string][]byte{}
	for _, name := range names {
		sealed, err := Secrets.Get(ctx, v.db, project, name)
		if problem.Is(err, http.StatusNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		if values[name], err = v.aead.Open(nil, nil, sealed, place(project, name)); err != nil {
			return nil, fmt.Errorf("secret %q was stored under another key; restore that key, or set the secret again", name)
		}
	}
	return values, nil
}

// In returns the vault as a transaction sees it.
func (v *Vault) In(tx store.Queries) *Vault { return &Vault{db: tx, aead: v.aead} }

// Has reports whether a secret exists.
func (v *Vault) Has(ctx context.Context, project, name string) (bool, error) {
	_, err := Secrets.Get(ctx, v.db, project, name)
	if problem.Is(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil, err
}

// List names a project's secrets.
func (v *Vault) List(ctx context.Context, project string) ([]api.Secret, error) {
	objects, err := Secrets.List(ctx, v.db, project)
	entries := make([]api.Secret, len(objects))
	for i, o := range objects {
		entries[i] = api.Secret{Name: o.Name, UpdatedAt: o.UpdatedAt}
	}
	return entries, err
}

// Delete removes a secret.
func (v *Vault) Delete(ctx context.Context, project, name string) error {
	return Secrets.Delete(ctx, v.db, project, name)
}

// place binds a sealed value to its row, so that it cannot be moved to another project or name.
func place(project, name string) []byte { return []byte(project + "/" + name) }
