package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/state/blob"
)

func noAdopt(string) error { return nil }

// ensure builds, if it must, a snapshot whose one file holds the text.
func ensure(ctx context.Context, c *Cache, name, text string) (*Snapshot, error) {
	return c.Ensure(ctx, digest.Of(name), func(s *Snapshot) error {
		if err := os.MkdirAll(s.Workspace(), 0o755); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(s.Workspace(), "file"), []byte(text), 0o644)
	}, noAdopt)
}

func contentOf(t *testing.T, c *Cache, name, text string) string {
	s, err := ensure(t.Context(), c, name, text)
	if err != nil {
		t.Error(err)
		return ""
	}
	defer s.Close()
	content, _ := os.ReadFile(filepath.Join(s.Workspace(), "file"))
	return string(content)
}

func TestOfThoseWhoAskAtOnceOneBuilds(t *testing.T) {
	c, got := &Cache{Dir: t.TempDir()}, make([]string, 8)
	var asking sync.WaitGroup
	for i := range got {
		asking.Go(func() { got[i] = contentOf(t, c, "a", fmt.Sprint("built by ", i)) })
	}
	asking.Wait()
	if got[0] == "" || len(slices.Compact(got)) != 1 {
		t.Errorf("%q", got)
	}
}

func TestABuildThatFailsLeavesNothing(t *testing.T) {
	c, broken := &Cache{Dir: t.TempDir()}, errors.New("broken")
	if _, err := c.Ensure(t.Context(), digest.Of("a"), func(*Snapshot) error { return broken }, noAdopt); !errors.Is(err, broken) {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(c.Dir); len(left) > 0 || contentOf(t, c, "a", "second") != "second" {
		t.Errorf("left: %v", left)
	}
}

func TestTrimSparesWhatIsOpenOrPinned(t *testing.T) {
	c := &Cache{Dir: t.TempDir()}
	open, err := ensure(t.Context(), c, "open", "first")
	if err != nil {
		t.Fatal(err)
	}
	defer open.Close()
	contentOf(t, c, "pinned", "first")
	contentOf(t, c, "unused", "first")
	if err := c.Pin(digest.Of("pinned"), "ws"); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Trim(0, func(Entry) bool { return false }); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"open": "first", "pinned": "first", "unused": "again"} {
		if got := contentOf(t, c, name, "again"); got != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func TestAnotherNodeGetsTheVerySameFiles(t *testing.T) {
	blobs := blob.Dir(t.TempDir())
	one, other := &Cache{Dir: t.TempDir(), Blobs: blobs, Shared: true}, &Cache{Dir: t.TempDir(), Blobs: blobs, Shared: true}
	if got := contentOf(t, one, "a", "first") + contentOf(t, other, "a", "again"); got != "firstfirst" {
		t.Errorf("got %q", got)
	}
}
