package sandbox

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Kind is what an Entry's path now is.
type Kind = wire.Kind

// The kinds of entry.
const (
	File    = wire.File
	Symlink = wire.Symlink
	Gone    = wire.Gone
)

// Entry is a file or symlink in a box, or one that is gone.
type Entry struct {
	Path       string // clean, relative to the root, and not always UTF-8
	Kind       Kind
	Executable bool
	Size       int64 // a sparse file can be far larger than the disk limit
	Perm       int64 // only from Resolve and List
	Stamp      int64 // differs after any change; about when that was, in Unix nanoseconds
}

// WithExecutable returns permissions that are executable or not, and otherwise as perm.
func WithExecutable(perm int64, executable bool) int64 {
	switch was := perm&0o100 != 0; {
	case executable && !was:
		return perm | 0o100 | perm&0o444>>2 // Whoever may read it.
	case was && !executable:
		return perm &^ 0o111
	}
	return perm
}

// ErrTooLarge is returned by ReadFile for a file longer than its limit.
var ErrTooLarge = errors.New("the file is too large")

// maxListing bounds the bytes of all the paths in one listing.
const maxListing = 256 << 20

// Changed lists, sorted by path, every file and symlink under root that may
// differ from the snapshot, and as Gone every one of the snapshot's that is no
// longer a file or symlink. Paths with a component .git are left out. In a root
// that is not part of the snapshot, everything is new. The directories in skip
// are not looked into.
func (b *Box) Changed(ctx context.Context, root string, skip ...string) ([]Entry, error) {
	return b.changed(ctx, wire.Request{Op: wire.OpChanged, Root: root, Paths: raw(skip...)})
}

// ChangedNarrowly is Changed without what PassOver was given, and costs nothing for that.
func (b *Box) ChangedNarrowly(ctx context.Context, root string) ([]Entry, error) {
	return b.changed(ctx, wire.Request{Op: wire.OpChanged, Root: root, Narrow: true})
}

// PassOver adds files, and with a final slash directories, to what ChangedNarrowly leaves out. Unless keep
// is set, they take the place of the earlier ones.
func (b *Box) PassOver(ctx context.Context, root string, paths []string, keep bool) error {
	if _, err := b.call(ctx, wire.Request{Op: wire.OpPassOver, Root: root, Paths: raw(paths...), Keep: keep}, nil, nil); err != nil {
		return fmt.Errorf("name what to pass over in %s: %w", root, err)
	}
	return nil
}

func (b *Box) changed(ctx context.Context, req wire.Request) ([]Entry, error) {
	entries, err := b.list(ctx, req)
	if err != nil {
		return nil, fmt.Errorf("list changes in %s: %w", req.Root, err)
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return InGit(e.Path) }), nil
}

// Paths returns those of the entries.
func Paths(entries []Entry) (paths []string) {
	for _, e := range entries {
		paths = append(paths, e.Path)
	}
	return paths
}

// InGit reports whether a path is, or lies in, a .git.
func InGit(path string) bool { return strings.Contains("/"+path+"/", "/.git/") }

// Written is Changed with nothing left out, so that another box on the same snapshot can be made the
// same: it lists what is in .git too, and the directories that may be new or have changed.
func (b *Box) Written(ctx context.Context, root string, skip ...string) ([]Entry, error) {
	entries, err := b.list(ctx, wire.Request{Op: wire.OpChanged, Root: root, Paths: raw(skip...), All: true})
	if err != nil {
		return nil, fmt.Errorf("list what was written in %s: %w", root, err)
	}
	return entries, nil
}

// Glob lists, sorted by path, the regular files under root that match any of
// the doublestar patterns. It follows no symlink.
func (b *Box) Glob(ctx context.Context, root string, patterns []string) ([]Entry, error) {
	entries, err := b.list(ctx, wire.Request{Op: wire.OpGlob, Root: root, Paths: raw(patterns...)})
	if err != nil {
		return nil, fmt.Errorf("find files in %s: %w", root, err)
	}
	return entries, nil
}

func (b *Box) list(ctx context.Context, req wire.Request) ([]Entry, error) {
	found := listing{request: req}
	if _, err := b.call(ctx, req, nil, found.receive); err != nil {
		return nil, err
	}
	return found.sorted(), nil
}

// listing gathers the entries that answer a request.
type listing struct {
	request   wire.Request
	entries   []Entry
	nameBytes int
}

