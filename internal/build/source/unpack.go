package source

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

const (
	formatZip   = "zip"
	formatTarGz = "tar.gz"
	formatTar   = "tar"

	maxPathBytes = 3072
)

// sniff reads an archive's format from its first bytes.
func sniff(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	start, err := io.ReadAll(io.LimitReader(f, 512))
	switch text := string(start); {
	case err != nil:
		return "", err
	case len(start) == 512 && text[257:262] == "ustar":
		return formatTar, nil
	case strings.HasPrefix(text, "PK\x03\x04") || strings.HasPrefix(text, "PK\x05\x06"):
		return formatZip, nil
	case strings.HasPrefix(text, "\x1f\x8b"):
		return formatTarGz, nil
	case strings.HasPrefix(strings.TrimLeft(text, "\ufeff \t\r\n"), "<"):
		return "", fault("url", "it gives a web page, perhaps a login page, and not an archive; use the address of the file itself, with a credential if it needs one")
	}
	if _, err := tar.NewReader(bytes.NewReader(start)).Next(); err == nil { // a tar from before POSIX
		return formatTar, nil
	}
	return "", fault("url", "it is not a zip, tar.gz or tar archive")
}

// importArchive makes a repository in gitDir with the archive's files as one commit.
func importArchive(ctx context.Context, file, format, gitDir string, maxBytes int64) error {
	found, err := sniff(file)
	if err != nil {
		return err
	}
	if format != "" && format != found {
		return fault("format", "the archive is a %s, not a %s; write that, or leave format out", found, format)
	}
	repo, err := initRepo(gitDir, "", bare)
	if err != nil {
		return err
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	_, err = importFiles(ctx, repo, func(im *importer) error { return unpack(ctx, im, f, info.Size(), found, maxBytes) })
	return err
}

// unpacker adds an archive's entries to an import. No name in the archive ever reaches the file system.
type unpacker struct {
	*importer
	room budget
	tops map[string]bool // the first part of every name
}

func unpack(ctx context.Context, im *importer, archive io.ReaderAt, size int64, format string, maxBytes int64) error {
	u := unpacker{importer: im, room: budget{limit: maxBytes}, tops: map[string]bool{}}
	var err error
	if format == formatZip {
		err = u.zip(archive, size)
	} else {
		err = u.tar(ctx, bufio.NewReader(io.NewSectionReader(archive, 0, size)), format == formatTarGz)
	}
	_, ours := errors.AsType[*Error](err)
	_, system := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return u.finish()
	case ours || system || ctx.Err() != nil:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return fault("url", "the archive is truncated; publish it again")
	}
	return fault("url", "the archive is truncated or damaged (%v); publish it again", err)
}

func (u *unpacker) zip(archive io.ReaderAt, size int64) error {
	directory := &zipDirectory{ReaderAt: archive}
	r, err := zip.NewReader(directory, size)
	directory.complete = true
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	// The sizes are declared in advance, and the reader holds each file to its own.
	declared := u.room
	for _, f := range r.File {
		if err := declared.spend(int64(min(f.UncompressedSize64, 1<<62))); err != nil {
			return err
		}
	}
	for _, f := range r.File {
		if err := u.zipEntry(f); err != nil {
			return err
		}
	}
	return nil
}

// A zip's directory is held in memory whole, so it has limits that a tar needs not.
const maxZipEntries, maxZipDirectory = 200_000, 32 << 20

// zipDirectory is an archive that holds its directory to those limits as it is read.
type zipDirectory struct {
	io.ReaderAt
	entries, bytes int
	complete       bool
}

func (d *zipDirectory) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.ReaderAt.ReadAt(p, offset)
	if d.complete {
		return n, err
	}
	d.entries += bytes.Count(p[:n], []byte("PK\x01\x02"))
	d.bytes += n
	if d.entries > maxZipEntries || d.bytes > maxZipDirectory {
		return 0, fault("url", "a zip can list %d files, in %d MiB; publish it as a tar.gz", maxZipEntries, maxZipDirectory>>20)
	}
	return n, err
}

