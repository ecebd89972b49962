package change

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox"
)

var errUnasked = errors.New("the box sent a file that was not asked for, or more of it than it had announced")

// staged is a file's new content, on disk outside the box.
type staged struct {
	File
	at string // Where, for git hash-object.
	// raw content is stored as it is. Other content gets the line-ending conversion that the base's
	// attributes ask for, as git add would give it.
	raw bool
}

// store fetches the entries that differ from the snapshot and stores them as objects.
func (c *capture) store(ctx context.Context, entries []sandbox.Entry) ([]File, error) {
	var files []File
	var paths []string
	wanted := map[string]sandbox.Entry{}
	for _, e := range entries {
		old, err := c.objects.lookup(e.Path)
		if err != nil {
			return nil, err
		}
		if e.Kind != sandbox.Gone {
			paths, wanted[e.Path] = append(paths, e.Path), e
		} else if old.Exists() {
			files = append(files, File{Path: e.Path, Old: old})
		}
	}
	if len(paths) == 0 {
		return files, nil
	}
	if err := c.stageAttributes(paths); err != nil {
		return nil, err
	}
	var converted, raw []staged
	err := c.box.Each(ctx, sandbox.Workspace, paths, func(h *tar.Header, content io.Reader) error {
		e, asked := wanted[h.Name]
		delete(wanted, h.Name)
		if !asked || h.Size > e.Size {
			return errUnasked
		}
		s, keep, err := c.stage(h, content, len(raw))
		if keep && s.raw {
			raw = append(raw, s)
		} else if keep {
			converted = append(converted, s)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, group := range [][]staged{converted, raw} {
		if err := c.hash(ctx, group); err != nil {
			return nil, err
		}
		for _, s := range group {
			if s.New != s.Old {
				files = append(files, s.File)
			}
		}
	}
	return files, nil
}

// stage writes one file of the box to disk. A symbolic link becomes a plain file that holds its
// target, so nothing here can be led outside.
func (c *capture) stage(h *tar.Header, content io.Reader, number int) (s staged, keep bool, err error) {
	s.Path, s.New = h.Name, NewEntry(h.Typeflag == tar.TypeSymlink, h.Mode, "")
	if s.New.IsSymlink() {
		content = strings.NewReader(h.Linkname)
	}
	if s.Old, err = c.objects.lookup(s.Path); err != nil {
		return s, false, err
	}
	before := c.inSnapshot(s.Path)
	// A file that was committed with CRLF keeps it, or every line would seem changed.
	s.raw = s.New.IsSymlink() || hasAttributesName(s.Path) || before.hasCRLF && before.ID == s.Old.ID
	s.at = s.Path
	if s.raw {
		s.at = fmt.Sprintf("../raw/%d", number)
	}
	f, err := createBelow(c.repo.WorkTree, s.at)
	if err != nil {
		return s, false, err
	}
	id := c.objectHash(h.Size + int64(len(h.Linkname)))
	leaked, err := c.rules.Secrets.Copy(f, io.TeeReader(content, id))
	if err := errors.Join(err, f.Close()); err != nil {
		return s, false, err
	}
	if before.Entry == (Entry{s.New.Mode, hex.EncodeToString(id.Sum(nil))}) && !c.forced[s.Path] && !c.objects.isMoved(s.Path) {
		return s, false, nil // It was only opened for writing, or written back as it was.
	}
	masked := c.rules.Secrets.Masking(io.Discard)
	_, _ = io.WriteString(masked, s.Path)
	_ = masked.Close()
	if leaked == "" {
		leaked = masked.Found
	}
	if leaked != "" {
		c.Leaks = append(c.Leaks, Leak{c.rules.Secrets.Mask(s.Path), leaked})
	}
	return s, leaked == "", nil
}

// original is a file of the snapshot, with the id that its bytes would have in git.
type original struct {
	Entry
	hasCRLF bool
}

func (o *original) Write(p []byte) (int, error) {
	o.hasCRLF = o.hasCRLF || bytes.Contains(p, []byte("\r\n"))
	return len(p), nil
}

// inSnapshot returns the zero original for what is missing or unreadable: any file differs from that.
func (c *capture) inSnapshot(name string) (o original) {
	info := c.snapshot.stat(name)
	var content io.Reader
	switch {
	case info == nil:
		return o
	case info.Mode()&os.ModeSymlink != 0:
		target, _ := c.snapshot.Readlink(name)
		o.Mode, content = git.ModeSymlink, strings.NewReader(target)
	case info.Mode().IsRegular():
		f, err := c.snapshot.Open(name)
		if err != nil {
			return o
		}
		defer f.Close()
		o.Entry, content = NewEntry(false, int64(info.Mode()), ""), f
	default:
		return o
	}
	id := c.objectHash(info.Size())
	if _, err := io.Copy(io.MultiWriter(id, &o), content); err != nil {
		return original{}
	}
	o.ID = hex.EncodeToString(id.Sum(nil))
	return o
}

// objectHash starts the id of a blob, in the base repository's format.
func (b *bench) objectHash(size int64) hash.Hash {
	h := git.FormatOf(b.base.Tree).NewHash()
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// hash stores a group of files that are all raw or all not, and fills in their ids.
func (c *capture) hash(ctx context.Context, group []staged) error {
	if len(group) == 0 {
		return nil
	}
	args := []string{"-c", "core.looseCompression=1", "-c", "core.safecrlf=false", "hash-object", "-w", "--stdin-paths"}
	var request bytes.Buffer
	for _, s := range group {
		if s.raw {
			s.at = filepath.Join(c.repo.WorkTree, s.at)
		}
		request.WriteString(Quote(s.at) + "\n")
	}
	if group[0].raw {
		args = append(args, "--no-filters")
	}
	output, err := c.repo.Output(ctx, &request, args...)
	if err != nil {
		return err
	}
	for i, id := range strings.Fields(string(output)) {
		group[i].New.ID = id
	}
	return nil
}
