package sandbox

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// views is what a container has been sent of Spec.Views.
type views struct {
	mu   sync.Mutex
	sent map[string]map[string]fs.FileInfo // By view, and then by the path in it.
}

// refreshViews brings a container's copies up to date. Their modes are read-only, which a command
// could change; but then it has changed only a copy.
func (b *Box) refreshViews(ctx context.Context) error {
	if b.link.Container == nil || len(b.spec.Views) == 0 {
		return nil
	}
	b.views.mu.Lock()
	defer b.views.mu.Unlock()
	if b.views.sent == nil {
		b.views.sent = map[string]map[string]fs.FileInfo{}
	}
	for at, dir := range b.spec.Views {
		name, ok := strings.CutPrefix(at, Workspace+"/")
		if !ok {
			return fmt.Errorf("a container can show %s only below %s", at, Workspace)
		}
		if top, err := b.list(ctx, wire.Request{Op: wire.OpResolve, Root: Workspace, Paths: raw(name)}); err != nil || len(top) != 1 || top[0].Kind != Directory {
			delete(b.views.sent, at) // A command has moved it away.
		}
		sent, err := b.refreshView(ctx, name, os.DirFS(dir), b.views.sent[at])
		b.views.sent[at] = sent
		if err != nil {
			return fmt.Errorf("update %s: %w", at, err)
		}
	}
	return nil
}

func (b *Box) refreshView(ctx context.Context, at string, from fs.FS, sent map[string]fs.FileInfo) (map[string]fs.FileInfo, error) {
	now := map[string]fs.FileInfo{}
	var fresh []string
	err := fs.WalkDir(from, ".", func(name string, e fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = e.Info()
		}
		if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return tree.IgnoreMissing(err)
		}
		now[name] = info
		if old := sent[name]; old == nil || !info.IsDir() && (!os.SameFile(old, info) || old.Size() != info.Size() || !old.ModTime().Equal(info.ModTime())) {
			fresh = append(fresh, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	stale := slices.DeleteFunc(slices.Collect(maps.Keys(sent)), func(name string) bool { return now[name] != nil })
	if sent == nil {
		stale = []string{"."}
	}
	for _, name := range stale {
		if err := tree.IgnoreMissing(b.Delete(ctx, Workspace, path.Join(at, name))); err != nil {
			return nil, err
		}
	}
	if len(fresh) == 0 {
		return now, nil
	}
	err = b.Put(ctx, Workspace, func(archive *tar.Writer) (err error) {
		for i := 0; i < len(fresh) && err == nil; i++ {
			err = sendView(archive, from, fresh[i], path.Join(at, fresh[i]))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return now, nil
}

func sendView(archive *tar.Writer, from fs.FS, name, as string) error {
	f, err := from.Open(name)
	if err != nil {
		return tree.IgnoreMissing(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: as, Mode: 0o555})
	}
	if err := archive.WriteHeader(&tar.Header{Name: as, Mode: 0o444, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, f, info.Size())
	return err
}
