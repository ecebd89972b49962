package vault_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/internal/testkit/statetest"
)

const sealed store.Kind[[]byte] = "secret"

func TestASecretOpensOnlyInItsOwnRowAndWithItsKey(t *testing.T) {
	s, ctx, value := statetest.New(t), t.Context(), []byte("a value to keep")
	statetest.Must(t, s.Store.EnsureProject(ctx, "other"))
	statetest.Must(t, s.Vault.Set(ctx, "default", "KEY", value))
	if got, err := s.Vault.Reveal(ctx, "default", "KEY", "MISSING"); err != nil || len(got) != 1 || !bytes.Equal(got["KEY"], value) {
		t.Fatalf("%q, %v", got, err)
	}
	row, err := sealed.Get(ctx, s.Store.Queries, "default", "KEY")
	if err != nil || bytes.Contains(row, value) {
		t.Fatalf("the database has %q, %v", row, err)
	}

	for _, to := range [][2]string{{"other", "KEY"}, {"default", "RENAMED"}} {
		statetest.Must(t, sealed.Put(ctx, s.Store.Queries, to[0], to[1], row))
		if got, err := s.Vault.Reveal(ctx, to[0], to[1]); err == nil {
			t.Errorf("copied to %v, it reads %q", to, got)
		}
	}
	another, err := vault.New(s.Store.Queries, "another key of enough characters")
	statetest.Must(t, err)
	if _, err := another.Reveal(ctx, "default", "KEY"); err == nil || !strings.Contains(err.Error(), "another key") {
		t.Errorf("got %v", err)
	}
}

func TestNoOrderCanAskForACredentialAsASecret(t *testing.T) {
	const tokens vault.Kind[string] = "token"
	s, ctx := statetest.New(t), t.Context()
	statetest.Must(t, tokens.Put(ctx, s.Vault, "default", "forge", "value"))
	if got, err := tokens.Get(ctx, s.Vault, "default", "forge"); err != nil || got != "value" {
		t.Errorf("%q, %v", got, err)
	}
	if got, err := s.Vault.Reveal(ctx, "default", "forge"); err != nil || len(got) > 0 {
		t.Errorf("%q, %v", got, err)
	}
}

func TestCommandsThatStartTogetherGetOneKey(t *testing.T) {
	file, keys := filepath.Join(t.TempDir(), "key"), make([]vault.Key, 8)
	var loading sync.WaitGroup
	for i := range keys {
		loading.Go(func() {
			var err error
			if keys[i], err = vault.LoadKey(file); err != nil {
				t.Error(err)
			}
		})
	}
	loading.Wait()
	info, err := os.Stat(file)
	if err != nil || info.Mode().Perm() != 0o600 || len(slices.Compact(keys)) != 1 {
		t.Errorf("%v, %v, %d keys", err, info, len(slices.Compact(keys)))
	}
}
