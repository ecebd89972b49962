//go:build linux

package sandboxtest

import (
	"os"
	"path/filepath"
	"time"

	"github.com/drydock/drydock/internal/sandbox"
)

func cachesLieOverTheSnapshot(f *Fixture) {
	caches := f.NewDir()
	f.Must(os.Chmod(caches, 0o755))
	for _, file := range []string{"workspace/target/built", "home/.cache/tool", "tmp/runner/cached"} {
		path := filepath.Join(caches, file)
		f.Must(os.MkdirAll(filepath.Dir(path), 0o755))
		f.Must(os.WriteFile(path, []byte("kept\n"), 0o644))
		f.Must(os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	}
	f.Must(f.Provider.Adopt(caches))
	before := f.readSnapshot(caches)
	b := f.Open(sandbox.Spec{Snapshot: f.Snapshot(Files{"source": "x\n"}), Caches: caches})
	f.Equal(b.Sh("cat source target/built ~/.cache/tool /tmp/runner/cached; stat -c %Y target/built"), "x\nkept\nkept\nkept\n1")
	changed, err := b.Changed(f.Context(), sandbox.Workspace)
	f.Must(err)
	f.Equal(len(changed), 0)
	b.Sh("echo more >>target/built; rm ~/.cache/tool; echo other >/tmp/runner/cached")
	f.Must(b.Close())
	f.Equal(f.readSnapshot(caches), before)
}
