// Package archive is the one way from a tree to a tar, and back.
//
// A Packer writes the entries that its caller picks, and an Applier lays members on a directory. Either
// may be a sandbox's work, so an Applier replaces files and never writes to one, and follows no symlink.
// Both get past modes that lock out the owner.
//
// A path that is gone is a member of the type Gone. No name is special, so a file may be called .wh.x.
// Snapshots, checkpoints and a suite's layers are stored in this format.
package archive

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Fidelity says how much of a tree is kept. Owners and special files never are.
type Fidelity int

const (
	// Plain is files, directories and symlinks with their permissions, as any tar program has them.
	Plain Fidelity = iota
	// Layer adds times, to the second, and paths that are gone. A member takes no more disk than its size.
	Layer
	// Whole has full times, holes and hard links, and nothing that is gone.
	Whole
	// Exact adds the set-id and sticky bits to Whole, so it is only for files that stay in sandboxes.
	Exact
)

func (f Fidelity) mode(m fs.FileMode) fs.FileMode {
	if f == Exact {
		return m & (fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky)
	}
	return m.Perm()
}

// These PAX records ask for more than Plain for one member.
const (
	ExactRecord = "DRYDOCK.exact"
	TimeRecord  = "DRYDOCK.keepTime" // A regular file gets its header's time.
)

// Gone is the type of a member that stands for a path to remove.
const Gone = tar.TypeChar

// goneRecord was the only mark in earlier checkpoints. It is still written, since a node that has not
// been upgraded would otherwise restore an empty file.
const goneRecord = "DRYDOCK.gone"

// GoneHeader returns the member that removes a path.
func GoneHeader(name string) *tar.Header {
	return &tar.Header{Typeflag: Gone, Name: name, PAXRecords: map[string]string{goneRecord: "1"}}
}

// IsGone reports whether a member removes its path.
func IsGone(h *tar.Header) bool { return h.Typeflag == Gone || h.PAXRecords[goneRecord] != "" }

const bufferSize = 64 << 10

// Each hands over the members of a tar to be written somewhere, and reads r to its end.
func Each(r io.Reader, write func(*tar.Header, io.Reader) error) error {
	buffered := bufio.NewReaderSize(r, bufferSize)
	members := tar.NewReader(buffered)
	for {
		h, err := members.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err := io.Copy(io.Discard, buffered) // Its writer must not be left blocked on the padding.
			return err
		case err != nil:
			return fmt.Errorf("read the archive: %w", err)
		case h.Typeflag == tar.TypeXGlobalHeader:
			continue
		case IsGone(h):
			h.Typeflag = Gone
		}
		if err := write(h, members); err != nil {
			return fmt.Errorf("write %q: %w", h.Name, err)
		}
	}
}
