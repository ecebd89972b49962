// Package statetest gives a test a real database, bus and vault of its own: SQLite and an embedded NATS.
package statetest

import (
	"path/filepath"
	"testing"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
)

// State is closed when its test ends.
type State struct {
	Store    *store.Store
	Vault    *vault.Vault
	Bus      *bus.Bus
	Database string // The SQLite file.
}

// New starts them.
func New(t testing.TB) State {
	t.Helper()
	dir := t.TempDir()
	s := State{Database: filepath.Join(dir, "db")}
	var err error
	s.Store, err = store.OpenSQLite(t.Context(), s.Database)
	Must(t, err)
	t.Cleanup(func() { Must(t, s.Store.Close()) })
	embedded, err := bus.Embed(bus.EmbeddedConfig{Dir: filepath.Join(dir, "nats"), Mode: bus.Command, Host: "127.0.0.1", Port: -1, Token: "test"})
	Must(t, err)
	t.Cleanup(embedded.Close)
	s.Bus, err = embedded.Connect()
	Must(t, err)
	t.Cleanup(s.Bus.Close)
	key, err := vault.LoadKey(filepath.Join(dir, "key"))
	Must(t, err)
	s.Vault, err = vault.New(s.Store.Queries, key)
	Must(t, err)
	return s
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
