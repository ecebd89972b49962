// Package dirlock locks directories between processes.
//
// The lock is on the directory itself, so it leaves no lock file behind, follows a rename, and ends
// when its process does, however that dies.
package dirlock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
)

// Mode is how a directory is held.
type Mode int

// Any number may hold a directory Shared, or one may hold it Exclusive.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
)

// ErrHeld is returned by Try when another holder is in the way.
var ErrHeld = errors.New("the directory is in use")

// Try locks the directory at path, without waiting. Closing the file releases it. The error is
// fs.ErrNotExist also if the directory was removed or renamed before the lock was had.
func Try(path string, mode Mode) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(dir.Fd()), int(mode)|syscall.LOCK_NB)
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		err = ErrHeld
	case err == nil && !isAt(dir, path):
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), dir.Close())
	}
	return dir, nil
}

// Wait is Try, but waits for other holders until ctx ends.
func Wait(ctx context.Context, path string, mode Mode) (*os.File, error) {
	for {
		dir, err := Try(path, mode)
		if !errors.Is(err, ErrHeld) {
			return dir, err
		}
		if !sleep.For(ctx, 10*time.Millisecond) { // flock(2) cannot be interrupted from Go.
			return nil, context.Cause(ctx)
		}
	}
}

// Create makes the directory if it is missing, and waits to hold it Exclusive.
func Create(ctx context.Context, path string) (*os.File, error) {
	for {
		// MkdirAll says ErrExist of a directory that its holder removes at that moment.
		if err := os.MkdirAll(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if dir, err := Wait(ctx, path, Exclusive); !errors.Is(err, fs.ErrNotExist) {
			return dir, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// CreateFile is Create, for a lock on a file, which leaves the directory's own lock free for another use.
func CreateFile(ctx context.Context, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Wait(ctx, path, Exclusive)
}

// Release unlocks and closes. Closing alone leaves the lock with a child that is between fork and exec,
// since that shares the descriptor.
func Release(held *os.File) error {
	unlockErr := syscall.Flock(int(held.Fd()), syscall.LOCK_UN)
	return errors.Join(unlockErr, held.Close())
}

func isAt(dir *os.File, path string) bool {
	held, heldErr := dir.Stat()
	named, namedErr := os.Stat(path)
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}
