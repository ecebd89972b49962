package local

import (
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// Fork implements sandbox.Forker. Only the overlay's upper layer is copied, so the cost is the change's.
func (b *box) Fork(to string) error {
	upper := filepath.Join(stateDir, jail.UpperDir)
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	if err := makeOwned(filepath.Join(to, stateDir)); err != nil {
		return err
	}
	return tree.Copy(filepath.Join(b.dir, upper), filepath.Join(to, upper))
}
