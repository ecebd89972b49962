package sandbox

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/files"
)

// DirOf returns the directory that stands for a root in a snapshot, or in Spec.Caches.
func DirOf(root string) string { return guest.Areas[root] }

// Caches returns the box's Spec.Caches.
func (b *Box) Caches() string { return b.spec.Caches }

// copyInCaches is for a root under which they cannot be mounted.
func (b *Box) copyInCaches(ctx context.Context, root string) error {
	if b.spec.Caches == "" {
		return nil
	}
	area, err := files.Open(filepath.Join(b.spec.Caches, DirOf(root)))
	if err != nil {
		return tree.IgnoreMissing(err)
	}
	defer area.Close()
	err = Pipe(func(w io.Writer) error { return area.Pack(w, 0) }, func(r io.Reader) error { return b.unpack(ctx, root, r) })
	if err != nil {
		return fmt.Errorf("copy the caches in: %w", err)
	}
	return nil
}
