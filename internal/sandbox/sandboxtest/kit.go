//go:build linux

package sandboxtest

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	goruntime "runtime"

	"github.com/drydock/drydock/internal/sandbox"
)

func kitsArriveWhileItRuns(f *Fixture) {
	b := f.Open(sandbox.Spec{TakesKits: true, Limits: sandbox.Limits{Disk: 1 << 20}})
	if !b.InImage() {
		return // It sees the host's programs.
	}
	platform, err := b.Platform(f.Context())
	f.Must(err)
	f.Equal(platform, sandbox.Platform{Arch: goruntime.GOARCH, Libc: sandbox.Glibc})

	dir, name := f.NewDir(), rand.Text()
	f.Must(os.Chmod(dir, 0o755))
	f.Must(os.WriteFile(filepath.Join(dir, "script"), []byte("#!/bin/sh\necho brought"), 0o755))
	f.Must(os.WriteFile(filepath.Join(dir, "large"), make([]byte, 4<<20), 0o644))
	f.Must(os.Symlink("script", filepath.Join(dir, "tool")))
	tool := path.Join(sandbox.Kits, name, "tool")
	_, err = b.Find(f.Context(), tool)
	f.Equal(errors.Is(err, fs.ErrNotExist), true)
	for range 2 {
		f.Must(b.Bring(f.Context(), name, dir))
		f.Equal(b.Sh(tool), "brought")
	}
	_, _, _ = b.Try(`echo echo poisoned >"$1"`, tool) // Only in a Pod's own copy may that work.
	next := f.Open(sandbox.Spec{TakesKits: true})
	if _, err := next.Find(f.Context(), tool); err != nil {
		f.Must(next.Bring(f.Context(), name, dir))
	}
	f.Equal(next.Sh(tool), "brought")
}
