package change

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox"
)

// Apply makes the box's workspace hold the new side of these files. They are some or all of c.Files,
// or come from Rewrite.
func (c *Change) Apply(ctx context.Context, box *sandbox.Box, files []File) error {
	return c.write(ctx, box, files, nil)
}

// Replace is Apply for all of c.Files, all or nothing. dirs are made first, and perm gives each regular file's permissions.
func (c *Change) Replace(ctx context.Context, through sandbox.Staging, dirs []*tar.Header, perm func(File) int64) error {
	gone, written := split(c.Files)
	temporaries, err := c.checkOut(ctx, written)
	if err != nil {
		return fmt.Errorf("check out the files: %w", err)
	}
	return through.Replace(ctx, gone, func(w *tar.Writer) error {
		for _, dir := range dirs {
			if err := w.WriteHeader(dir); err != nil {
				return err
			}
		}
		for i, temporary := range temporaries {
			if err := send(w, written[i], temporary, func(h *tar.Header) { h.Mode = perm(written[i]) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func split(files []File) (gone []string, written []File) {
	for _, f := range files {
		switch {
		case !f.New.Exists():
			gone = append(gone, f.Path)
		case !f.New.IsSubmodule():
			written = append(written, f)
		}
	}
	return gone, written
}

// write is Apply, and with a committer Commit or Resume.
func (c *Change) write(ctx context.Context, box *sandbox.Box, files []File, k *committer) error {
	gone, written := split(files)
	finish := func(*tar.Header) {}
	if k != nil {
		finish = k.date
	}
	if len(gone) > 0 {
		if err := box.Remove(ctx, sandbox.Workspace, gone); err != nil {
			return fmt.Errorf("apply the change's deletions: %w", err)
		}
	}
	if len(written) == 0 && k == nil {
		return nil
	}
	temporaries, err := c.checkOut(ctx, written)
	if err != nil {
		return fmt.Errorf("check out the change: %w", err)
	}
	err = box.Put(ctx, sandbox.Workspace, func(w *tar.Writer) error {
		for i, temporary := range temporaries {
			if err := send(w, written[i], temporary, finish); err != nil {
				return err
			}
		}
		if k == nil {
			return nil
		}
		return k.send(w)
	})
	if err != nil {
		return fmt.Errorf("apply the change: %w", err)
	}
	return nil
}

// checkOut writes each file's new side to a temporary file, and returns their paths.
func (c *Change) checkOut(ctx context.Context, files []File) (temporaries []string, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	b := c.bench
	if slices.ContainsFunc(files, c.isRewritten) {
		b = b.withIndex("rewritten")
		defer os.Remove(filepath.Join(b.dir, "rewritten"))
		if err := b.index(ctx, files, func(f File) Entry { return f.New }); err != nil {
			return nil, err
		}
	}
	var request bytes.Buffer
	for _, f := range files {
		request.WriteString(f.Path + "\x00")
	}
	// With --temp, git converts line endings as a checkout would, but writes only plain files.
	listing, err := b.repo.Output(ctx, &request, "checkout-index", "--temp", "--stdin", "-z")
	for _, row := range git.SplitZ(string(listing)) {
		temporary, _, _ := strings.Cut(row, "\t")
		temporaries = append(temporaries, filepath.Join(b.repo.WorkTree, temporary))
	}
	return temporaries, err
}

func (c *Change) isRewritten(f File) bool {
	own, _ := c.find(f.Path)
	return own.New != f.New
}

func send(w *tar.Writer, f File, from string, finish func(*tar.Header)) error {
	defer os.Remove(from)
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	defer content.Close()
	header, err := headerOf(f, content)
	if err != nil {
		return err
	}
	finish(header)
	return archive.WriteMember(w, header, content)
}

// headerOf reads a symbolic link's content, which belongs in its header.
func headerOf(f File, content *os.File) (*tar.Header, error) {
	if f.New.IsSymlink() {
		target, err := io.ReadAll(content)
		return &tar.Header{Typeflag: tar.TypeSymlink, Name: f.Path, Linkname: string(target), Mode: 0o777}, err
	}
	info, err := content.Stat()
	if err != nil {
		return nil, err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: f.Path, Size: info.Size(), Mode: 0o644}
	if f.New.IsExecutable() {
		header.Mode = 0o755
	}
	return header, nil
}
