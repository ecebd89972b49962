package checkpoint

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/pkg/sandbox"
)

const (
	// markFile, in the box's home, holds its lineage. The box can forge it, and harms only itself by that.
	markFile = ".drydock-lineage"
	// racy is how coarse a file system's clock can be. A file this fresh could change again and keep its stamp.
	racy   = 20 * time.Millisecond
	unsure = -1
)

// roots are in the order of a step's members, whose names are absolute.
var roots = []string{sandbox.Workspace, sandbox.Home}

// Box is a box, and what of it to leave out.
type Box struct {
	*sandbox.Box
	// SecretFiles, if set, returns more to omit, which depends on what the files hold just now.
	SecretFiles func(context.Context) ([]string, error)

	Omit  []string // Absolute paths of files and directories.
	Limit int64    // On the bytes of one step, since a sparse file can be larger than the disk.
}

// written returns the box's entries, by absolute path.
func (b Box) written(ctx context.Context) (map[string]sandbox.Entry, error) {
	all, omit := map[string]sandbox.Entry{}, append([]string{sandbox.Home + "/" + markFile}, b.Omit...)
	if b.SecretFiles != nil {
		secret, err := b.SecretFiles(ctx)
		if err != nil {
			return nil, err
		}
		omit = append(omit, secret...)
	}
	for _, root := range roots {
		entries, err := b.Written(ctx, root, below(root, omit)...)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			all[root+"/"+e.Path] = e
		}
	}
	for _, name := range omit {
		delete(all, name)
	}
	return all, nil
}

func below(root string, names []string) (paths []string) {
	for _, name := range names {
		if rest, ok := strings.CutPrefix(name, root+"/"); ok {
			paths = append(paths, rest)
		}
	}
	return paths
}

// SaveBox adds what the box has written since it was last saved.
func (c *Copier) SaveBox(ctx context.Context, b Box) error {
	settled := time.Now().Add(-racy).UnixNano()
	now, err := b.written(ctx)
	if err != nil {
		return err
	}
	before, chain := c.box, c.Box
	if before == nil || len(chain) >= maxChain {
		before, chain = nil, nil
	}
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(before)), func(name string) bool { _, is := now[name]; return is })
	stamps, changed := make(map[string]int64, len(now)), map[sandbox.Kind][]string{}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		e := now[name]
		if stamps[name] = e.Stamp; e.Stamp >= settled {
			stamps[name] = unsure
		}
		if was, known := before[name]; !known || was != e.Stamp {
			changed[e.Kind] = append(changed[e.Kind], name)
		}
	}
	if len(gone)+len(changed) == 0 {
		c.box, c.Box = stamps, chain
		return nil
	}
	step, err := c.writeStep(ctx, func(w *tar.Writer) error {
		err := writeGone(w, append(gone, changed[sandbox.Gone]...))
		for _, root := range roots {
			if err == nil {
				err = b.add(ctx, w, root, below(root, changed[sandbox.Directory]), below(root, append(changed[sandbox.File], changed[sandbox.Symlink]...)))
			}
		}
		return err
	})
	if err == nil {
		c.box, c.Box = stamps, append(slices.Clip(chain), step)
	}
	return err
}

func (b *Box) add(ctx context.Context, w *tar.Writer, root string, dirs, files []string) error {
	for _, name := range dirs {
		if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: root + "/" + name}); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(files, 2000) { // A request has a limit.
		err := b.Each(ctx, root, batch, func(h *tar.Header, content io.Reader) error {
			if b.Limit -= h.Size; b.Limit < 0 {
				return fmt.Errorf("with %q the files are larger than limits.disk; delete some", h.Name)
			}
			if err := w.WriteHeader(&tar.Header{Typeflag: h.Typeflag, Name: root + "/" + h.Name, Linkname: h.Linkname, Mode: h.Mode & 0o777, Size: h.Size}); err != nil {
				return err
			}
			_, err := io.Copy(w, content)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Age says how a box that has just started stands to a checkpoint.
type Age int

// The ages.
const (
	Blank   Age = iota // It has only the snapshot.
	Current            // It is the one that was saved, and may have gone on since.
	Stale              // Another has been saved since.
)

// Age looks at a box's mark.
func (c *Copier) Age(ctx context.Context, b Box) (Age, error) {
	mark, err := b.ReadFile(ctx, sandbox.Home, markFile, 64)
	switch {
	case errors.Is(err, fs.ErrNotExist) && b.Resumed(): // Init commands wrote to its volume, or a command removed the mark.
		return Stale, nil
	case errors.Is(err, fs.ErrNotExist):
		return Blank, nil
	case err == nil && string(mark) == c.Lineage:
		return Current, nil
	case err == nil || sandbox.Refused(err) || errors.Is(err, sandbox.ErrTooLarge):
		return Stale, nil
	}
	return Stale, err
}

// RestoreBox brings a blank box to the checkpoint, and starts a lineage with it.
func (c *Copier) RestoreBox(ctx context.Context, b Box) error {
	// It is marked first, so that if this is cut short, the box is not blank and not current.
	lineage := rand.Text()
	if err := b.WriteFile(ctx, sandbox.Home, markFile, []byte(lineage), 0o400); err != nil {
		return err
	}
	for _, step := range c.Box {
		if err := c.readStep(ctx, step, func(r *tar.Reader) error { return b.apply(ctx, r) }); err != nil {
			return fmt.Errorf("restore the workspace's files: %w", err)
		}
	}
	time.Sleep(racy) // Whatever changes a file from here on gives it another stamp.
	now, err := b.written(ctx)
	c.Lineage, c.box = lineage, make(map[string]int64, len(now))
	for name, e := range now {
		c.box[name] = e.Stamp
	}
	return err
}

func (b Box) apply(ctx context.Context, r *tar.Reader) error {
	var gone []string
	h, readErr := r.Next()
	for ; readErr == nil && h.PAXRecords[goneRecord] != ""; h, readErr = r.Next() {
		gone = append(gone, h.Name)
	}
	for _, root := range roots {
		for batch := range slices.Chunk(below(root, gone), 2000) {
			if err := b.Remove(ctx, root, batch); err != nil {
				return err
			}
		}
		err := b.Put(ctx, root, func(w *tar.Writer) error {
			for ; readErr == nil && strings.HasPrefix(h.Name, root+"/"); h, readErr = r.Next() {
				if err := w.WriteHeader(&tar.Header{Typeflag: h.Typeflag, Name: h.Name[len(root)+1:], Linkname: h.Linkname, Mode: h.Mode, Size: h.Size}); err != nil {
					return err
				}
				if _, err := io.Copy(w, r); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if errors.Is(readErr, io.EOF) {
		return nil
	}
	return fmt.Errorf("a step is malformed: %w", readErr)
}
