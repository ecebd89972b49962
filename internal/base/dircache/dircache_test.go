package dircache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func fill(dir string) error {
	return os.WriteFile(filepath.Join(dir, "file"), []byte("content"), 0o644)
}

func get(t *testing.T, c Cache, name string) *Entry {
	t.Helper()
	entry, err := c.Get(t.Context(), name, fill)
	if err != nil {
		t.Fatal(err)
	}
	return entry
}

func has(c Cache, name string) bool {
	_, err := os.Stat(filepath.Join(c.Dir, name, filesDir, "file"))
	return err == nil
}

func TestOneOfManyCallersFills(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			entry, err := c.Get(t.Context(), "a", func(dir string) error { fills.Add(1); return fill(dir) })
			if err != nil {
				t.Error(err)
				return
			}
			_ = entry.Close()
		})
	}
	callers.Wait()
	if fills.Load() != 1 || !has(c, "a") {
		t.Errorf("filled %d times", fills.Load())
	}
}

func TestAFailedFillLeavesNothing(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	_, err := c.Get(t.Context(), "a", func(dir string) error { _ = fill(dir); return fs.ErrInvalid })
	if left, _ := os.ReadDir(c.Dir); !errors.Is(err, fs.ErrInvalid) || len(left) > 0 {
		t.Errorf("got %v, and left %v", err, left)
	}
}

func TestTrimTakesTheOldestThatNobodyHolds(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	defer get(t, c, "held").Close()
	for i, name := range []string{"held", "old", "new"} {
		_ = get(t, c, name).Close()
		_ = os.Chtimes(filepath.Join(c.Dir, name), time.Time{}, time.Now().Add(time.Duration(i-9)*time.Hour))
	}
	_ = os.MkdirAll(filepath.Join(c.Dir, making+"killed", "entry"), 0o700)
	text, _ := os.ReadFile(filepath.Join(c.Dir, "new", sizeFile))
	var size int64
	for _, digit := range text {
		size = size*10 + int64(digit-'0')
	}
	freed, err := c.Trim(2 * size)
	if left, _ := os.ReadDir(c.Dir); err != nil || freed != size || len(left) != 2 || !has(c, "held") || !has(c, "new") {
		t.Errorf("freed %d of %d each, and left %v: %v", freed, size, left, err)
	}

	c.MaxBytes = 1
	_ = get(t, c, "fresh").Close()
	_ = get(t, c, "fresher").Close()
	if has(c, "new") || !has(c, "fresh") {
		t.Error("growing must trim what is old, and spare what was just used")
	}
}
