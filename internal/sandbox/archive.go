package sandbox

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Each exports paths under root, and calls visit for each file and symbolic link among them. The
// headers come from the box, so visit checks their names and sizes.
func (b *Box) Each(ctx context.Context, root string, paths []string, visit func(*tar.Header, io.Reader) error) error {
	return b.eachMember(ctx, wire.OpExport, root, paths, func(h *tar.Header, content io.Reader) error {
		if h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeSymlink {
			return nil
		}
		return visit(h, content)
	})
}

func (b *Box) eachMember(ctx context.Context, op wire.Op, root string, paths []string, visit func(*tar.Header, io.Reader) error) error {
	return Pipe(func(w io.Writer) error { return b.export(ctx, op, root, paths, w) }, func(r io.Reader) error {
		members := tar.NewReader(r)
		for {
			h, err := members.Next()
			if errors.Is(err, io.EOF) {
				_, err = io.Copy(io.Discard, r)
				return err
			}
			if err == nil {
				err = visit(h, members)
			}
			if err != nil {
				return err
			}
		}
	})
}

// Put imports under root whatever fill writes.
func (b *Box) Put(ctx context.Context, root string, fill func(*tar.Writer) error) error {
	return withArchive(fill, func(r io.Reader) error { return b.Import(ctx, root, r) })
}

// withArchive has consume read the tar that fill writes.
func withArchive(fill func(*tar.Writer) error, consume func(io.Reader) error) error {
	return Pipe(func(w io.Writer) error {
		members := tar.NewWriter(w)
		if err := fill(members); err != nil {
			return err
		}
		return members.Close()
	}, consume)
}

// Date makes Put and Import give a regular file this time, and not the current one.
func Date(h *tar.Header, t time.Time) {
	h.Format, h.ModTime, h.PAXRecords = tar.FormatPAX, t, map[string]string{archive.TimeRecord: "1"}
}

// Pipe joins a producer to a consumer, and returns the error of whichever failed first.
func Pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	var both errgroup.Group
	both.Go(func() error {
		err := produce(w)
		w.CloseWithError(err)
		return err
	})
	both.Go(func() error {
		err := consume(r)
		r.CloseWithError(err)
		return err
	})
	return both.Wait()
}
