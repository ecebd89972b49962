package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/build/snapshot"
)

const (
	// A disk with less free than this counts as full.
	leastFreeBytes  = 8 << 20
	leastFreeInodes = 64

	// reserveFile only takes up room. A collection needs some for its database, and on a full disk takes this.
	reserveFile = "reserve"
	reserveSize = 2 << 20
)

var errDiskFull = errors.New("its disk is full")

// checkDisk returns errDiskFull, wrapped, while the data directory's is.
func (c Config) checkDisk() error {
	var st unix.Statfs_t
	if err := unix.Statfs(c.path(), &st); err != nil {
		return fmt.Errorf("look at the disk of %s: %w", c.Home, err)
	}
	free := st.Bavail * uint64(st.Bsize)
	// A file system with no limit reports a total of zero.
	if st.Blocks > 0 && free < leastFreeBytes || st.Files > 0 && st.Ffree < leastFreeInodes {
		return fmt.Errorf("%s: %w, with %s and %d inodes free; run drydock gc --all, or free space there", c.Home, errDiskFull, humanize.IBytes(free), st.Ffree)
	}
	return nil
}

// keepReserve makes the reserve, if it is missing and there is room. Drydock works without one.
func (c Config) keepReserve() {
	if _, err := os.Stat(c.path(reserveFile)); err != nil && c.checkDisk() == nil {
		c.makeReserve()
	}
}

// makeReserve writes random bytes, since a file system may store zeros as nothing.
func (c Config) makeReserve() {
	_ = atomicfile.Write(c.path(reserveFile), 0o600, atomicfile.Reader(io.LimitReader(rand.Reader, reserveSize)))
}

// Collect frees disk space on this machine, and works on a disk that is too full to open a node on.
func Collect(ctx context.Context, c Config, what Collection) (done Collected, err error) {
	isFull := errors.Is(c.checkDisk(), errDiskFull)
	if isFull {
		if err := os.RemoveAll(c.path(reserveFile)); err != nil {
			return done, err
		}
		defer c.makeReserve() // The disk may fill again before it has room to spare.
	}
	n, err := Open(ctx, c)
	if err != nil && isFull {
		// Without the database nothing says which snapshots runs wait for, and they build those again.
		done, err = c.trimCaches(what, &snapshot.Cache{Dir: c.path("snapshots")}, nil)
		if err != nil {
			return done, err
		}
		n, err = Open(ctx, c)
	}
	if err != nil && isFull {
		return done, fmt.Errorf("the caches gave %s, which is too little to open the database; free a few megabytes in %s, and run this again: %w",
			humanize.IBytes(uint64(done.SnapshotBytes+done.SourceBytes+done.ImageBytes)), c.Home, err)
	} else if err != nil {
		return done, err
	}
	more, err := n.Collect(ctx, what)
	more.SnapshotBytes += done.SnapshotBytes
	more.SourceBytes += done.SourceBytes
	more.ImageBytes += done.ImageBytes
	return more, errors.Join(err, n.Close())
}
