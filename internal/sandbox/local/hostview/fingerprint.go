package hostview

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// Fingerprint identifies the toolchains in the view, by the place, size and
// time of each of the programs, and of the C compiler. It runs none of them.
func (h Host) Fingerprint(programs []string) string {
	b := h.newBuilder()
	digest := sha256.New()
	fmt.Fprintln(digest, runtime.GOARCH)
	b.stamp(digest, "/etc/os-release")

	entries := slices.DeleteFunc(b.classifyPath(), func(e entry) bool { return e.kind == "" })
	for _, dir := range systemPath {
		entries = append(entries, entry{dir: dir})
	}
	var selected []*manager
	for _, name := range append(slices.Clone(programs), "cc") {
		i := slices.IndexFunc(entries, func(e entry) bool { return executable(e.dir + "/" + name) })
		if i < 0 {
			continue
		}
		e := entries[i]
		if filepath.Base(e.dir) == "shims" {
			// A shim says nothing of the version, and is rewritten all the time.
			fmt.Fprintln(digest, name, e.root)
		} else {
			b.stamp(digest, e.dir+"/"+name)
		}
		if e.manager != nil && !slices.Contains(selected, e.manager) {
			selected = append(selected, e.manager)
		}
	}
	for i := range managers {
		m := &managers[i]
		if slices.ContainsFunc(selected, func(s *manager) bool { return s == m || s.with == m.name }) {
			for _, name := range m.selects {
				b.stamp(digest, filepath.Join(b.managerDir(m), name))
			}
			for _, name := range m.choices() {
				if chosen := b.getenv(name); chosen != "" {
					fmt.Fprintln(digest, name, chosen)
				}
			}
		}
	}
	for _, s := range stores {
		b.stamp(digest, b.storeDir(s))
	}
	for _, variable := range namedRoots {
		// "go run" sets GOROOT to the one on PATH, and must not change the digest.
		if dir := b.getenv(variable); variable != "GOROOT" && filepath.IsAbs(dir) {
			b.stamp(digest, dir+"/bin")
		}
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

func (b *builder) stamp(w io.Writer, path string) {
	if info, err := os.Stat(path); err == nil {
		fmt.Fprintln(w, b.resolve(path, nil), info.Size(), info.ModTime().UnixNano())
	}
}
