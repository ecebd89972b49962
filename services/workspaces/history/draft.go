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

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/problem"
)

const (
	// racy is how coarse a file system's clock can be. A file this fresh could change again and keep its stamp.
	racy = 20 * time.Millisecond
	// muchToRead is a size for which it is quicker to wait that long than to read the files again.
	muchToRead = 4 << 20
)

// Draft is all that has changed since the last commit, read out of the box. It is a state that the files
// were in only if nothing wrote to them during the last Read.
type Draft struct {
	*Tracker
	readWith []sandbox.Entry    // The ignore files, as they were when it was read.
	known    map[string]reading // For each dirty path that it has dealt with.
	view     change.View
	stream   *os.File // Holds the commit's lines, and those of earlier readings.
}

// reading is what a draft has of one path.
type reading struct {
	stamp   int64
	settled bool // The path is sure to have another stamp if it has changed since.

	differs bool // From the head. Then the rest is set.
	entry   change.Entry
	lines   *io.SectionReader
}

// NewDraft returns an empty draft. The caller closes it, and commits no other meanwhile.
func (t *Tracker) NewDraft() *Draft { return &Draft{Tracker: t, known: map[string]reading{}} }

// Read brings the draft up to date, and reads no file again that has not changed. After an error it can be called again.
func (d *Draft) Read(ctx context.Context) error {
	dirty, err := d.dirty(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(d.readWith, d.ignores) {
		d.readWith, d.known, d.view = slices.Clone(d.ignores), nil, change.View{}
	}
	earlier := d.known
	d.known = make(map[string]reading, len(dirty))
	stale := slices.DeleteFunc(dirty, func(e sandbox.Entry) bool {
		r := earlier[e.Path]
		current := r.settled && r.stamp == e.Stamp
		if current {
			d.known[e.Path] = r
		}
		return current
	})
	if len(stale) == 0 {
		return nil
	}
	recorded, view, err := d.classify(ctx, stale)
	if err != nil {
		return err
	}
	d.view.Hidden, d.view.Generated = append(d.view.Hidden, view.Hidden...), append(d.view.Generated, view.Generated...)
	d.view.IgnoredDirs = append(d.view.IgnoredDirs, view.IgnoredDirs...)
	if err := d.read(ctx, stale, recorded); err != nil {
		return fmt.Errorf("read the changed files: %w", err)
	}
	return nil
}

// Paths lists the files that the commit would add, edit or delete.
func (d *Draft) Paths() (paths []string) {
	for name, r := range d.known {
		if r.differs {
			paths = append(paths, name)
		}
	}
	return paths
}

// Close frees the draft's disk space.
func (d *Draft) Close() {
	if d.stream != nil {
		_ = d.stream.Close()
		_ = os.Remove(d.stream.Name())
	}
}

// Commit records the draft. Once it returns, the commit and its files outlast a power cut. It returns ""
// if nothing had really changed.
func (d *Draft) Commit(ctx context.Context, turn Turn) (commit string, err error) {
	paths := d.Paths()
	// A process may be removing one just now, which is no reason to lose the commit.
	if err := d.noteDirs(ctx, paths); err != nil && !sandbox.Refused(err) {
		return "", err
	}
	if err := d.saveNotes(); err != nil {
		return "", err
	}
	if len(paths) > 0 {
		if commit, err = d.write(ctx, paths, turn); err != nil {
			return "", err
		}
	}
	clear(d.restored)
	for name, r := range d.known {
		delete(d.seen, name)
		if r.settled {
			d.seen[name] = r.stamp
		}
	}
	if err := d.passOver(ctx, d.view); err != nil {
		return commit, err
	}
	return commit, d.saveNotes()
}

// CommitNothing records a turn that has no change left to record.
func (d *Draft) CommitNothing(ctx context.Context, turn Turn) (commit string, err error) {
	return d.write(ctx, nil, turn)
}

func (d *Draft) write(ctx context.Context, paths []string, turn Turn) (commit string, err error) {
	if err := d.box.Sync(ctx, sandbox.Workspace, paths...); err != nil {
		return "", err
	}
	slices.Sort(paths)
	var deletions, files []io.Reader // A file may take the place of a directory, so deletions go first.
	for _, name := range paths {
		if r := d.known[name]; r.entry.Exists() {
			files = append(files, r.lines)
		} else {
			deletions = append(deletions, strings.NewReader("D "+change.Quote(name)+"\n"))
		}
	}
	turn.Summary = d.rules.Secrets.Mask(turn.Summary)
	header := strings.NewReader(turn.header(d.head, time.Now()))
	if commit, err = fastImport(ctx, d.repo, io.MultiReader(slices.Concat([]io.Reader{header}, deletions, files, []io.Reader{strings.NewReader(finish)})...)); err != nil {
		return "", err
	}
	d.head = commit
	for _, name := range paths {
		d.delta[name] = d.known[name].entry
	}
	return commit, d.syncBranch()
}

// read deals with these entries. recorded has what the head has at those that belong in the history.
func (d *Draft) read(ctx context.Context, entries []sandbox.Entry, recorded map[string]change.Entry) error {
	wanted, size := map[string]int64{}, int64(0) // With their stamps.
	settled := time.Now().Add(-racy).UnixNano()
	for _, e := range entries {
		delete(d.withheld, e.Path)
		if e.Kind == sandbox.Gone {
			d.taints.drop(e.Path)
			d.keptOut.drop(e.Path)
		}
		old, belongs := recorded[e.Path]
		r := reading{stamp: e.Stamp, settled: e.Stamp < settled}
		switch {
		case e.Size > change.MaxBytes || d.outdated(e.Path):
			d.withheld[e.Path] = true
		case !belongs || d.rules.Secrets.Mask(e.Path) != e.Path:
		case e.Kind == sandbox.Gone:
			r.differs = old.Exists()
		default:
			wanted[e.Path], size = e.Stamp, size+e.Size
			continue
		}
		d.known[e.Path] = r
	}
	if size > d.maxCommit {
		return problem.Conflict("with their holes they are larger than limits.disk; delete or ignore some")
	}
	if size > muchToRead {
		time.Sleep(racy)
	}
	return d.readFiles(ctx, wanted, recorded)
}

func (d *Draft) readFiles(ctx context.Context, stamps map[string]int64, recorded map[string]change.Entry) (err error) {
	if len(stamps) == 0 {
		return nil
	}
	if d.stream == nil {
		if d.stream, err = os.CreateTemp(d.scratch, "commit-"); err != nil {
			return err
		}
	}
	settled := time.Now().Add(-racy).UnixNano()
	return d.box.Each(ctx, sandbox.Workspace, slices.Sorted(maps.Keys(stamps)), func(h *tar.Header, content io.Reader) error {
		stamp, asked := stamps[h.Name]
		delete(stamps, h.Name)
		if !asked || h.Size > change.MaxBytes { // It changed again meanwhile, and stays dirty.
			return nil
		}
		r, err := d.add(h, content, recorded[h.Name])
		if err == nil {
			r.stamp, r.settled = stamp, stamp < settled
			d.known[h.Name] = r
		}
		return err
	})
}

// add writes a file's lines, and takes them back if the head has the same or it holds a secret.
func (d *Draft) add(h *tar.Header, content io.Reader, old change.Entry) (r reading, err error) {
	isLink := h.Typeflag == tar.TypeSymlink
	if isLink {
		h.Size, content = int64(len(h.Linkname)), strings.NewReader(h.Linkname)
	} else {
		d.notePerm(h.Name, h.Mode&0o777)
	}
	start, err := d.stream.Seek(0, io.SeekCurrent)
	if err != nil {
		return r, err
	}
	entry, id := change.NewEntry(isLink, h.Mode, ""), sha1.New()
	fmt.Fprintf(id, "blob %d\x00", h.Size)
	line := entryLine(entry.Mode, h.Name, h.Size)
	if _, err := d.stream.WriteString(line); err != nil {
		return r, err
	}
	leaked, err := d.rules.Secrets.Copy(d.stream, io.TeeReader(content, id))
	if err != nil {
		return r, err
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
		return reading{differs: true, entry: entry, lines: io.NewSectionReader(d.stream, start, int64(len(line))+h.Size)}, nil
	default:
		d.withheld[h.Name] = true
	}
	_, err = d.stream.Seek(start, io.SeekStart)
	return r, err
}

// outdated reports whether a file held a secret whose value has changed since.
func (t *Tracker) outdated(name string) bool {
	taint, tainted := t.taints.notes[name]
	return tainted && taint.Edition != t.rules.Secrets.Edition()
}
