package dirlock

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"time"
)

const (
	// beatEvery is how often the holder of a Turn dates its directory.
	beatEvery = 250 * time.Millisecond
	// stalledAfter is the age of that date at which its process counts as stopped.
	stalledAfter = 3 * time.Second
)

var errStalled = errors.New("its holder is stopped")

// Turn is a directory that is held Exclusive for work which others could do as well. Its modification time
// says when it was last held.
type Turn struct {
	*os.File
	end     chan struct{}
	beating sync.WaitGroup
}

// TakeTurn is Create, but does not wait for a process that is stopped, as by Ctrl-Z. It then takes its turn
// in another directory, whose name starts with path, so the caller uses the Turn's own Name.
func TakeTurn(ctx context.Context, path string) (*Turn, error) {
	for spare, name := 1, path; ; spare++ {
		dir, err := createUnlessStalled(ctx, name)
		if err == nil {
			return keep(dir), nil
		} else if !errors.Is(err, errStalled) {
			return nil, err
		}
		slog.WarnContext(ctx, "a drydock process that is stopped holds this, so its work is done again", "path", name)
		name = path + "-" + strconv.Itoa(spare)
	}
}

func createUnlessStalled(ctx context.Context, path string) (*os.File, error) {
	for {
		// After the machine has slept, a date is old until its holder's next beat.
		watching, cancel := context.WithTimeoutCause(ctx, 3*beatEvery, errStalled)
		dir, err := Create(watching, path)
		cancel()
		if !errors.Is(err, errStalled) {
			return dir, err
		}
		info, err := os.Stat(path)
		if err == nil && time.Since(info.ModTime()) > stalledAfter {
			return nil, errStalled
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// keep makes a Turn of a directory that is held.
func keep(dir *os.File) *Turn {
	t := &Turn{File: dir, end: make(chan struct{})}
	t.beat()
	t.beating.Go(func() {
		for {
			select {
			case <-t.end:
				return
			case <-time.After(beatEvery):
				t.beat()
			}
		}
	})
	return t
}

func (t *Turn) beat() { _ = os.Chtimes(t.Name(), time.Time{}, time.Now()) } // It may have been removed.

// Close ends the turn.
func (t *Turn) Close() error {
	close(t.end)
	t.beating.Wait()
	return Release(t.File)
}
