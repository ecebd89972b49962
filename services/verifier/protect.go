package verifier

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/order"
)

func (t *trial) protects() bool { return len(t.Order.Protect)+len(t.snap.Defaults.Protect) > 0 }

func (t *trial) isProtected(file string) bool {
	return !t.written[file] && (order.Matches(t.Order.Protect, file) || order.Matches(t.snap.Defaults.Protect, file))
}

// stat describes a file or link of the snapshot, or returns nil. One behind a link is another's.
func (t *trial) stat(file string) fs.FileInfo {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if info, err := t.workspace.Lstat(dir); err != nil || !info.IsDir() {
			return nil
		}
	}
	if info, err := t.workspace.Lstat(file); err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0) {
		return info
	}
	return nil
}

func (t *trial) inSnapshot(file string) bool { return t.stat(file) != nil }

// touched returns the matching files that may differ from the snapshot: its own, and new ones.
func (t *trial) touched(ctx context.Context, match func(string) bool) (own, added []string, err error) {
	entries, err := t.box.Changed(ctx, sandbox.Workspace)
	for _, e := range entries {
		switch {
		case !match(e.Path):
		case t.inSnapshot(e.Path):
			own = append(own, e.Path)
		case e.Kind != sandbox.Gone:
			added = append(added, e.Path)
		}
	}
	return own, added, err
}

func (t *trial) restoreProtected(ctx context.Context) error {
	if !t.protects() {
		return nil
	}
	return t.restore(ctx, t.isProtected)
}

// restore makes the matching files what they are in the snapshot.
func (t *trial) restore(ctx context.Context, match func(string) bool) error {
	own, added, err := t.touched(ctx, match)
	if err != nil {
		return err
	}
	if err := t.remove(ctx, added); err != nil || len(own) == 0 {
		return err
	}
	return t.box.CopyIn(ctx, t.workspace, sandbox.Workspace, own)
}

// rewritten lists the protected test code that is no longer as the snapshot has it. Other protected
// files, such as a database or a cache among the fixtures, are the tests' own to write.
func (t *trial) rewritten(ctx context.Context) ([]string, error) {
	if !t.protects() {
		return nil, nil
	}
	own, _, err := t.touched(ctx, func(file string) bool { return t.isProtected(file) && testedit.IsTestCode(file) })
	if err != nil || len(own) == 0 {
		return nil, err
	}
	same := map[string]bool{}
	err = t.box.Each(ctx, sandbox.Workspace, own, func(h *tar.Header, content io.Reader) error {
		info := t.stat(h.Name)
		switch {
		case info == nil:
		case !info.Mode().IsRegular():
			target, _ := t.workspace.Readlink(h.Name)
			same[h.Name] = target == h.Linkname
		case h.Typeflag == tar.TypeReg && h.Size == info.Size():
			original, err := t.workspace.Open(h.Name)
			if err != nil {
				return err
			}
			defer original.Close()
			same[h.Name] = bytes.Equal(sumOf(content), sumOf(original))
		}
		return nil
	})
	return slices.DeleteFunc(own, func(file string) bool { return same[file] }), err
}

// sumOf covers what could be read, so an error shows as a difference.
func sumOf(r io.Reader) []byte {
	h := sha256.New()
	_, _ = io.Copy(h, r)
	return h.Sum(nil)
}
