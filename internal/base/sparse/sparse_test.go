package sparse

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T) *os.File {
	f, err := os.Create(filepath.Join(t.TempDir(), "file"))
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestAFileComesBackAndItsHolesAreNotStored(t *testing.T) {
	const size = 8 << 20
	for name, offsets := range map[string][]int64{"only a hole": nil, "data first": {0}, "data last": {size - 4}, "data between": {1 << 20, 5 << 20}} {
		t.Run(name, func(t *testing.T) {
			from, to := create(t), create(t)
			must(t, from.Truncate(size))
			for _, offset := range offsets {
				_, err := from.WriteAt([]byte("data"), offset)
				must(t, err)
			}
			var packed bytes.Buffer
			must(t, Add(tar.NewWriter(&packed), &tar.Header{Name: "file", Size: size}, from, nil))
			if packed.Len() > 1<<20 {
				t.Errorf("it takes %d bytes", packed.Len())
			}
			archive := tar.NewReader(&packed)
			h, err := archive.Next()
			must(t, err)
			must(t, Fill(to, h, archive, nil))
			want, err := os.ReadFile(from.Name())
			must(t, err)
			got, err := os.ReadFile(to.Name())
			must(t, err)
			if !bytes.Equal(got, want) {
				t.Error("its content differs")
			}
		})
	}
}

func FuzzFill(f *testing.F) {
	f.Add(uint16(9), []byte("\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00\x00\x00\x00\x00\x04data"))
	f.Add(uint16(8), []byte("\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00\x00\x00\x00\x00\x04data"))
	f.Fuzz(func(t *testing.T, size uint16, content []byte) {
		to := create(t)
		fillErr := Fill(to, &tar.Header{PAXRecords: map[string]string{Record: strconv.Itoa(int(size))}}, bytes.NewReader(content), nil)
		info, err := to.Stat()
		must(t, err)
		if info.Size() > int64(size) || fillErr == nil && info.Size() != int64(size) {
			t.Errorf("a file of %d bytes has %d, with the error %v", size, info.Size(), fillErr)
		}
	})
}

func TestAFileThatShrankStillMakesAWholeMember(t *testing.T) {
	from := create(t)
	_, err := from.WriteString("left")
	must(t, err)
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	must(t, Add(archive, &tar.Header{Name: "file", Size: 100}, from, nil))
	must(t, archive.Close())
}
