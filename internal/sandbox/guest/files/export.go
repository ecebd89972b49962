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
	"time"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Export writes paths, and everything below them, to w as a tar.
func (a *Area) Export(paths []string, w io.Writer) error {
	return a.export(paths, w, func(e exporter) visitor { return e.add })
}

func (a *Area) export(paths []string, w io.Writer, adder func(exporter) visitor) error {
	buffered := bufio.NewWriterSize(w, wire.Chunk)
	e := exporter{archive: tar.NewWriter(buffered), buf: make([]byte, wire.Chunk)}
	add := adder(e)
	for _, name := range paths {
		name, err := clean(name)
		if err != nil {
			return err
		}
		if err := a.walkPath(name, add); err != nil {
			return err
		}
	}
	if err := e.archive.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

type exporter struct {
	archive *tar.Writer
	buf     []byte
}

func (e exporter) add(parent *os.Root, name string, info fs.FileInfo) error {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime().Truncate(time.Second)}
	switch info.Mode().Type() {
	case fs.ModeDir:
		if name == "." {
			return nil
		}
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return e.archive.WriteHeader(header)
	case fs.ModeSymlink:
		target, err := parent.Readlink(path.Base(name))
		if err != nil {
			return ignoreGone(err)
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, target
		return e.archive.WriteHeader(header)
	case 0:
		return e.addFile(parent, header)
	}
	return nil
}

func (e exporter) addFile(parent *os.Root, header *tar.Header) error {
	f, info, err := openRegular(parent, path.Base(header.Name))
	if err != nil {
		return ignoreGone(err)
	}
	defer f.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := e.archive.WriteHeader(header); err != nil {
		return err
	}
	n, err := io.CopyBuffer(e.archive, io.LimitReader(f, header.Size), e.buf)
	if err == nil && n < header.Size {
		err = errors.New("it shrank meanwhile")
	}
	if err != nil {
		return fmt.Errorf("read %q: %w", header.Name, err)
	}
	return nil
}
