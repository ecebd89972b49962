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
	"path"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/sandbox"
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

	// Only, if set, is the absolute path of a regular file in the workspace, which is all that was written since the last save.
	// Then the box is not walked.
	Only  string
	Omit  []string // Absolute paths of files and directories.
	Limit int64    // On the data in one step, since the box could send any amount.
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
	if b.Only != "" && c.box != nil && len(c.Box) < maxChain {
		return c.saveOnly(ctx, b)
	}
	settled := time.Now().Add(-racy).UnixNano()
	now, err := b.written(ctx)
	if err != nil {
		return err
	}
	changed, gone := changedSince(c.box, now), goneFrom(c.box, now)
	if c.box != nil && len(changed)+len(gone) == 0 {
		return nil
	}
	chain, known, held, live := c.Box, c.boxPieces, c.BoxBytes+size(changed), size(now)
	if c.box == nil || outgrown(chain, held, live) {
		chain, known, held = nil, nil, live
		changed, gone = now, nil
	}
	if len(changed)+len(gone) > 0 {
		step, pieces, err := c.writeStep(ctx, func(w stepWriter) error { return b.addChanges(ctx, w, changed, gone) })
		if err != nil {
			return err
		}
		chain, known = append(slices.Clip(chain), step), known.with(pieces)
	}
	c.Box, c.BoxBytes, c.boxPieces = chain, held, known
	c.box = make(map[string]int64, len(now))
	for name, e := range now {
		c.box[name] = e.Stamp
		if e.Stamp >= settled {
			c.box[name] = unsure
		}
	}
	return nil
}

func (c *Copier) saveOnly(ctx context.Context, b Box) error {
	file, err := b.Resolve(ctx, sandbox.Workspace, strings.TrimPrefix(b.Only, sandbox.Workspace+"/"), false)
	if err != nil {
		return err
	}
	// The next walk saves these again if they are there, and notes that they are gone if not.
	for name := b.Only; name != sandbox.Workspace; name = path.Dir(name) {
		c.box[name] = unsure
	}
	step, pieces, err := c.writeStep(ctx, func(w stepWriter) error { return b.addChanges(ctx, w, map[string]sandbox.Entry{b.Only: file}, nil) })
	if err != nil {
		return err
	}
	c.Box, c.BoxBytes, c.boxPieces = append(slices.Clip(c.Box), step), c.BoxBytes+file.Size, c.boxPieces.with(pieces)
	return nil
}

func size(entries map[string]sandbox.Entry) (total int64) {
	for _, e := range entries {
		total += e.Size
	}
	return total
}

// changedSince returns the entries whose stamps are not as they were. With a file come its other hard
// links, which have the same stamp: a link can be restored only to a file of its own step.
func changedSince(before map[string]int64, now map[string]sandbox.Entry) map[string]sandbox.Entry {
	changed, files := map[string]sandbox.Entry{}, map[int64]bool{}
	for name, e := range now {
		if was, known := before[name]; known && was == e.Stamp {
			continue
		}
		changed[name] = e
		if e.Kind == sandbox.File {
			files[e.Stamp] = true
		}
	}
	for name, e := range now {
		if e.Kind == sandbox.File && files[e.Stamp] {
			changed[name] = e
		}
	}
	return changed
}

// addChanges writes a step. It has every directory above a change too, since restoring the change gives
// that directory a new time, or removes it for being empty.
func (b *Box) addChanges(ctx context.Context, w stepWriter, changed map[string]sandbox.Entry, gone []string) error {
	members := map[string]bool{}
	include := func(name string) {
		for ; name != "/" && !members[name]; name = path.Dir(name) {
			members[name] = true
		}
	}
	for name, e := range changed {
		if e.Kind == sandbox.Gone {
			gone = append(gone, name)
		} else {
			include(name)
		}
	}
	for _, name := range gone {
		include(path.Dir(name))
	}
	if err := w.addGone(gone); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(members))
	for _, root := range roots {
		err := b.EachExactly(ctx, root, below(root, names), func(h *tar.Header, content io.Reader) error {
			if _, asked := changed[root+"/"+h.Name]; !asked && h.Typeflag != tar.TypeDir {
				return nil // A file to omit has taken the place of a directory.
			}
			b.Limit -= h.Size
			if b.Limit < 0 {
				return fmt.Errorf("with %q the files are larger than limits.disk; delete some", h.Name)
			}
			h.Name = root + "/" + h.Name
			return w.add(h, "", content)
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
	var all []string
	for _, step := range c.Box {
		pieces, err := c.readStep(ctx, step, func(r io.Reader) error { return b.apply(ctx, tar.NewReader(r)) })
		if err != nil {
			return fmt.Errorf("restore the workspace's files: %w", err)
		}
		all = append(all, pieces...)
	}
	c.boxPieces = c.boxPieces.with(all)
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
	for ; readErr == nil && archive.IsGone(h); h, readErr = r.Next() {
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
				h.Name, h.Format = h.Name[len(root)+1:], tar.FormatPAX
				if err := archive.WriteMember(w, h, r); err != nil {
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
	if readErr == nil {
		return fmt.Errorf("a step has %q out of order", h.Name)
	}
	return readErr
}
