package history

import (
	"archive/tar"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/pkg/change"
	"github.com/drydock/drydock/pkg/sandbox"
)

// racy is how coarse a file system's clock can be. A file this fresh could change again and keep its stamp.
const racy = 20 * time.Millisecond

// Tracker records a running box in its history. It is not safe for concurrent use.
type Tracker struct {
	Log
	box     *sandbox.Box
	base    change.Base
	rules   change.Rules
	scratch string

	head    string
	delta   map[string]change.Entry // Where the head differs from the first commit.
	seen    map[string]int64        // The stamp that each changed path had when it was last dealt with.
	ignores []sandbox.Entry         // The changed ignore files.
	skip    []string                // Directories that are never looked into.

	withheld map[string]bool // Files whose content was too large to commit, or held a secret.
	taints   map[string]string
}

// Track returns the tracker of a box. first is what Create returned, and own are the workspace's own
// directories, which are not part of its history.
func (l Log) Track(ctx context.Context, box *sandbox.Box, workspaceDir, first string, rules change.Rules, own []string, scratch string) (*Tracker, error) {
	t := &Tracker{
		Log: l, box: box, base: change.Base{GitDir: l.repo.GitDir, Tree: first, Workspace: workspaceDir}, rules: rules, scratch: scratch,
		delta: map[string]change.Entry{}, seen: map[string]int64{}, skip: slices.Clone(own), withheld: map[string]bool{}, taints: map[string]string{},
	}
	// Only a workspace's one host writes here, so a lock is that of a host that was killed.
	err := errors.Join(os.RemoveAll(filepath.Join(l.repo.GitDir, branch+".lock")), os.RemoveAll(filepath.Join(l.repo.GitDir, "HEAD.lock")), t.readTaints())
	if err != nil {
		return nil, err
	}
	if t.head, err = l.repo.Line(ctx, "rev-parse", branch); err != nil {
		return nil, err
	}
	files, err := change.Diff(ctx, l.repo, first, t.head)
	for _, f := range files {
		t.delta[f.Path] = f.New
	}
	return t, err
}

// Dirty lists what may have changed since it was last committed.
func (t *Tracker) Dirty(ctx context.Context) ([]sandbox.Entry, error) {
	entries, err := t.box.Changed(ctx, sandbox.Workspace, t.skip...)
	if err != nil {
		return nil, err
	}
	listed := make(map[string]bool, len(entries))
	var ignores []sandbox.Entry
	for _, e := range entries {
		if listed[e.Path] = true; change.Steers(e.Path) {
			ignores = append(ignores, e)
		}
	}
	if !slices.Equal(ignores, t.ignores) { // What was passed over may count now.
		t.ignores = ignores
		maps.DeleteFunc(t.seen, func(name string, _ int64) bool { return !t.delta[name].Exists() })
	}
	maps.DeleteFunc(t.seen, func(name string, _ int64) bool { return !listed[name] })
	maps.DeleteFunc(t.withheld, func(name string, _ bool) bool { return !listed[name] })
	before := maps.Clone(t.taints)
	maps.DeleteFunc(t.taints, func(name, _ string) bool { return !listed[name] })
	if err := t.saveTaints(ctx, before); err != nil {
		return nil, err
	}
	dirty := slices.DeleteFunc(entries, func(e sandbox.Entry) bool {
		stamp, known := t.seen[e.Path]
		return known && stamp == e.Stamp
	})
	for name, e := range t.delta { // A file that the snapshot never had leaves no trace when it goes.
		if !listed[name] && e.Exists() {
			dirty = append(dirty, sandbox.Entry{Path: name, Kind: sandbox.Gone})
		}
	}
	return dirty, nil
}

