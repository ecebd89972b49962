// Package layer moves files between real directories and sandboxes, exactly as they are.
//
// A layer is a tar of directories, files and symbolic links, in which a character device marks a path as
// gone. Pack makes one of a directory, and Capture of what a box wrote. Apply lays one on a real directory
// without following a link, since an agent may have made any of its names.
package layer

import (
	"archive/tar"
	"bufio"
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
	"syscall"
	"time"
)

const gone = tar.TypeChar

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
	buffered, private := bufio.NewWriterSize(w, 1<<20), setOf(d.private())
	p := packer{archive: tar.NewWriter(buffered), seen: seen, earlier: earlier, buffer: make([]byte, 256<<10)}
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
			err = p.archive.WriteHeader(&tar.Header{Typeflag: gone, Name: name})
		}
	}
	if err == nil {
		err = p.archive.Close()
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", d.Path, err)
	}
	return buffered.Flush()
}

type packer struct {
	archive       *tar.Writer
	seen, earlier Index
	buffer        []byte
}

func (p packer) add(full, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime().Truncate(time.Second)}
	var content io.ReadSeeker = strings.NewReader("")
	switch info.Mode().Type() {
	case fs.ModeDir: // Its time moves when a private path appears in it, and the layer must not.
		h.Typeflag, h.ModTime = tar.TypeDir, time.Unix(946684800, 0)
	case fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = os.Readlink(full); err != nil {
			return err
		}
	case 0:
		f, err := os.OpenFile(full, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		h.Typeflag, h.Size, content = tar.TypeReg, info.Size(), io.NewSectionReader(f, 0, info.Size())
	default:
		return nil
	}
	if p.seen != nil {
		sum := sha256.New()
		sum.Write([]byte(h.Linkname))
		if _, err := io.CopyBuffer(sum, content, p.buffer); err != nil {
			return err
		}
		if p.seen[name] = (state{info.Mode(), [sha256.Size]byte(sum.Sum(nil))}); p.seen[name] == p.earlier[name] {
			return nil
		}
		if _, err := content.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
	if err := p.archive.WriteHeader(h); err != nil {
		return err
	}
	_, err = io.CopyBuffer(p.archive, content, p.buffer)
	return err
}
