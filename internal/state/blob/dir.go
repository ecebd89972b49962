package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/tree"
)

// Dir is a Store in a directory, which any number of processes may share.
type Dir string

func (d Dir) path(key string) (string, error) {
	local, err := filepath.Localize(key)
	if err != nil {
		return "", fmt.Errorf("blob key %q: %w", key, err)
	}
	return filepath.Join(string(d), local), nil
}

// Put implements Store.
func (d Dir) Put(_ context.Context, key string, r io.Reader) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	if err := replace(path, r); err != nil {
		return fmt.Errorf("store blob %s: %w", key, err)
	}
	return nil
}

// replace leaves after a crash at most a stray file, which List shows and collection therefore removes.
func replace(path string, r io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o600, atomicfile.Reader(r))
}

// Open implements Store.
func (d Dir) Open(_ context.Context, key string) (io.ReadSeekCloser, error) {
	path, err := d.path(key)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, named(key, err)
	}
	return f, nil
}

// Stat implements Store.
func (d Dir) Stat(_ context.Context, key string) (Info, error) {
	path, err := d.path(key)
	if err != nil {
		return Info{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, named(key, err)
	}
	return Info{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil
}

// Touch implements Store.
func (d Dir) Touch(ctx context.Context, key string) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	lock, err := dirlock.Wait(ctx, filepath.Dir(path), dirlock.Shared)
	if err != nil {
		return named(key, err)
	}
	defer lock.Close()
	return named(key, os.Chtimes(path, time.Time{}, time.Now()))
}

// Expire implements Store.
func (d Dir) Expire(ctx context.Context, key string, cutoff time.Time) (bool, error) {
	path, err := d.path(key)
	if err != nil {
		return false, err
	}
	lock, err := dirlock.Wait(ctx, filepath.Dir(path), dirlock.Exclusive)
	if err != nil {
		return false, named(key, err)
	}
	defer lock.Close()
	return deleteIfOlder(ctx, d, key, cutoff)
}

// Delete implements Store.
func (d Dir) Delete(_ context.Context, key string) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	return named(key, tree.IgnoreMissing(os.Remove(path)))
}

// List implements Store.
func (d Dir) List(_ context.Context, prefix string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		err := fs.WalkDir(os.DirFS(string(d)), prefix, func(key string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = entry.Info()
			}
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case !info.IsDir() && !yield(Info{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil):
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			yield(Info{}, fmt.Errorf("list blobs in %s: %w", prefix, err))
		}
	}
}

func named(key string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNotFound
	}
	if err != nil {
		return fmt.Errorf("blob %s: %w", key, err)
	}
	return nil
}