// Commit records some of what Dirty listed. It returns "" if none of it had really changed.
func (t *Tracker) Commit(ctx context.Context, dirty []sandbox.Entry, turn Turn) (commit string, err error) {
	if len(dirty) == 0 {
		return "", nil
	}
	settled := time.Now().Add(-racy).UnixNano()
	current, err := t.visible(ctx, dirty)
	if err != nil {
		return "", err
	}
	stream, err := os.CreateTemp(t.scratch, "commit-")
	if err != nil {
		return "", err
	}
	defer os.Remove(stream.Name())
	defer stream.Close()
	before := maps.Clone(t.taints)
	updates, err := t.stage(ctx, stream, dirty, current)
	if err = errors.Join(err, t.saveTaints(ctx, before)); err != nil {
		return "", fmt.Errorf("read the changed files: %w", err)
	}
	if len(updates) > 0 {
		turn.Summary = t.rules.Secrets.Mask(turn.Summary)
		size, _ := stream.Seek(0, io.SeekCurrent)
		all := io.MultiReader(strings.NewReader(turn.header(t.head, time.Now())), io.NewSectionReader(stream, 0, size), strings.NewReader(finish))
		if commit, err = fastImport(ctx, t.repo, all); err != nil {
			return "", err
		}
		t.head = commit
		maps.Copy(t.delta, updates)
	}
	for _, e := range dirty {
		if delete(t.seen, e.Path); e.Stamp < settled {
			t.seen[e.Path] = e.Stamp
		}
	}
	return commit, nil
}

// visible returns what the head has at each dirty path that belongs in the history.
func (t *Tracker) visible(ctx context.Context, dirty []sandbox.Entry) (map[string]change.Entry, error) {
	current := map[string]change.Entry{}
	var unknown []sandbox.Entry
	for _, e := range dirty {
		if recorded := t.delta[e.Path]; recorded.Exists() && e.Size <= change.MaxBytes {
			current[e.Path] = recorded
		} else {
			unknown = append(unknown, e)
		}
	}
	if len(unknown) == 0 {
		return current, nil
	}
	candidates, generated, err := change.Visible(ctx, t.box, t.base, t.rules, t.scratch, slices.Concat(unknown, t.ignores))
	t.skip = append(t.skip, generated...)
	for _, c := range candidates {
		recorded, differs := t.delta[c.Path]
		if !differs {
			recorded = c.Old
		}
		current[c.Path] = recorded
	}
	return current, err
}

// stage writes the lines of a commit for the paths that differ from what the head has.
func (t *Tracker) stage(ctx context.Context, stream *os.File, dirty []sandbox.Entry, current map[string]change.Entry) (map[string]change.Entry, error) {
	updates := map[string]change.Entry{}
	var paths []string
	for _, e := range dirty {
		if delete(t.withheld, e.Path); e.Size > change.MaxBytes {
			t.withheld[e.Path] = true
		}
		old, visible := current[e.Path]
		if e.Kind == sandbox.Gone {
			delete(t.taints, e.Path)
		}
		switch {
		case t.outdated(e.Path):
			t.withheld[e.Path] = true
		case !visible || t.rules.Secrets.Mask(e.Path) != e.Path:
		case e.Kind != sandbox.Gone:
			paths = append(paths, e.Path)
		case old.Exists():
			updates[e.Path] = change.Entry{}
			if _, err := fmt.Fprintf(stream, "D %s\n", change.Quote(e.Path)); err != nil {
				return nil, err
			}
		}
	}
	if len(paths) == 0 {
		return updates, nil
	}
	return updates, t.box.Each(ctx, sandbox.Workspace, paths, func(h *tar.Header, content io.Reader) error {
		old, asked := current[h.Name]
		if delete(current, h.Name); !asked || h.Size > change.MaxBytes { // It changed again meanwhile, and stays dirty.
			return nil
		}
		if h.Typeflag == tar.TypeSymlink {
			h.Size, content = int64(len(h.Linkname)), strings.NewReader(h.Linkname)
		}
		start, _ := stream.Seek(0, io.SeekCurrent)
		entry, id := change.NewEntry(h.Typeflag == tar.TypeSymlink, h.Mode, ""), sha1.New()
		fmt.Fprintf(id, "blob %d\x00", h.Size)
		_, headErr := stream.WriteString(entryLine(entry.Mode, h.Name, h.Size))
		leaked, err := t.rules.Secrets.Copy(stream, io.TeeReader(content, id))
		if err := errors.Join(headErr, err); err != nil {
			return err
		}
		if delete(t.taints, h.Name); leaked != "" {
			t.taints[h.Name] = t.rules.Secrets.Edition()
		}
		if entry.ID = hex.EncodeToString(id.Sum(nil)); entry != old && leaked == "" {
			updates[h.Name] = entry
			return nil
		} else if entry != old {
			t.withheld[h.Name] = true
		}
		_, err = stream.Seek(start, io.SeekStart)
		return err
	})
}
