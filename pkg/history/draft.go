package history

import (
	"archive/tar"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/pkg/change"
	"github.com/drydock/drydock/pkg/sandbox"
)

// racy is how coarse a file system's clock can be. A file this fresh could change again and keep its stamp.
const racy = 20 * time.Millisecond

// Draft is all that has changed since the last commit, read out of the box. It is a state that the files
// were in only if nothing wrote to them meanwhile.
type Draft struct {
	*Tracker
	dirty   []sandbox.Entry
	view    change.View
	settled int64    // Stamps before this are sure to change with their file.
	stream  *os.File // The commit's lines, up to its offset.
	updates map[string]change.Entry
}

// Draft reads what has changed. The caller closes it, and commits no other draft meanwhile.
func (t *Tracker) Draft(ctx context.Context) (*Draft, error) {
	d := &Draft{Tracker: t, settled: time.Now().Add(-racy).UnixNano(), updates: map[string]change.Entry{}}
	var err error
	if d.dirty, err = t.dirty(ctx); err != nil {
		return nil, err
	}
	if len(d.dirty) == 0 {
		return d, nil
	}
	var current map[string]change.Entry
	if current, d.view, err = t.sort(ctx, d.dirty); err != nil {
		return nil, err
	}
	if d.stream, err = os.CreateTemp(t.scratch, "commit-"); err != nil {
		return nil, err
	}
	if err := d.read(ctx, current); err != nil {
		d.Close()
		return nil, fmt.Errorf("read the changed files: %w", err)
	}
	return d, nil
}

// Paths lists the files that the commit would add, edit or delete.
func (d *Draft) Paths() []string { return slices.Collect(maps.Keys(d.updates)) }

// Close frees the draft's disk space. A nil draft has none.
func (d *Draft) Close() {
	if d != nil && d.stream != nil {
		_ = d.stream.Close()
		_ = os.Remove(d.stream.Name())
	}
}

// Commit records the draft. Once it returns, the commit and its files outlast a power cut. It returns ""
// if nothing had really changed.
func (d *Draft) Commit(ctx context.Context, turn Turn) (commit string, err error) {
	if err := d.saveNotes(); err != nil {
		return "", err
	}
	if len(d.updates) > 0 {
		if commit, err = d.write(ctx, turn); err != nil {
			return "", err
		}
	}
	clear(d.restored)
	for _, e := range d.dirty {
		delete(d.seen, e.Path)
		if e.Stamp < d.settled {
			d.seen[e.Path] = e.Stamp
		}
	}
	if err := d.passOver(ctx, d.view); err != nil {
		return commit, err
	}
	return commit, d.saveNotes()
}

func (d *Draft) write(ctx context.Context, turn Turn) (commit string, err error) {
	if err := d.box.Sync(ctx, sandbox.Workspace, d.Paths()...); err != nil {
		return "", err
	}
	size, err := d.stream.Seek(0, io.SeekCurrent)
	if err != nil {
		return "", err
	}
	turn.Summary = d.rules.Secrets.Mask(turn.Summary)
	all := io.MultiReader(strings.NewReader(turn.header(d.head, time.Now())), io.NewSectionReader(d.stream, 0, size), strings.NewReader(finish))
	if commit, err = fastImport(ctx, d.repo, all); err != nil {
		return "", err
	}
	d.head = commit
	maps.Copy(d.delta, d.updates)
	return commit, d.syncBranch()
}

// read writes the lines of a commit for the paths that differ from what the head has.
func (d *Draft) read(ctx context.Context, current map[string]change.Entry) error {
	var paths []string
	for _, e := range d.dirty {
		delete(d.withheld, e.Path)
		if e.Size > change.MaxBytes {
			d.withheld[e.Path] = true
		}
		if e.Kind == sandbox.Gone {
			d.taints.drop(e.Path)
			d.keptOut.drop(e.Path)
		}
		old, visible := current[e.Path]
		switch {
		case d.outdated(e.Path):
			d.withheld[e.Path] = true
		case !visible || d.rules.Secrets.Mask(e.Path) != e.Path:
		case e.Kind != sandbox.Gone:
			paths = append(paths, e.Path)
		case old.Exists():
			d.updates[e.Path] = change.Entry{}
			if _, err := fmt.Fprintf(d.stream, "D %s\n", change.Quote(e.Path)); err != nil {
				return err
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return d.box.Each(ctx, sandbox.Workspace, paths, func(h *tar.Header, content io.Reader) error {
		old, asked := current[h.Name]
		delete(current, h.Name)
		if !asked || h.Size > change.MaxBytes { // It changed again meanwhile, and stays dirty.
			return nil
		}
		return d.add(h, content, old)
	})
}

// add writes a file's lines, and takes them back if the head has the same or it holds a secret.
func (d *Draft) add(h *tar.Header, content io.Reader, old change.Entry) error {
	isLink := h.Typeflag == tar.TypeSymlink
	if isLink {
		h.Size, content = int64(len(h.Linkname)), strings.NewReader(h.Linkname)
	} else {
		d.notePerm(h.Name, h.Mode&0o777)
	}
	start, err := d.stream.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	entry, id := change.NewEntry(isLink, h.Mode, ""), sha1.New()
	fmt.Fprintf(id, "blob %d\x00", h.Size)
	if _, err := d.stream.WriteString(entryLine(entry.Mode, h.Name, h.Size)); err != nil {
		return err
	}
	leaked, err := d.rules.Secrets.Copy(d.stream, io.TeeReader(content, id))
	if err != nil {
		return err
	}
	entry.ID = hex.EncodeToString(id.Sum(nil))
	if leaked == "" {
		d.taints.drop(h.Name)
	} else {
		d.taints.set(h.Name, note{Edition: d.rules.Secrets.Edition()})
	}
	switch {
	case entry == old:
	case leaked == "":
		d.updates[h.Name] = entry
		return nil
	default:
		d.withheld[h.Name] = true
	}
	_, err = d.stream.Seek(start, io.SeekStart)
	return err
}

// outdated reports whether a file held a secret whose value has changed since.
func (t *Tracker) outdated(name string) bool {
	taint, tainted := t.taints.notes[name]
	return tainted && taint.Edition != t.rules.Secrets.Edition()
}
