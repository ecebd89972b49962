package kit

import (
	"archive/tar"
	"archive/zip"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/dircache"
	"github.com/drydock/drydock/internal/build/mirrors"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

// A kit's directories.
const (
	binDir     = "bin"
	packageDir = "package" // As in every npm tarball.
	nodeDir    = "node"
)

// maxDownload is several times the largest package.
const maxDownload = 1 << 30

// Store is the kits on this machine.
type Store struct {
	Cache   dircache.Cache
	Guard   *egress.Guard
	Mirrors mirrors.Settings
	Logf    func(format string, args ...any)
}

// Get returns a kit's directory, which anyone may read. It downloads only what the cache lacks.
func (s Store) Get(ctx context.Context, f Fitted) (*dircache.Entry, error) {
	return s.Cache.Get(ctx, "kit-"+f.Name, func(dir string) error {
		p := f.Package
		address := fmt.Sprintf("%s/%s/-/%s-%s.tgz", s.Mirrors.NPM(p.Name), p.Name, path.Base(p.Name), p.Version)
		if err := s.add(ctx, address, p.Integrity, dir, unpackNPM); err != nil {
			return err
		}
		for _, c := range f.node {
			if err := s.add(ctx, s.Mirrors.CondaForge()+"/"+c.file, c.sha256, filepath.Join(dir, nodeDir), unpackConda); err != nil {
				return err
			}
		}
		if err := f.writeLauncher(dir); err != nil {
			return err
		}
		return openToAll(dir)
	})
}

// add unpacks a file into dir, once all of it has been checked.
func (s Store) add(ctx context.Context, address, digest, dir string, unpack func(*io.SectionReader, *os.Root) error) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "download-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	s.Logf("downloading %s", path.Base(address))
	size, err := s.download(ctx, address, digest, file)
	if err != nil {
		return fmt.Errorf("download %s: %w", path.Base(address), err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := unpack(io.NewSectionReader(file, 0, size), root); err != nil {
		return fmt.Errorf("unpack %s: %w", path.Base(address), err)
	}
	return nil
}

// download takes a digest as npm writes it, or as conda does.
func (s Store) download(ctx context.Context, address, digest string, to io.Writer) (size int64, err error) {
	body, err := s.Mirrors.Download(ctx, s.Guard, address)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	npm, conda := sha512.New(), sha256.New()
	if size, err = io.Copy(io.MultiWriter(to, npm, conda), io.LimitReader(body, maxDownload)); err != nil {
		return 0, err
	}
	if digest != "sha512-"+base64.StdEncoding.EncodeToString(npm.Sum(nil)) && digest != fmt.Sprintf("%x", conda.Sum(nil)) {
		return 0, errors.New("the registry's file is not the one that was published, whose digest is " + digest)
	}
	return size, nil
}

func unpackNPM(file *io.SectionReader, root *os.Root) error {
	members, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	return archive.Apply(root, members, archive.Plain)
}

// unpackConda takes only Node's program and the shared libraries, from the tar inside the zip.
func unpackConda(file *io.SectionReader, root *os.Root) error {
	parts, err := zip.NewReader(file, file.Size())
	if err != nil {
		return err
	}
	names, _ := fs.Glob(parts, "pkg-*.tar.zst") // The pattern is well formed.
	if len(names) != 1 {
		return errors.New("it is not a conda package")
	}
	part, err := parts.Open(names[0])
	if err != nil {
		return err
	}
	defer part.Close()
	members, err := zstd.NewReader(part)
	if err != nil {
		return err
	}
	defer members.Close()
	applier := archive.NewApplier(root)
	defer applier.Close()
	return archive.Each(members, func(h *tar.Header, content io.Reader) error {
		if isLibrary, _ := path.Match("lib/*.so*", h.Name); !isLibrary && h.Name != "bin/node" {
			return nil
		}
		return applier.Add(h, content, archive.Plain)
	})
}

// writeLauncher gives the program a directory of its own, so that it can be on PATH and its Node is not.
func (f Fitted) writeLauncher(dir string) error {
	entry, launcher := filepath.Join(dir, packageDir, f.Entry), filepath.Join(dir, binDir, f.Program)
	if err := os.Chmod(entry, 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Dir(launcher), 0o755); err != nil {
		return err
	}
	if !f.Script {
		return os.Symlink(path.Join("..", packageDir, f.Entry), launcher)
	}
	inBox, node := path.Join(sandbox.Kits, f.Name), "node"
	if f.node != nil {
		node = path.Join(inBox, nodeDir, "bin/node")
	}
	script := strings.Join([]string{"#!/bin/sh\nexec", node, path.Join(inBox, packageDir, f.Entry), `"$@"`}, " ")
	return os.WriteFile(launcher, []byte(script+"\n"), 0o755)
}

// openToAll undoes the umask, since a box's user need not be the worker's.
func openToAll(dir string) error {
	return filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		switch {
		case err != nil || info.Mode()&fs.ModeSymlink != 0:
			return err
		case info.Mode()&0o100 != 0:
			return os.Chmod(name, 0o755)
		}
		return os.Chmod(name, 0o644)
	})
}
