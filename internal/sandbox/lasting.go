package sandbox

import (
	"archive/tar"
	"context"
	"fmt"
	"io"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Staging is a directory of a box, through which files are replaced all or nothing. One call at a time may use it.
type Staging struct {
	Box       *Box
	Root, Dir string
}

// Replace is Remove of gone and then Put. After an error such as a full disk, no path has changed. After
// success the change outlasts a power cut. If the box is killed meanwhile, Resume makes it one or the other.
func (s Staging) Replace(ctx context.Context, gone []string, fill func(*tar.Writer) error) error {
	return withArchive(fill, func(archive io.Reader) error {
		req := wire.Request{Op: wire.OpReplace, Root: s.Root, Dir: wire.Raw(s.Dir), Paths: raw(gone...)}
		if _, err := s.Box.call(ctx, req, archive, nil); err != nil {
			return fmt.Errorf("write in %s: %w", s.Root, err)
		}
		return nil
	})
}

// Resume finishes or drops the Replace that an earlier box on the same files was killed in, or that ran out of room halfway.
func (s Staging) Resume(ctx context.Context) error {
	if _, err := s.Box.call(ctx, wire.Request{Op: wire.OpResume, Root: s.Root, Dir: wire.Raw(s.Dir)}, nil, nil); err != nil {
		return fmt.Errorf("finish an interrupted write in %s: %w", s.Root, err)
	}
	return nil
}

// Sync makes paths under root, as they are or as missing, outlast a power cut; with none, all of root.
// Only a box with a Spec.Name promises that.
func (b *Box) Sync(ctx context.Context, root string, paths ...string) error {
	if _, err := b.call(ctx, wire.Request{Op: wire.OpSync, Root: root, Paths: raw(paths...)}, nil, nil); err != nil {
		return fmt.Errorf("flush %s to the disk: %w", root, err)
	}
	return nil
}
