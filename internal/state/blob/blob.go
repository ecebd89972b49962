// Package blob stores bulk data, so that messages carry only its digest.
//
// A Store offers primitives on keys. Content addressing and verification are written once, above
// them, in content.go.
package blob

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

// ErrNotFound is returned, wrapped, for a key that holds nothing.
var ErrNotFound = errors.New("no such blob")

// Info describes a stored blob.
type Info struct {
	Key      string
	Size     int64
	Modified time.Time
}

// Store holds blobs under slash-separated keys.
type Store interface {
	// Put stores all of r under key. Readers see the old blob or the new one, never a part.
	Put(ctx context.Context, key string, r io.Reader) error
	// Open reads a blob. The caller closes it.
	Open(ctx context.Context, key string) (io.ReadSeekCloser, error)
	// Stat describes a blob.
	Stat(ctx context.Context, key string) (Info, error)
	// Touch marks a blob as modified in the last few minutes, which keeps it from the next collection.
	// Beside an Expire, it either keeps the blob or returns ErrNotFound.
	Touch(ctx context.Context, key string) error
	// Expire removes a blob unless it was modified or touched since the cutoff, and reports whether it did.
	Expire(ctx context.Context, key string, cutoff time.Time) (bool, error)
	// Delete removes a blob. A missing one is not an error.
	Delete(ctx context.Context, key string) error
	// List yields every blob below the directory prefix, which is "." for all.
	List(ctx context.Context, prefix string) iter.Seq2[Info, error]
}
