package files

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		all[name] = string(data)
		return err
	}))
	return all
}

// The replacement turns a file into a directory and a directory into a file, so doing a step twice would show.
func TestResumeEndsWithOneStateOrTheOther(t *testing.T) {
	before := map[string]string{"a": "old", "dir/file": "old", "flat": "old"}
	after := map[string]string{"a": "new", "dir": "new", "flat/in": "new"}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range []string{"flat/in", "dir", "a"} {
		must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: 3}))
		_, _ = w.Write([]byte("new"))
	}
	must(t, w.Close())

	placed := func(n int) func(*replacement) error {
		return func(r *replacement) error {
			r.plan = r.plan[:n]
			return r.carryOut()
		}
	}
	type kill struct {
		upTo func(*replacement) error
		want map[string]string
	}
	kills := map[string]kill{
		"before the plan": {func(r *replacement) error { return r.remove("staging/" + planFile) }, before},
		"after the plan":  {func(*replacement) error { return nil }, after},
		"while removing":  {func(r *replacement) error { return r.Remove([]string{"flat"}) }, after},
	}
	for n := range 4 {
		kills["after placing "+strconv.Itoa(n)] = kill{placed(n), after}
	}
	for name, k := range kills {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for name, content := range before {
				must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
				must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
			}
			area, err := Open(dir)
			must(t, err)
			defer area.Close()
			r := &replacement{Area: area, staging: "staging", gone: []wire.Raw{"dir/file", "flat"}}
			must(t, r.stage(bytes.NewReader(archive.Bytes())))
			must(t, k.upTo(r))
			must(t, area.Resume("staging"))
			if got := contents(t, dir); !maps.Equal(got, k.want) {
				t.Errorf("got %v, want %v", got, k.want)
			}
		})
	}
}
