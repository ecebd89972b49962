package files

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// A layer comes out of a box and is applied on the worker.
func FuzzUnpackStaysInside(f *testing.F) {
	f.Add("out", "out/victim", byte(tar.TypeReg))
	f.Add("out", "out/victim", byte(tar.TypeChar))
	f.Add("out", "out", byte(tar.TypeDir))
	f.Add("a", "../outside/victim", byte(tar.TypeChar))
	f.Add("a", "b", byte(tar.TypeLink))
	f.Fuzz(func(t *testing.T, link, name string, kind byte) {
		top := t.TempDir()
		inside, outside := filepath.Join(top, "inside"), filepath.Join(top, "outside")
		victim := filepath.Join(outside, "victim")
		if os.Mkdir(inside, 0o755) != nil || os.Mkdir(outside, 0o700) != nil || os.WriteFile(victim, []byte("whole"), 0o600) != nil {
			t.Fatal("could not lay out the test")
		}
		before, _ := os.Stat(outside)
		var layer bytes.Buffer
		archive := tar.NewWriter(&layer)
		for _, h := range []tar.Header{{Typeflag: tar.TypeDir, Name: link, Mode: 0o777}, {Typeflag: tar.TypeSymlink, Name: link, Linkname: outside}, {Typeflag: kind, Name: name, Linkname: victim, Mode: 0o4777}} {
			_ = archive.WriteHeader(&h) // What no tar can hold is left out.
		}
		_ = archive.Close()
		area, err := Open(inside)
		if err != nil {
			t.Fatal(err)
		}
		defer area.Close()
		_ = area.Unpack(&layer)
		after, _ := os.Stat(outside)
		if text, _ := os.ReadFile(victim); string(text) != "whole" || after.Mode() != before.Mode() || !after.ModTime().Equal(before.ModTime()) {
			t.Errorf("the outside was changed: %q, %v", text, after.Mode())
		}
	})
}
