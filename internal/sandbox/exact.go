package sandbox

import (
	"archive/tar"
	"context"
	"io"
	"slices"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/sparse"
	"github.com/drydock/drydock/internal/sandbox/guest/files"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// pathsAtOnce keeps a request below its limit.
const pathsAtOnce = 2000

// EachExactly is Each for a copy that is to be the same as the original. It visits the files, symbolic
// links and directories that paths name, and nothing below them. Put gives those members their modes,
// times and holes, and makes hard links of the names that were one file.
func (b *Box) EachExactly(ctx context.Context, root string, paths []string, visit func(*tar.Header, io.Reader) error) error {
	firstNames := map[string]string{} // By inode.
	for batch := range slices.Chunk(paths, pathsAtOnce) {
		err := b.eachMember(ctx, wire.OpExportExactly, root, batch, func(sent *tar.Header, content io.Reader) error {
			h := &tar.Header{
				Format: tar.FormatPAX, Typeflag: sent.Typeflag, Name: sent.Name, Linkname: sent.Linkname, Size: sent.Size,
				Mode: sent.Mode & 0o7777, ModTime: sent.ModTime, PAXRecords: map[string]string{archive.ExactRecord: "1"},
			}
			inode := sent.PAXRecords[files.InodeRecord]
			if first, seen := firstNames[inode]; seen {
				h.Typeflag, h.Linkname, h.Size = tar.TypeLink, first, 0
				return visit(h, content)
			}
			if inode != "" {
				firstNames[inode] = h.Name
			}
			if length, hasHoles := sent.PAXRecords[sparse.Record]; hasHoles {
				h.PAXRecords[sparse.Record] = length
			}
			return visit(h, content)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
