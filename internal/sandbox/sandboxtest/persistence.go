//go:build linux

package sandboxtest

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
)

var persistenceTests = []func(*Fixture){resume, fork, forkOfASparseFile, viewsFollowTheHost}

// Named returns the spec of a box whose files last until the test ends.
func (f *Fixture) Named(snapshot string) sandbox.Spec {
	spec := sandbox.Spec{Dir: f.NewDir(), Name: "ws_" + rand.Text(), Snapshot: snapshot}
	f.Cleanup(func() { f.Must(f.Provider.Reap(context.Background(), spec.Dir, spec.Name)) })
	return spec
}

func (b *Box) changedPaths() (paths []string) {
	b.f.Helper()
	entries, err := b.Changed(b.f.Context(), sandbox.Workspace)
	b.f.Must(err)
	for _, e := range entries {
		paths = append(paths, e.Path)
	}
	return paths
}

func resume(f *Fixture) {
	spec := f.Named(f.Snapshot(Files{"gone": "", "edit": "1", "kept": "1", "link": "->kept"}))
	const each = `for d in /workspace ~ /tmp /artifacts /run/drydock; do `
	reopen := func() *Box {
		b := f.Open(spec)
		f.Equal(b.Sh(`ls | xargs; `+each+`cat $d/mark; done`), "edit kept link mark\nxxxxx")
		f.Equal(b.changedPaths(), []string{"edit", "gone", "mark"})
		f.Must(b.Close())
		return b
	}
	first := f.Open(spec)
	first.Sh(`rm gone; printf 2 >edit; ` + each + `printf x >$d/mark; done`)
	f.Must(first.Close())
	if !reopen().InContainer() {
		return
	}
	here := spec
	spec.Dir = f.NewDir() // As on another node.
	f.Equal([]bool{first.Resumed(), reopen().Resumed()}, []bool{false, true})
	f.Must(f.Provider.Reap(f.Context(), spec.Dir, spec.Name))
	if _, err := sandbox.Open(f.Context(), f.Provider, here); err == nil || !strings.Contains(err.Error(), "its volume is not on this") {
		f.Fatalf("with its volume gone: %v", err)
	}
	anew := f.Open(spec)
	f.Equal([]any{anew.Resumed(), anew.Sh(`ls | xargs`), anew.changedPaths()}, []any{false, "edit gone kept link", []string(nil)})
}

func fork(f *Fixture) {
	snapshot := f.Snapshot(Files{"gone/a": "", "kept": "k", ".git/HEAD": "1"})
	spec := f.Named(snapshot)
	original := f.Open(f.Named(snapshot))
	original.Sh(`rm -r gone; printf 2 >.git/HEAD; printf n >new; printf h >~/home; mkdir empty; sleep 1000 &`)
	f.Must(original.Fork(f.Context(), spec.Dir, spec.Name))
	original.Sh(`printf later >new`)
	twin := f.Open(spec)
	f.Equal(twin.Sh(`ls | xargs; cat .git/HEAD kept new ~/home`), "empty kept new\n2knh")
	f.Equal(twin.changedPaths(), []string{"gone/a", "new"})
}

// A sparse file is either kept so, or refused by name; it never fills a disk.
func forkOfASparseFile(f *Fixture) {
	spec, twin := f.Named(""), f.Named("")
	spec.Limits = smallDisk
	b := f.Open(spec)
	b.Sh(`truncate -s 50G sparse`)
	if err := b.Fork(f.Context(), twin.Dir, twin.Name); err == nil {
		f.Equal(f.Open(twin).Sh(`stat -c %b sparse`), "0")
	} else if !strings.Contains(err.Error(), `with "sparse", holes included`) {
		f.Fatal(err)
	}
}

func viewsFollowTheHost(f *Fixture) {
	dir := f.NewDir()
	write := func(name, text string) {
		f.Must(os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		f.Must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	f.Must(os.Chmod(dir, 0o755))
	write("refs/main", "1")
	write("old", "")
	b := f.Open(sandbox.Spec{Views: map[string]string{sandbox.Workspace + "/.state": dir}})
	f.Equal(b.Sh(`cat .state/refs/main`), "1")
	b.Refuses(`echo x >.state/refs/main`)
	b.Refuses(`touch .state/new`)
	write("refs/main", "22")
	write("objects/a/b", "3")
	f.Must(os.Remove(filepath.Join(dir, "old")))
	f.Equal(b.Sh(`ls .state | xargs; cat .state/refs/main .state/objects/a/b`), "objects refs\n223")
	f.Equal(b.changedPaths(), []string(nil))
	b.Sh(`chmod -R u+w .state && rm -r .state || true`)
	f.Equal(b.Sh(`cat .state/refs/main`), "22")
}
