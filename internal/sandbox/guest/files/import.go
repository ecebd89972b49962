package files

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Import unpacks a tar, replacing whatever is in the way.
func (a *Area) Import(r io.Reader) error {
	i := importer{root: a.root, buf: make([]byte, wire.Chunk)}
	defer i.leave()
	exact := exactImporter{importer: &i}
	err := eachHeader(r, func(h *tar.Header, content io.Reader) error {
		if h.PAXRecords[ExactRecord] != "" {
			return exact.add(h, content)
		}
		return i.add(h, content)
	})
	if err != nil {
		return err
	}
	return exact.finish()
}

func eachHeader(r io.Reader, add func(*tar.Header, io.Reader) error) error {
	buffered := bufio.NewReaderSize(r, wire.Chunk)
	archive := tar.NewReader(buffered)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// Whoever writes the archive must not be left blocked on its padding.
			_, err := io.Copy(io.Discard, buffered)
			return err
		} else if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := add(header, archive); err != nil {
			return fmt.Errorf("write %q: %w", header.Name, err)
		}
	}
}

type importer struct {
	root *os.Root
	buf  []byte
	// The last entry's parent, which the next one usually shares.
	dir     *directory
	dirName string
}

func (i *importer) add(header *tar.Header, content io.Reader) error {
	name, err := clean(header.Name)
	if err != nil {
		return err
	}
	mode := fs.FileMode(header.Mode).Perm()
	if name == "." {
		if header.Typeflag != tar.TypeDir {
			return errors.New("the root can't be replaced")
		}
		return nil
	}
	if err := i.enter(path.Dir(name)); err != nil {
		return err
	}
	name = path.Base(name)
	switch header.Typeflag {
	case tar.TypeDir:
		if err := makeDir(i.dir.Root, name); err != nil || mode == 0 {
			return err
		}
		return i.dir.Chmod(name, mode)
	case tar.TypeSymlink:
		if err := tree.RemoveIn(i.dir.Root, name); err != nil {
			return err
		}
		return i.dir.Symlink(header.Linkname, name)
	case tar.TypeReg:
		if err := tree.RemoveIn(i.dir.Root, name); err != nil {
			return err
		}
		f, err := i.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, i.buf) // ReadFrom would ignore the buffer.
		if err == nil {
			err = f.Chmod(mode)
		}
		if err := errors.Join(err, f.Close()); err != nil || header.PAXRecords[wire.KeepTime] == "" {
			return err
		}
		return i.dir.Chtimes(name, header.ModTime, header.ModTime)
	}
	return errors.New("only files, directories and symlinks can be imported")
}

// enter makes name a directory, and the current one.
func (i *importer) enter(name string) (err error) {
	if i.dir != nil && i.dirName == name {
		return nil
	}
	i.leave()
	if i.dir, err = openDir(i.root, "."); err != nil {
		return err
	}
	for part := range strings.SplitSeq(name, "/") {
		if info, err := i.dir.Lstat(part); err != nil || !info.IsDir() {
			i.dir.makeWritable()
		}
		if err := makeDir(i.dir.Root, part); err != nil {
			return err
		}
		next, err := openDir(i.dir.Root, part)
		if err != nil {
			return err
		}
		i.leave()
		i.dir = next
	}
	i.dir.makeWritable()
	i.dirName = name
	return nil
}

func (i *importer) leave() {
	if i.dir != nil {
		_ = i.dir.Close()
	}
	i.dir, i.dirName = nil, ""
}

// makeDir makes an entry of parent a directory, unless it is one.
func makeDir(parent *os.Root, name string) error {
	if info, err := parent.Lstat(name); err == nil {
		if info.IsDir() {
			return nil
		}
		if err := parent.Remove(name); err != nil {
			return err
		}
	}
	// Another import may be making it too.
	if err := parent.Mkdir(name, 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
