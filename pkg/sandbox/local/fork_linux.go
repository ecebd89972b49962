package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/tree"
	"github.com/drydock/drydock/pkg/runtime/jail"
)

// Fork implements sandbox.Provider. Only the overlay's upper layer is copied, so the cost is the change's.
func (p *Provider) Fork(from, to string) error {
	upper := filepath.Join(stateDir, jail.UpperDir)
	if _, err := os.Lstat(filepath.Join(from, upper)); errors.Is(err, fs.ErrNotExist) {
		return nil // It never started.
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	if err := makeOwned(filepath.Join(to, stateDir)); err != nil {
		return err
	}
	return tree.Copy(filepath.Join(from, upper), filepath.Join(to, upper))
}
