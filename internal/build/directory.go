package build

import (
	"context"
	"io"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/pkg/order"
)

// resolveDirectory needs to read nothing, since admission pinned each archive.
func resolveDirectory(from order.Source) source.Resolved {
	digests := []string{order.SourceDirectory}
	for _, f := range from.Files {
		digests = append(digests, f.Source.SHA256)
	}
	return source.Resolved{Key: digest.Of(digests), Origin: "directory " + from.Path, Pinned: from}
}

func (b *Builder) unpackDirectory(ctx context.Context, s *snapshot.Snapshot, from order.Source) (err error) {
	layers := make([]*io.SectionReader, len(from.Files))
	for i, f := range from.Files {
		if layers[i], err = b.Content(ctx, f); err != nil {
			return err
		}
	}
	checkout, err := source.Unpack(ctx, layers, s.Workspace(), s.Base().GitDir, int64(b.Order.Limits.Disk))
	if err != nil {
		return sourceFault(err)
	}
	s.Commit, s.Tree = checkout.Commit, checkout.Tree
	return nil
}
