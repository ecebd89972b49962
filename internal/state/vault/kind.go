package vault

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/drydock/drydock/internal/state/store"
)

// Kind is a sort of stored thing that holds a credential, and so is sealed whole. It is apart from
// the secrets, so no order can ask for it.
type Kind[T any] string

// Put stores a value, in place of any with that name.
func (k Kind[T]) Put(ctx context.Context, v *Vault, project, name string, value T) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return store.Kind[[]byte](k).Put(ctx, v.db, project, name, v.aead.Seal(nil, nil, plain, k.place(project, name)))
}

// Get reads a value. A missing one is a problem with status 404.
func (k Kind[T]) Get(ctx context.Context, v *Vault, project, name string) (value T, err error) {
	sealed, err := store.Kind[[]byte](k).Get(ctx, v.db, project, name)
	if err != nil {
		return value, err
	}
	return k.open(v, project, name, sealed)
}

// Noun is the word for the kind.
func (k Kind[T]) Noun() string { return string(k) }

// Version returns a text that changes each time a value is stored. It comes from the sealed bytes, so it tells nothing of the value.
func (k Kind[T]) Version(ctx context.Context, q store.Queries, project, name string) (string, error) {
	return store.Kind[[]byte](k).Version(ctx, q, project, name)
}

// List reads all of a project's values, by name.
func (k Kind[T]) List(ctx context.Context, v *Vault, project string) ([]T, error) {
	objects, err := store.Kind[[]byte](k).List(ctx, v.db, project)
	values := make([]T, len(objects))
	for i := 0; i < len(objects) && err == nil; i++ {
		values[i], err = k.open(v, project, objects[i].Name, objects[i].Value)
	}
	return values, err
}

// Delete removes a value. A missing one is a problem with status 404.
func (k Kind[T]) Delete(ctx context.Context, v *Vault, project, name string) error {
	return store.Kind[[]byte](k).Delete(ctx, v.db, project, name)
}

func (k Kind[T]) open(v *Vault, project, name string, sealed []byte) (value T, err error) {
	plain, err := v.aead.Open(nil, nil, sealed, k.place(project, name))
	if err != nil {
		return value, fmt.Errorf("%s %q was stored under another key; restore that key, or store it again", string(k), name)
	}
	return value, json.Unmarshal(plain, &value)
}

func (k Kind[T]) place(project, name string) []byte { return place(string(k)+":"+project, name) }
