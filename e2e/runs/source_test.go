package runs_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"os"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func tarGz(name string, content []byte) []byte {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	w := tar.NewWriter(compressed)
	_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
	_, _ = w.Write(content)
	_, _ = w.Close(), compressed.Close()
	return archive.Bytes()
}

func runArchive(t *testing.T, archive []byte) (*User, Result) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) })
	u := NewUser(t)
	return u, u.Run(Script("", "echo more >>file", Order{
		"workspaceSource": Order{"type": "url", "url": "http://" + address + "/a.tar.gz"}, "limits": Order{"disk": "5MB"},
	}))
}

func TestArchiveSource(t *testing.T) {
	t.Parallel()
	u, r := runArchive(t, tarGz("project-1.0/file", []byte("one\r\n")))
	r.Want(run.Passed, "")
	Write(t, u.Dir, Files{"file": "one\r\n"})
	if u.Must("apply", r.ID); ReadTree(t, u.Dir)["file"] != "one\r\nmore\n" {
		t.Errorf("applied as %q", ReadTree(t, u.Dir))
	}
}

func TestBadArchivesLeaveNothing(t *testing.T) {
	whole := tarGz("file", []byte(JSON(os.Args)))
	for name, archive := range map[string][]byte{
		"truncated": whole[:len(whole)-12], "escaping": tarGz("../file", nil), "expanding": tarGz("file", make([]byte, 50e6)), "a login page": []byte("<html>Sign in</html>"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, r := runArchive(t, archive)
			Contains(t, r.Want(run.Error, run.ReasonSource).Message, map[bool]string{true: "limits.disk", false: "workspaceSource"}[name == "expanding"])
			snapshots, _ := os.ReadDir(u.Data("snapshots"))
			if cached := ReadTree(t, u.Data("sources")); len(JSON(cached)) > 1000 || len(snapshots)+len(leftovers(u)) > 0 {
				t.Errorf("left %d files in the cache, %v and %q", len(cached), snapshots, leftovers(u))
			}
		})
	}
}
