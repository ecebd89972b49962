package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/files"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

const (
	// filledFile, in a named container's State, is written once its volumes hold the snapshot. It is
	// random, so that a baseline that a node kept is not taken for that of a later filling. A copy in
	// Spec.Dir keeps a volume that is missing from passing for one that is new.
	filledFile = "filled"
	// maxBaseline bounds a baseline, and the headers of a layer.
	maxBaseline = 1 << 30
)

// eachLayered does something to both of a snapshot's roots at once, given each one's directory there.
func eachLayered(do func(root, dir string) error) error {
	var both errgroup.Group
	for _, root := range []string{Workspace, Home} {
		both.Go(func() error { return do(root, guest.Areas[root]) })
	}
	return both.Wait()
}

// Resumed reports whether a named container found its files. If not, it has only its snapshot's.
func (b *Box) Resumed() bool { return b.resumed }

// InContainer reports whether the box is a container.
func (b *Box) InContainer() bool { return b.link.Container != nil }

// InImage reports whether the box's programs are an image's.
func (b *Box) InImage() bool { return b.link.Image != nil }

// loadSnapshot gives a container its snapshot, and the baseline by which it tells what has changed since.
func (b *Box) loadSnapshot(ctx context.Context) (err error) {
	filling, note := []byte(rand.Text()), filepath.Join(b.spec.Dir, filledFile)
	if b.spec.Name != "" {
		earlier, err := b.ReadFile(ctx, wire.State, filledFile, 1<<10)
		b.resumed = err == nil
		if b.resumed {
			filling = earlier
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if _, err := os.Stat(note); err == nil {
			return fmt.Errorf("its volume is not on this engine or cluster; point Drydock at the one that has it, or to start again from its snapshot, delete %s", b.spec.Dir)
		}
	}
	err = eachLayered(func(root, dir string) error {
		// The baseline stays with the worker, where no command can edit it.
		kept := filepath.Join(b.spec.Dir, fmt.Sprintf("%s-%.8x.baseline", dir, sha256.Sum256(filling)))
		if b.resumed {
			return b.markAgain(ctx, root, dir, kept)
		}
		if !b.link.Container.Filled && b.spec.Snapshot != "" {
			err := Pipe(func(w io.Writer) error {
				return b.inSnapshot(dir, func(a *files.Area) error { return a.Pack(w, 0) })
			}, func(r io.Reader) error { return b.unpack(ctx, root, r) })
			if err != nil {
				return fmt.Errorf("copy the snapshot in: %w", err)
			}
		}
		if err := b.copyInCaches(ctx, root); err != nil {
			return err
		}
		return b.mark(ctx, root, nil, kept)
	})
	if err != nil || b.spec.Name == "" || b.resumed {
		return err
	}
	if err := b.WriteFile(ctx, wire.State, filledFile, filling, 0o444); err != nil {
		return err
	}
	return atomicfile.Write(note, 0o600, atomicfile.Bytes(filling))
}

// markAgain gives a resumed container its baseline. A node that has not kept one compares contents.
func (b *Box) markAgain(ctx context.Context, root, dir, kept string) error {
	if index, err := os.ReadFile(kept); err == nil && b.mark(ctx, root, bytes.NewReader(index), "") == nil {
		return nil
	}
	var sums bytes.Buffer
	if err := b.inSnapshot(dir, func(a *files.Area) error { return a.WriteSums(&sums) }); err != nil {
		return err
	}
	return b.mark(ctx, root, &sums, kept)
}

// mark sets a root's baseline, to index or else to its files, and for a named box saves it at keep.
func (b *Box) mark(ctx context.Context, root string, index io.Reader, keep string) error {
	req := wire.Request{Op: wire.OpMark, Root: root, Stdin: index != nil, Keep: b.spec.Name != "" && keep != ""}
	var baseline bytes.Buffer
	if _, err := b.call(ctx, req, index, copyTo(&bounded{&baseline, maxBaseline})); err != nil || !req.Keep {
		return err
	}
	if err := os.MkdirAll(b.spec.Dir, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(keep, 0o600, atomicfile.Reader(&baseline))
}

// inSnapshot opens one of the snapshot's directories. Without a snapshot it is empty.
func (b *Box) inSnapshot(dir string, use func(*files.Area) error) error {
	path := filepath.Join(b.spec.Snapshot, dir)
	if b.spec.Snapshot == "" {
		path = filepath.Join(b.spec.Dir, "empty")
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	area, err := files.Open(path)
	if err != nil {
		return err
	}
	defer area.Close()
	return use(area)
}

// copyOut applies to the snapshot what a container wrote.
func (b *Box) copyOut(ctx context.Context) error {
	if b.spec.Snapshot == "" {
		return errors.New("it has no snapshot")
	}
	if err := b.KillAll(ctx); err != nil {
		return err
	}
	return eachLayered(func(root, dir string) error {
		return Pipe(func(w io.Writer) error { return b.pack(ctx, root, w) }, func(r io.Reader) error {
			return b.inSnapshot(dir, func(a *files.Area) error { return a.Unpack(r) })
		})
	})
}

// pack holds the runtime to the disk limit, since a layer goes on the worker's disk.
func (b *Box) pack(ctx context.Context, root string, w io.Writer) error {
	if b.spec.Limits.Disk > 0 {
		w = &bounded{w, b.spec.Limits.Disk + maxBaseline}
	}
	_, err := b.call(ctx, wire.Request{Op: wire.OpPack, Root: root, Limit: b.spec.Limits.Disk}, nil, copyTo(w))
	return err
}

func (b *Box) unpack(ctx context.Context, root string, layer io.Reader) error {
	_, err := b.call(ctx, wire.Request{Op: wire.OpUnpack, Root: root}, layer, nil)
	return err
}

type bounded struct {
	w    io.Writer
	left int64
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.left -= int64(len(p)); b.left < 0 {
		return 0, errors.New("the sandbox's files are larger than its disk limit")
	}
	return b.w.Write(p)
}
