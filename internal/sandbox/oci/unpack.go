package oci

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/tree"
)

// How a layer says that something of the layers below it is gone.
const (
	whiteoutPrefix = ".wh."
	opaqueName     = ".wh..wh..opq"
	aufsPrefix     = ".wh..wh." // Any other such name is the bookkeeping of an old storage driver.
)

const (
	maxDepth = 255
	// maxMarkBytes bounds the memory that a layer's deletions take.
	maxMarkBytes = 64 << 20
)

// unpacker lays one layer on an empty directory.
type unpacker struct {
	root    *os.Root
	applier *archive.Applier
	left    *budget
	lastDir []string

	// Deletions apply only to lower layers, wherever they stand in this one, so they wait for its end.
	deleted, emptied []string
	markBytes        int
}

// unpack writes a layer as a lower directory of an overlay. A box has one user, who stands in for all the
// image's, so the owner may read and write everything. Set-id bits, attributes and devices are left out.
func unpack(layer io.Reader, dir string, left *budget) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := &unpacker{root: root, applier: archive.NewApplier(root), left: left}
	defer u.applier.Close()
	if err := archive.Each(metered{layer, left}, u.add); err != nil {
		return err
	}
	return u.markDeletions()
}

// memberName takes an absolute name as Docker does, from the image's root.
func memberName(name string) (string, error) {
	if len(name) > tree.MaxPath || strings.Count(name, "/") > maxDepth {
		return "", fmt.Errorf("the path %.100q… is too long or too deep", name)
	}
	return tree.Clean("./" + name)
}

func (u *unpacker) add(h *tar.Header, content io.Reader) error {
	name, err := memberName(h.Name)
	if err != nil {
		return err
	}
	dir, base := path.Dir(name), path.Base(name)
	if err := u.left.spend(h.Size, 1+u.newParents(dir)); err != nil {
		return err
	}
	switch {
	case name == "." || strings.Contains("/"+dir, "/"+whiteoutPrefix):
		return nil
	case strings.HasPrefix(base, whiteoutPrefix):
		return u.noteDeletion(dir, base)
	}
	member := &tar.Header{Typeflag: h.Typeflag, Name: name, Linkname: h.Linkname, Mode: h.Mode&0o777 | 0o600, ModTime: h.ModTime}
	switch h.Typeflag {
	case tar.TypeDir:
		member.Mode |= 0o700
		return u.applier.Add(member, nil, archive.Plain)
	case tar.TypeLink:
		return u.addLink(member)
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		member.Typeflag = tar.TypeReg
	case tar.TypeSymlink:
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return nil
	default:
		return fmt.Errorf("its type %q is unknown", h.Typeflag)
	}
	return u.applier.Add(member, content, archive.Whole)
}

// newParents is the most directories that a member's path may bring with it.
func (u *unpacker) newParents(dir string) int64 {
	parts, shared := strings.Split(dir, "/"), 0
	for shared < min(len(parts), len(u.lastDir)) && parts[shared] == u.lastDir[shared] {
		shared++
	}
	u.lastDir = parts
	return int64(len(parts) - shared)
}

func (u *unpacker) addLink(member *tar.Header) (err error) {
	if member.Linkname, err = memberName(member.Linkname); err != nil {
		return err
	}
	err = u.applier.Add(member, nil, archive.Whole)
	if tree.IsGone(err) {
		return fmt.Errorf("it is a hard link to %q, which is not a file of the same layer", member.Linkname)
	}
	return err
}

func (u *unpacker) noteDeletion(dir, base string) error {
	if u.markBytes += len(dir) + len(base); u.markBytes > maxMarkBytes {
		return errors.New("the layer deletes too many files")
	}
	switch gone := strings.TrimPrefix(base, whiteoutPrefix); {
	case base == opaqueName:
		u.emptied = append(u.emptied, dir)
	case gone == "" || gone == "." || gone == "..":
		return errors.New("it is a whiteout that names nothing")
	case !strings.HasPrefix(base, aufsPrefix):
		u.deleted = append(u.deleted, path.Join(dir, gone))
	}
	return nil
}

func (u *unpacker) markDeletions() error {
	opaque := map[string]bool{}
	for _, dir := range u.emptied {
		if err := u.makeOpaque(dir, opaque); err != nil {
			return fmt.Errorf("empty %q: %w", dir, err)
		}
	}
	slices.Sort(u.deleted) // A directory comes before what is in it.
	for _, name := range u.deleted {
		if err := u.delete(name, opaque); err != nil {
			return fmt.Errorf("delete %q: %w", name, err)
		}
	}
	return nil
}

// hidesLower reports whether the layer already keeps the lower layers' dir from showing.
func (u *unpacker) hidesLower(dir string, opaque map[string]bool) bool {
	prefix := "."
	for part := range strings.SplitSeq("./"+dir, "/") {
		prefix = path.Join(prefix, part)
		info, err := u.root.Lstat(prefix)
		if err != nil {
			return false
		}
		if opaque[prefix] || !info.IsDir() {
			return true
		}
	}
	return false
}

func (u *unpacker) makeOpaque(name string, opaque map[string]bool) error {
	if u.hidesLower(name, opaque) {
		return nil
	}
	dir, err := u.applier.Enter(name)
	if err != nil {
		return err
	}
	opaque[name] = true
	return tree.WithDescriptor(dir, setOpaque)
}

func (u *unpacker) delete(name string, opaque map[string]bool) error {
	if u.hidesLower(path.Dir(name), opaque) {
		return nil
	}
	parent, err := u.applier.Enter(path.Dir(name))
	if err != nil {
		return err
	}
	err = tree.WithDescriptor(parent, func(dir int) error { return makeWhiteout(dir, path.Base(name)) })
	if errors.Is(err, fs.ErrExist) { // The layer has something new by that name.
		return u.makeOpaque(name, opaque)
	}
	return err
}
