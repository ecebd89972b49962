package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/state/blob"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCopier has a fixed key, so that pieces are cut at the same places each time.
func newCopier(t *testing.T) *Copier {
	return &Copier{Checkpoint: Checkpoint{Key: make([]byte, 32)}, Store: blob.Dir(t.TempDir()), Scratch: t.TempDir()}
}

func storedBytes(t *testing.T, c *Copier) (total int64) {
	for info, err := range c.Store.List(t.Context(), ".") {
		must(t, err)
		total += info.Size
	}
	return total
}

func neededBytes(t *testing.T, c *Copier) (total int64) {
	digests, err := c.Blobs(t.Context(), c.Store)
	must(t, err)
	for _, digest := range slices.Compact(slices.Sorted(slices.Values(digests))) {
		info, err := c.Store.Stat(t.Context(), blob.Key(digest))
		must(t, err)
		total += info.Size
	}
	return total
}

func lines(size int) []byte {
	var text bytes.Buffer
	for random := rand.New(rand.NewPCG(1, 2)); text.Len() < size; {
		fmt.Fprintln(&text, "request", random.Uint64())
	}
	return text.Bytes()
}

func git(t *testing.T, dir string, input []byte, args ...string) string {
	cmd := exec.Command("git", append([]string{"--git-dir", filepath.Join(dir, "history.git")}, args...)...)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	must(t, err)
	return string(output)
}

func TestASmallEditOfALargeFileStoresLittle(t *testing.T) {
	c, dir, text := newCopier(t), t.TempDir(), lines(6<<20)
	git(t, dir, nil, "init", "--bare")
	versions := map[string][]byte{}
	save := func() (added int64) {
		before := storedBytes(t, c)
		must(t, os.WriteFile(filepath.Join(dir, "file"), text, 0o600))
		versions[strings.TrimSpace(git(t, dir, text, "hash-object", "-w", "--stdin"))] = text
		must(t, c.SaveDir(t.Context(), dir))
		return storedBytes(t, c) - before
	}
	whole := save()
	for _, at := range []int{len(text), 0, len(text) / 2} {
		text = slices.Concat(text[:at], []byte("a new line\n"), text[at:])
		if added := save(); added > whole/8 {
			t.Errorf("a line at %d added %d bytes to %d", at, added, whole)
		}
	}

	// Only what the checkpoint lists is left after a collection.
	needed, err := c.Blobs(t.Context(), c.Store)
	must(t, err)
	for info, err := range c.Store.List(t.Context(), ".") {
		must(t, err)
		if !slices.Contains(needed, filepath.Base(info.Key)) {
			must(t, c.Store.Delete(t.Context(), info.Key))
		}
	}
	restored := t.TempDir()
	must(t, c.RestoreDir(t.Context(), restored))
	git(t, restored, nil, "fsck", "--full")
	for id, want := range versions {
		if git(t, restored, nil, "cat-file", "blob", id) != string(want) {
			t.Errorf("the object %s differs", id)
		}
	}
	if got, err := os.ReadFile(filepath.Join(restored, "file")); err != nil || !bytes.Equal(got, text) {
		t.Errorf("the file differs: %v", err)
	}
}

func TestADamagedPieceIsNotRestored(t *testing.T) {
	c, dir := newCopier(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "file"), lines(1<<20), 0o600))
	must(t, c.SaveDir(t.Context(), dir))
	digests, err := c.Blobs(t.Context(), c.Store)
	must(t, err)
	must(t, c.Store.Put(t.Context(), blob.Key(digests[3]), strings.NewReader("something else")))
	if err := c.RestoreDir(t.Context(), t.TempDir()); !errors.Is(err, blob.ErrDamaged) {
		t.Errorf("it ended with %v", err)
	}
}

func TestACheckpointThatIsSentIsNotStored(t *testing.T) {
	from, to, dir := newCopier(t), newCopier(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "file"), lines(1<<20), 0o600))
	for _, failure := range []error{errors.New("the disk broke"), nil} {
		var stream bytes.Buffer
		sender := NewSender(&stream, from.Store, nil)
		c := Copier{Checkpoint: from.Checkpoint, Store: sender}
		must(t, c.SaveDir(t.Context(), dir))
		must(t, sender.Finish(c.Checkpoint, failure))
		var err error
		to.Checkpoint, err = Receive(&stream, sender.ContentType(), func(key string, content io.Reader) error { return to.Store.Put(t.Context(), key, content) })
		if fmt.Sprint(err) != fmt.Sprint(failure) {
			t.Errorf("the failure %v arrived as %v", failure, err)
		}
	}
	must(t, to.RestoreDir(t.Context(), t.TempDir()))
	if stored := storedBytes(t, from); stored > 0 || len(to.dir) != 1 {
		t.Errorf("%d bytes were stored, and %v arrived", stored, to.dir)
	}
}
