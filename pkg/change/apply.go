package change

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/pkg/sandbox"
)

// Change is a patch that has been applied to its base, outside any box. What reaches a box from here
// is exactly what git apply gives anyone else.
type Change struct {
	Files []File // Sorted by path.
	bench *bench // Nil for an empty patch.
}

// Open applies a patch to its base, in a directory of its own below scratch. The caller closes it.
func Open(ctx context.Context, base Base, scratch string, patch io.Reader) (*Change, error) {
	first := make([]byte, 1)
	if _, err := io.ReadFull(patch, first); errors.Is(err, io.EOF) {
		return &Change{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the change: %w", err)
	}
	b, err := newBench(ctx, base, scratch)
	if err != nil {
		return nil, err
	}
	c := &Change{bench: b}
	if err := c.load(ctx, io.MultiReader(bytes.NewReader(first), patch)); err != nil {
		return nil, errors.Join(fmt.Errorf("apply the change to its base: %w", err), b.close())
	}
	return c, nil
}

func (c *Change) load(ctx context.Context, patch io.Reader) error {
	b, file := c.bench, filepath.Join(c.bench.dir, "patch")
	f, err := os.Create(file)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, patch)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	// Git names only the new side of a rename, so the patch is listed in both directions.
	var paths []string
	for _, direction := range []string{"--no-reverse", "--reverse"} {
		listing, err := b.repo.Output(ctx, nil, "apply", "--numstat", "-z", direction, file)
		if err != nil {
			return err
		}
		for _, row := range fields(listing) {
			paths = append(paths, strings.SplitN(row, "\t", 3)[2])
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	for _, name := range paths {
		old, err := b.objects.lookup(name)
		if err != nil {
			return err
		}
		c.Files = append(c.Files, File{Path: name, Old: old})
	}
	if err := errors.Join(b.stageAttributes(paths), b.maskAttributes(c.Files), b.index(ctx, c.Files, func(f File) Entry { return f.Old })); err != nil {
		return err
	}
	if err := b.repo.Run(ctx, nil, nil, "apply", "--cached", "--whitespace=nowarn", file); err != nil {
		return err
	}
	listing, err := b.repo.Output(ctx, nil, "ls-files", "--stage", "-z")
	for _, row := range fields(listing) {
		entry, name, _ := strings.Cut(row, "\t")
		if i, found := slices.BinarySearch(paths, name); found {
			parts := strings.Fields(entry)
			c.Files[i].New = Entry{Mode: parts[0], ID: parts[1]}
		}
	}
	return err
}

// Close removes the scratch directory.
func (c *Change) Close() error {
	if c.bench == nil {
		return nil
	}
	return c.bench.close()
}

// Read returns the content of one side of a file, as git stores it: nil if that side does not exist,
// and ErrTooLarge above limit. It is not safe for concurrent use.
func (c *Change) Read(e Entry, limit int64) ([]byte, error) {
	if !e.Exists() {
		return nil, nil
	}
	return c.bench.objects.read(e.ID, limit)
}

// Touches reports whether match is true of any changed path.
func (c *Change) Touches(match func(path string) bool) bool {
	return slices.ContainsFunc(c.Files, func(f File) bool { return match(f.Path) })
}

// Apply makes the box's workspace hold the new side of these files, which are some or all of c.Files.
func (c *Change) Apply(ctx context.Context, box *sandbox.Box, files []File) error {
	var gone []string
	var written []File
	var request bytes.Buffer
	for _, f := range files {
		if !f.New.Exists() {
			gone = append(gone, f.Path)
			continue
		}
		written = append(written, f)
		request.WriteString(f.Path + "\x00")
	}
	if len(gone) > 0 {
		if err := box.Remove(ctx, sandbox.Workspace, gone); err != nil {
			return fmt.Errorf("apply the change's deletions: %w", err)
		}
	}
	if len(written) == 0 {
		return nil
	}
	// With --temp, git converts line endings as a checkout would, but writes only plain files.
	listing, err := c.bench.repo.Output(ctx, &request, "checkout-index", "--temp", "--stdin", "-z")
	if err != nil {
		return fmt.Errorf("check out the change: %w", err)
	}
	err = box.Put(ctx, sandbox.Workspace, func(w *tar.Writer) error {
		for i, row := range fields(listing) {
			temporary, _, _ := strings.Cut(row, "\t")
			if err := send(w, written[i], filepath.Join(c.bench.repo.WorkTree, temporary)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("apply the change: %w", err)
	}
	return nil
}

func send(w *tar.Writer, f File, from string) error {
	defer os.Remove(from)
	if f.New.IsSymlink() {
		target, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: f.Path, Linkname: string(target), Mode: 0o777})
	}
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: f.Path, Size: info.Size(), Mode: 0o644}
	if f.New.Mode == modeExecutable {
		header.Mode = 0o755
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return err
}
