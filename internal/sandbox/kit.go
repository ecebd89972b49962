package sandbox

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Kits is where a box with an image has the directories of programs that were brought into it.
const Kits = wire.Kits

// The C libraries that programs are built for.
const (
	Glibc = wire.Glibc
	Musl  = wire.Musl
)

// Platform is what a program must be built for to run in a box.
type Platform struct {
	Arch string // By Go's name.
	Libc string // Empty if the box has none.
}

func (p Platform) String() string {
	return printable(fmt.Sprintf("%.20s with %.20s", p.Arch, cmp.Or(p.Libc, "no C library")))
}

// Platform asks what the box's programs are built for.
func (b *Box) Platform(ctx context.Context) (Platform, error) {
	result, err := b.call(ctx, wire.Request{Op: wire.OpPlatform}, nil, nil)
	return Platform{result.Arch, result.Libc}, err
}

// KitHolder is an Instance that can be given a kit more cheaply than over its connection.
type KitHolder interface {
	// HoldKit is Box.Bring.
	HoldKit(ctx context.Context, name, dir string) error
}

// Bring shows a directory of the worker's as Kits/name, in a box that has an image and Spec.TakesKits. It
// appears whole or not at all, and does not count towards the disk limit. One name always has the same files.
func (b *Box) Bring(ctx context.Context, name, dir string) error {
	if holder, ok := b.instance.(KitHolder); ok {
		return holder.HoldKit(ctx, name, dir)
	}
	return Pipe(func(w io.Writer) error { return WriteKit(w, name, dir) }, func(r io.Reader) error {
		_, err := b.call(ctx, wire.Request{Op: wire.OpKit}, r, nil)
		return err
	})
}

// WriteKit writes a kit as a tar for Kits. Its files go in a directory that no other copy has, and the
// last member links the name to that, so a copy that is cut short or made twice harms nobody.
func WriteKit(w io.Writer, name, dir string) error {
	members, own := tar.NewWriter(w), "."+name+"-"+rand.Text()
	err := fs.WalkDir(os.DirFS(dir), ".", func(file string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := e.Info()
		if err != nil {
			return err
		}
		h := &tar.Header{Name: path.Join(own, file), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
		switch {
		case info.Mode().IsRegular():
			return archive.WriteFile(members, h, filepath.Join(dir, file))
		case info.IsDir():
			h.Typeflag = tar.TypeDir
		default:
			h.Typeflag = tar.TypeSymlink
			if h.Linkname, err = os.Readlink(filepath.Join(dir, file)); err != nil {
				return err
			}
		}
		return members.WriteHeader(h)
	})
	if err != nil {
		return err
	}
	if err := members.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: own}); err != nil {
		return err
	}
	return members.Close()
}