func (u *unpacker) zipEntry(f *zip.File) error {
	const encrypted = 1
	name, mode := strings.ReplaceAll(f.Name, `\`, "/"), f.Mode()
	if strings.HasSuffix(name, "/") {
		mode = fs.ModeDir
	}
	if f.Flags&encrypted != 0 {
		return fault("url", "%q in the archive is encrypted; publish it without a password", name)
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := u.entry(name, mode, int64(min(f.UncompressedSize64, 1<<62)), content); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, content) // the checksum is compared at the end
	return err
}

func (u *unpacker) tar(ctx context.Context, stream io.Reader, compressed bool) error {
	if compressed {
		inflated, err := gzip.NewReader(stream)
		if err != nil {
			return err
		}
		stream = inflated
	}
	in := &metered{ctx: ctx, from: stream, limit: u.room.limit}
	r := tar.NewReader(in)
	for {
		before := in.read
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			if in.read-before < 512 { // the reader takes a cut between two files for the end
				return io.ErrUnexpectedEOF
			}
			// Reading on compares gzip's checksum. Tape padding may follow that.
			if _, err := io.Copy(io.Discard, in); !errors.Is(err, gzip.ErrHeader) {
				return err
			}
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		mode := header.FileInfo().Mode()
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeLink:
			err = u.link(header.Name, header.Linkname)
		case tar.TypeSymlink:
			err = u.entry(header.Name, mode, int64(len(header.Linkname)), strings.NewReader(header.Linkname))
		default:
			err = u.entry(header.Name, mode, header.Size, r)
		}
		if err == nil {
			_, err = io.Copy(io.Discard, r)
		}
		if err != nil {
			return err
		}
	}
}

// metered bounds a decompressed stream, whose headers and padding can be endless too.
type metered struct {
	ctx         context.Context
	from        io.Reader
	read, limit int64
}

func (m *metered) Read(p []byte) (int, error) {
	if m.limit > 0 && m.read/2 > m.limit {
		return 0, tooLarge(m.limit)
	}
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.from.Read(p)
	m.read += int64(n)
	return n, err
}

// cleanName returns where an entry goes, or "" for one that is left out.
func cleanName(name string) (string, error) {
	drive := len(name) > 2 && name[1:3] == ":/"
	if path.IsAbs(name) || drive || slices.Contains(strings.Split(name, "/"), "..") || strings.Contains(name, "\x00") {
		return "", fault("url", "%q in the archive leads outside it", name)
	}
	name = path.Clean(name)
	parts := strings.Split(name, "/")
	if len(name) > maxPathBytes || slices.ContainsFunc(parts, func(part string) bool { return len(part) > 255 }) {
		return "", fault("url", "the name %.60q… in the archive is too long", name)
	}
	fromMacOS := parts[0] == "__MACOSX" || name == ".DS_Store" || len(parts) == 1 && strings.HasPrefix(name, "._")
	if name == "." || fromMacOS || slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") }) {
		return "", nil
	}
	return name, nil
}

// admit checks an entry's name and size.
func (u *unpacker) admit(name string, size int64) (string, error) {
	name, err := cleanName(name)
	if err != nil {
		return "", err
	}
	if top, _, _ := strings.Cut(name, "/"); top != "" {
		u.tops[top] = true
	}
	return name, u.room.spend(size)
}

func (u *unpacker) entry(name string, mode fs.FileMode, size int64, content io.Reader) error {
	name, err := u.admit(name, size)
	switch {
	case err != nil || name == "" || mode.IsDir():
		return err
	case mode.Type() == fs.ModeSymlink && (size == 0 || size > maxPathBytes):
		return fault("url", "the symlink %q in the archive has no usable target", name)
	case mode.Type() != fs.ModeSymlink && !mode.IsRegular():
		return fault("url", "%q in the archive is a device, pipe or socket; publish it without", name)
	}
	return u.add(name, gitMode(mode), size, content)
}

func gitMode(mode fs.FileMode) string {
	switch {
	case mode.Type() == fs.ModeSymlink:
		return git.ModeSymlink
	case mode&0o100 != 0:
		return git.ModeExecutable
	}
	return git.ModeFile
}

// link makes a hard link into a copy.
func (u *unpacker) link(name, target string) error {
	clean, err := cleanName(target)
	original, ok := u.files[clean]
	name, nameErr := u.admit(name, original.size)
	switch {
	case nameErr != nil || name == "":
		return nameErr
	case err != nil || !ok:
		return fault("url", "the hard link %q in the archive leads outside it, to %q", name, target)
	}
	u.files[name] = original
	return nil
}

// finish refuses a file below a symlink, and strips a single top folder.
func (u *unpacker) finish() error {
	if len(u.files) == 0 {
		return fault("url", "the archive holds no files")
	}
	stripped := make(map[string]imported, len(u.files))
	for name, file := range u.files {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if above, ok := u.files[dir]; ok && above.mode == git.ModeSymlink {
				return fault("url", "%q in the archive leads outside it, through the symlink %q", name, dir)
			} else if ok {
				return fault("url", "%q in the archive is both a file and a directory", dir)
			}
		}
		if _, rest, ok := strings.Cut(name, "/"); ok {
			stripped[rest] = file
		}
	}
	if len(u.tops) == 1 && len(stripped) > 0 {
		u.files = stripped
	}
	return nil
}
