// Package layer moves files between real directories and sandboxes, exactly as they are.
//
// A layer is a tar with the fidelity archive.Layer. Pack makes one of a directory, and Capture of what a box
// wrote. Apply lays one on a real directory, but for what the user has edited or git could run.
package layer

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/archive"
)

// Directory is a real directory, less some paths in it.
type Directory struct {
	Path string
	// Private are absolute paths, free of links, that no box sees and no layer changes.
	Private []string
}

// private returns those of the private paths that lie in the directory, relative to it.
func (d Directory) private() (names []string) {
	for _, name := range d.Private {
		if rest, ok := strings.CutPrefix(name, strings.TrimSuffix(d.Path, "/")+"/"); ok {
			names = append(names, rest)
		}
	}
	return names
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Index says what each path of a directory held.
type Index map[string]state

type state struct {
	mode fs.FileMode
	sum  [sha256.Size]byte
}

// Edited lists the files and links that are not as an index has them, and those of the index that are gone.
func (d Directory) Edited(since Index) (names []string, err error) {
	now := Index{}
	if err := d.Pack(io.Discard, now, since); err != nil {
		return nil, err
	}
	for name, s := range now {
		if !s.mode.IsDir() && s != since[name] {
			names = append(names, name)
		}
	}
	for name, s := range since {
		if _, there := now[name]; !there && !s.mode.IsDir() {
			names = append(names, name)
		}
	}
	return names, nil
}

// Pack writes the directory as a layer, and fills in seen unless that is nil. With an earlier index, it
// writes only what differs from that.
func (d Directory) Pack(w io.Writer, seen, earlier Index) error {
	p, private := packer{archive.NewPacker(w, archive.Layer), seen, earlier, make([]byte, 256<<10)}, setOf(d.private())
	p.NoChmod = true
	err := filepath.WalkDir(d.Path, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == d.Path {
			return err
		}
		name := strings.TrimPrefix(full[len(d.Path):], "/")
		if !private[name] {
			return p.add(full, name, entry)
		} else if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		if _, there := seen[name]; err == nil && !there && (path.Dir(name) == "." || seen[path.Dir(name)].mode.IsDir()) {
			err = p.AddGone(name)
		}
	}
	if err == nil {
		err = p.Close()
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", d.Path, err)
	}
	return nil
}

type packer struct {
	*archive.Packer
	seen, earlier Index
	buffer        []byte
}

func (p packer) add(full, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(full))
	if err != nil {
		return err
	}
	defer parent.Close()
	return p.With(parent, name, info, func(m archive.Member) error {
		if info.IsDir() { // Its time moves when a private path appears in it, and the layer must not.
			m.Name, m.ModTime = name, time.Unix(946684800, 0)
		}
		if p.seen == nil {
			return p.Write(m)
		}
		sum := sha256.New()
		sum.Write([]byte(m.Linkname))
		if m.File != nil {
			if _, err := io.CopyBuffer(sum, io.NewSectionReader(m.File, 0, m.Size), p.buffer); err != nil {
				return err
			}
		}
		p.seen[name] = state{info.Mode(), [sha256.Size]byte(sum.Sum(nil))}
		if p.seen[name] == p.earlier[name] {
			return nil
		}
		return p.Write(m)
	})
}
