package baseline

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// maxSearched bounds a file that has to hold some text to be kept.
const maxSearched = 64 << 20

var (
	roots       = []string{sandbox.Workspace, sandbox.Home, sandbox.Tmp}
	errTooLarge = errors.New("they are larger than limits.disk")
)

// filled is the new files of one tool's cache, in one box.
type filled struct {
	ecosystem.ToolCache
	box   *sandbox.Box
	files []string
}

// Keep stores, as the caches of a snapshot's baseline, these and what its boxes have added. They started from these,
// have none of a change, and are at rest.
func (c Caches) Keep(ctx context.Context, j *job.Job, recipe Recipe, snap *snapshot.Snapshot, boxes []*sandbox.Box) error {
	var added []filled
	for _, box := range boxes {
		for _, root := range roots {
			more, err := findFilled(ctx, j, snap, box, root)
			if err != nil {
				return err
			}
			added = append(added, more...)
		}
	}
	if len(added) == 0 && !c.Exist() {
		return nil
	}
	layer, err := j.Snapshots.EnsureLocal(ctx, cachesKey(recipe.Key(snap.Key)), func(layer *snapshot.Snapshot) error {
		layer.CachedSince = time.Now()
		if err := c.linkInto(ctx, layer, boxes[0]); err != nil {
			return err
		}
		room := int64(j.Order.Limits.Disk)
		for _, f := range added {
			if err := f.copyInto(ctx, layer, &room); err != nil {
				return fmt.Errorf("%s: %w", f.Name, err)
			}
		}
		return j.Provider.Adopt(layer.Dir)
	})
	if err != nil {
		return err
	}
	return layer.Close()
}

func findFilled(ctx context.Context, j *job.Job, snap *snapshot.Snapshot, box *sandbox.Box, root string) (found []filled, err error) {
	caches := slices.DeleteFunc(slices.Clone(snap.Detected.Kept), func(c ecosystem.ToolCache) bool { return c.Root != root })
	if len(caches) == 0 {
		return nil, nil
	}
	written, err := box.Changed(ctx, root)
	if err != nil {
		return nil, err
	}
	written = slices.DeleteFunc(written, func(e sandbox.Entry) bool {
		return e.Kind != sandbox.File || !slices.ContainsFunc(caches, func(c ecosystem.ToolCache) bool { return c.Has(e.Path) })
	})
	if root == sandbox.Workspace && len(written) > 0 {
		if written, err = outsideProject(ctx, j, snap, box, written); err != nil {
			return nil, err
		}
	}
	for _, c := range caches {
		files := slices.DeleteFunc(sandbox.Paths(written), func(file string) bool { return !c.Has(file) })
		if len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool { return order.Matches(c.Spoiled, file) }) {
			found = append(found, filled{c, box, files})
		}
	}
	return found, nil
}

// outsideProject leaves out the files that the snapshot has, and those that would be part of a change.
func outsideProject(ctx context.Context, j *job.Job, snap *snapshot.Snapshot, box *sandbox.Box, written []sandbox.Entry) ([]sandbox.Entry, error) {
	view, err := change.Visible(ctx, box, snap.Base(), change.Rules{Generated: snap.Detected.Generated}, j.Scratch, slices.Clone(written))
	visible := map[string]bool{}
	for _, f := range view.Files {
		visible[f.Path] = true
	}
	return slices.DeleteFunc(written, func(e sandbox.Entry) bool {
		return visible[e.Path] || tree.Exists(filepath.Join(snap.Workspace(), e.Path))
	}), err
}

// linkInto starts a layer with these caches. Of a costly one, which is large, it leaves out what the tool has since removed.
func (c Caches) linkInto(ctx context.Context, layer *snapshot.Snapshot, box *sandbox.Box) error {
	if !c.Exist() {
		return nil
	}
	layer.CachedSince, layer.Detected.Kept = c.layer.CachedSince, slices.Clone(c.layer.Detected.Kept)
	for _, root := range roots {
		from := filepath.Join(c.layer.Dir, sandbox.DirOf(root))
		if !tree.Exists(from) {
			continue
		}
		if err := tree.Link(from, filepath.Join(layer.Dir, sandbox.DirOf(root))); err != nil {
			return err
		}
	}
	for _, held := range layer.Detected.Kept {
		if !held.Costly {
			continue
		}
		left, err := box.Glob(ctx, held.Root, held.Files)
		if err != nil {
			return err
		}
		isLeft := set.Of(sandbox.Paths(left))
		err = layer.EachCached(held, func(root *os.Root, file string, _ fs.FileInfo) error {
			if isLeft[file] {
				return nil
			}
			return root.Remove(file)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyInto believes nothing of the box's archive: it takes only the regular files that it asked for, as far as there is room.
func (f filled) copyInto(ctx context.Context, layer *snapshot.Snapshot, room *int64) error {
	dir := filepath.Join(layer.Dir, sandbox.DirOf(f.Root))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	applier := archive.NewApplier(root)
	defer applier.Close()
	add := func(name string, mode, size int64, content io.Reader) error {
		if *room -= size; *room < 0 {
			return errTooLarge
		}
		h := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode&0o755 | 0o644, Size: size}
		if !f.Date.IsZero() {
			sandbox.Date(h, f.Date)
		}
		f.noteIn(layer)
		return applier.Add(h, content, archive.Plain)
	}
	asked := set.Of(f.files)
	err = f.box.Each(ctx, f.Root, f.files, func(h *tar.Header, content io.Reader) error {
		if !asked[h.Name] || h.Typeflag != tar.TypeReg {
			return nil
		}
		if f.Holding == "" {
			return add(h.Name, h.Mode, h.Size, content)
		}
		text, err := io.ReadAll(io.LimitReader(content, maxSearched))
		if err != nil || h.Size > maxSearched || !bytes.Contains(text, []byte(f.Holding)) {
			return err
		}
		return add(h.Name, h.Mode, h.Size, bytes.NewReader(text))
	})
	if err != nil || f.Expiry == "" {
		return err
	}
	now := fmt.Sprintln(time.Now().UnixNano())
	return add(f.Expiry, 0, int64(len(now)), strings.NewReader(now))
}

func (f filled) noteIn(layer *snapshot.Snapshot) {
	if !slices.ContainsFunc(layer.Detected.Kept, f.IsSame) {
		layer.Detected.Kept = append(layer.Detected.Kept, f.ToolCache)
	}
}
