package boxes

import (
	"archive/tar"
	"bytes"
	"strings"
	"testing"
)

func TestWhatIsCarriedStaysAtItsPath(t *testing.T) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, h := range []tar.Header{
		{Typeflag: tar.TypeDir, Name: "./"}, {Typeflag: tar.TypeDir, Name: "./d/"}, {Name: "./d/f", Mode: 0o4755}, {Name: "answer", Size: 2},
		{Typeflag: tar.TypeSymlink, Name: "d/up", Linkname: "../answer"}, {Typeflag: tar.TypeLink, Name: "same", Linkname: "./d/f"},
		{Typeflag: tar.TypeSymlink, Name: "here", Linkname: "."}, {Typeflag: tar.TypeSymlink, Name: "chain", Linkname: "here/../x"},
		{Name: "../tests/test.sh"}, {Name: "/tests/test.sh"}, {Name: "here/through"}, {Name: "d/up"}, {Typeflag: tar.TypeFifo, Name: "pipe"},
		{Typeflag: tar.TypeSymlink, Name: "key", Linkname: "/tests/key"}, {Typeflag: tar.TypeSymlink, Name: "d/out", Linkname: "../../tests"},
		{Name: "d/a.tmp"}, {Typeflag: tar.TypeDir, Name: "cache"}, {Name: "cache/x"},
		{Typeflag: tar.TypeLink, Name: "hard", Linkname: "/tests/key"},
	} {
		if err := w.WriteHeader(&h); err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write([]byte("42")[:h.Size])
	}
	for only, want := range map[string]string{"": "./d> ./d/f> ./answer> ./d/up>../answer ./same>./d/f ./here>. ./chain>x", "answer": "./answer>"} {
		var safe bytes.Buffer
		if err := confine(&safe, bytes.NewReader(packed.Bytes()), only, []string{"*.tmp", "./cache/"}, 2); err != nil {
			t.Fatal(err)
		}
		var got []string
		for r := tar.NewReader(&safe); ; {
			h, err := r.Next()
			if err != nil {
				break
			}
			if got = append(got, h.Name+">"+h.Linkname); h.Mode > 0o777 {
				t.Errorf("%s has the mode %o", h.Name, h.Mode)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("kept %q", got)
		}
	}
	if err := confine(&bytes.Buffer{}, &packed, "", nil, 1); err == nil {
		t.Error("more than there is room for was kept")
	}
}
