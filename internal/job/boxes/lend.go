package boxes

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"

	"github.com/drydock/drydock/internal/agent/personal"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// Lend writes a user's own files in the box. Those in its workspace never become part of its change, whatever git is told.
func (b *Box) Lend(ctx context.Context, files []personal.File) error {
	byRoot := map[string][]personal.File{}
	for _, f := range files {
		var root string
		if root, f.Path = place(order.File{Path: f.Path}); root == sandbox.Workspace {
			b.lent = append(b.lent, f.Path)
		}
		byRoot[root] = append(byRoot[root], f)
	}
	for root, files := range byRoot {
		if err := b.Put(ctx, root, func(w *tar.Writer) error { return addOwnFiles(w, files) }); err != nil {
			return fmt.Errorf("write your own instructions and skills: %w", err)
		}
	}
	return nil
}

func addOwnFiles(w *tar.Writer, files []personal.File) error {
	for _, f := range files {
		mode := int64(0o644)
		if f.Executable {
			mode = 0o755
		}
		if err := addFile(w, f.Path, mode, int64(len(f.Content)), bytes.NewReader(f.Content)); err != nil {
			return err
		}
	}
	return nil
}