func (l *listing) receive(t wire.Type, payload []byte) error {
	if t != wire.TypeEntries {
		return unexpectedFrame(t)
	}
	var batch []wire.Entry
	if err := json.Unmarshal(payload, &batch); err != nil {
		return fmt.Errorf("read the runtime's listing: %w", err)
	}
	anyEntry := slices.Contains([]wire.Op{wire.OpResolve, wire.OpList, wire.OpWatch}, l.request.Op)
	for _, e := range batch {
		if !wire.ValidPath(string(e.Path)) && (!anyEntry || e.Path != ".") || e.Kind < File || e.Kind > Gone && !anyEntry && !l.request.All || e.Size < 0 {
			return fmt.Errorf("the runtime listed an invalid entry %.200q", e.Path)
		}
		l.nameBytes += len(e.Path)
		l.entries = append(l.entries, Entry{Path: string(e.Path), Kind: e.Kind, Executable: e.Executable, Size: e.Size, Perm: e.Perm, Stamp: e.Stamp})
	}
	if len(l.entries) > wire.MaxEntries || l.nameBytes > maxListing {
		return errors.New("too many files: the most is 1,000,000, with 256 MiB of names")
	}
	return nil
}

func (l *listing) sorted() []Entry {
	// Of a file that is gone and the directory in its place, the directory stays.
	slices.SortFunc(l.entries, func(a, b Entry) int { return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(b.Kind, a.Kind)) })
	return slices.CompactFunc(l.entries, func(a, b Entry) bool { return a.Path == b.Path })
}

// Export writes a tar of paths under root to w; "." is the whole root.
// Directories are recursive, symlinks are never followed, hard links become
// plain files, and missing paths and special files are skipped. The tar comes
// from the box: whoever reads it checks its names and bounds its size.
func (b *Box) Export(ctx context.Context, root string, paths []string, w io.Writer) error {
	return b.export(ctx, wire.OpExport, root, paths, w)
}

func (b *Box) export(ctx context.Context, op wire.Op, root string, paths []string, w io.Writer) error {
	req := wire.Request{Op: op, Root: root, Paths: raw(paths...)}
	if _, err := b.call(ctx, req, nil, copyTo(w)); err != nil {
		return fmt.Errorf("export from %s: %w", root, err)
	}
	return nil
}

// Import unpacks the files, symlinks and directories of a tar under root, with
// the current time. It replaces whatever is in the way, and never writes
// through a symlink or a hard link. On success it has read archive to its end.
func (b *Box) Import(ctx context.Context, root string, archive io.Reader) error {
	if _, err := b.call(ctx, wire.Request{Op: wire.OpImport, Root: root}, archive, nil); err != nil {
		return fmt.Errorf("import into %s: %w", root, err)
	}
	return nil
}

// Remove deletes paths under root, recursively, and then the parent
// directories that became empty. Missing paths are fine.
func (b *Box) Remove(ctx context.Context, root string, paths []string) error {
	req := wire.Request{Op: wire.OpRemove, Root: root, Paths: raw(paths...)}
	if _, err := b.call(ctx, req, nil, nil); err != nil {
		return fmt.Errorf("remove from %s: %w", root, err)
	}
	return nil
}

// WriteFile is Import for one file.
func (b *Box) WriteFile(ctx context.Context, root, path string, data []byte, mode fs.FileMode) error {
	var header bytes.Buffer
	err := tar.NewWriter(&header).WriteHeader(&tar.Header{
		Typeflag: tar.TypeReg, Name: path, Size: int64(len(data)), Mode: int64(mode.Perm()),
	})
	if err != nil {
		return fmt.Errorf("write %q in %s: %w", path, root, err)
	}
	const block = 512
	trailer := make([]byte, -len(data)&(block-1)+2*block)
	return b.Import(ctx, root, io.MultiReader(&header, bytes.NewReader(data), bytes.NewReader(trailer)))
}

// ReadFile returns a regular file under root, following symlinks that stay
// inside it. The error is fs.ErrNotExist if the file is missing, and
// ErrTooLarge if it is longer than limit.
func (b *Box) ReadFile(ctx context.Context, root, path string, limit int64) ([]byte, error) {
	var data bytes.Buffer
	req := wire.Request{Op: wire.OpRead, Root: root, Paths: raw(path), Limit: max(limit, limit+1)}
	_, err := b.call(ctx, req, nil, func(t wire.Type, payload []byte) error {
		if int64(data.Len()+len(payload)) > limit {
			return fmt.Errorf("%w: over %d bytes", ErrTooLarge, limit)
		}
		return copyTo(&data)(t, payload)
	})
	if err != nil {
		return nil, fmt.Errorf("read %q in %s: %w", path, root, err)
	}
	return data.Bytes(), nil
}

func copyTo(w io.Writer) receiver {
	return func(t wire.Type, payload []byte) error {
		if t != wire.TypeStdout {
			return unexpectedFrame(t)
		}
		_, err := w.Write(payload)
		return err
	}
}
