// Package index reads and writes git's index as plain data, as gitformat-index(5) lays it out. It is
// for repositories that a sandbox has written to, where the git program must not run.
package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/git"
)

// Gitlink is the mode of a submodule's entry.
const Gitlink = 0o160000

const (
	directory = 0o40000

	headerSize                      = 12
	mtimeAt, modeAt, sizeAt, idAt   = 8, 24, 36, 40
	extended, stageMask, lengthMask = 0x4000, 0x3000, 0x0fff // In an entry's flags.
	intentToAdd, skipWorkTree       = 0x2000, 0x4000         // In its extended flags.

	// maxNames bounds all the paths together, which version 4 compresses.
	maxNames = 256 << 20
)

var (
	be           = binary.BigEndian
	errMalformed = errors.New("the index is malformed")
	errPartial   = errors.New("the index is split or sparse, and so does not list every file")
)

// Entry is one path of an index.
type Entry struct {
	Path string
	Mode uint32
	ID   []byte

	stat        [idAt]byte
	flags, more uint16
}

// Date records the time and size of the entry's file, by which git knows it as unchanged.
func (e *Entry) Date(modified time.Time, size int64) {
	be.PutUint32(e.stat[mtimeAt:], uint32(modified.Unix()))
	be.PutUint32(e.stat[mtimeAt+4:], uint32(modified.Nanosecond()))
	be.PutUint32(e.stat[sizeAt:], uint32(size))
}

// PassOver marks the entry as one that a sparse checkout leaves out.
func (e *Entry) PassOver() { e.flags, e.more = e.flags|extended, e.more|skipWorkTree }

// CheckedOut reports whether it is a file or a link that a sparse checkout has not passed over.
func (e *Entry) CheckedOut() bool { return e.Mode != Gitlink && e.more&skipWorkTree == 0 }

// Index is the entries of an index, sorted by path. Its extensions are only caches, and all but that of
// trees are dropped.
type Index struct {
	Format  git.Format
	Entries []Entry // Only Update may change a path, a mode or an id.

	treeCache []byte            // The extension as it was read, until an Update.
	trees     map[string][]byte // Ids, by directory with a final slash. See knownTrees.
}

// Parse reads an index of version 2, 3 or 4. The result shares data's memory.
func Parse(data []byte, format git.Format) (*Index, error) {
	idSize := int(format)
	if len(data) < headerSize+idSize || string(data[:4]) != "DIRC" {
		return nil, errMalformed
	}
	version, count, rest := be.Uint32(data[4:]), int(be.Uint32(data[8:])), data[headerSize:len(data)-idSize]
	if version < 2 || version > 4 || count > len(rest)/(idAt+idSize) {
		return nil, errMalformed
	}
	x := &Index{Format: format, Entries: make([]Entry, count)}
	previous, names, ordered := "", 0, true
	for i := range x.Entries {
		e := &x.Entries[i]
		length := e.parse(rest, idSize, version, previous)
		if names += len(e.Path); length == 0 || names > maxNames {
			return nil, errMalformed
		}
		if e.Mode == directory {
			return nil, errPartial
		}
		ordered = ordered && e.Path != "" && previous <= e.Path
		previous, rest = e.Path, rest[length:]
	}
	if err := x.readExtensions(rest); err != nil {
		return nil, err
	}
	if !ordered {
		return nil, errMalformed
	}
	return x, nil
}

// parse reads the entry at the start of data, and returns its length, or 0 if there is none.
func (e *Entry) parse(data []byte, idSize int, version uint32, previous string) int {
	at := idAt + idSize + 2
	if len(data) < at+2 {
		return 0
	}
	e.stat, e.Mode, e.ID, e.flags = [idAt]byte(data), be.Uint32(data[modeAt:]), data[idAt:idAt+idSize], be.Uint16(data[at-2:])
	if e.flags&extended != 0 {
		e.more, at = be.Uint16(data[at:]), at+2
	}
	prefix := ""
	if version == 4 {
		dropped, length := varint(data[at:])
		if length == 0 || dropped > len(previous) {
			return 0
		}
		prefix, at = previous[:len(previous)-dropped], at+length
	}
	name, _, _ := bytes.Cut(data[at:], []byte{0})
	e.Path, at = prefix+string(name), at+len(name)+1
	if version != 4 {
		at = (at + 7) &^ 7
	}
	if at > len(data) {
		return 0
	}
	return at
}

// varint reads a number in the form that packs give offsets in. Its length is 0 if it is cut off or huge.
func varint(data []byte) (value, length int) {
	for i, b := range data[:min(len(data), 4)] {
		value |= int(b & 0x7f)
		if b < 0x80 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}

// readExtensions refuses those that a reader must understand, whose names are not in capitals.
func (x *Index) readExtensions(data []byte) error {
	for len(data) > 0 {
		if len(data) < 8 || int64(be.Uint32(data[4:])) > int64(len(data)-8) {
			return errMalformed
		}
		if data[0] < 'A' || data[0] > 'Z' {
			return errPartial
		}
		end := 8 + int(be.Uint32(data[4:]))
		if string(data[:4]) == "TREE" {
			x.treeCache = data[:end]
		}
		data = data[end:]
	}
	return nil
}

// Find returns the entry of a path.
func (x *Index) Find(path string) (Entry, bool) {
	if i := search(x.Entries, path); i < len(x.Entries) && x.Entries[i].Path == path {
		return x.Entries[i], true
	}
	return Entry{}, false
}

// search returns where a path's entries start, or would.
func search(entries []Entry, path string) int {
	return sort.Search(len(entries), func(i int) bool { return entries[i].Path >= path })
}

// Update replaces the entries of these paths. One with no mode is only removed. Of two for one path, the
// later counts.
func (x *Index) Update(entries []Entry) {
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	merged, rest := make([]Entry, 0, len(x.Entries)+len(entries)), x.Entries
	for i, e := range entries {
		x.forgetTrees(e.Path)
		at := search(rest, e.Path)
		merged, rest = append(merged, rest[:at]...), skip(rest[at:], e.Path)
		if superseded := i+1 < len(entries) && entries[i+1].Path == e.Path; e.Mode != 0 && !superseded {
			merged = append(merged, e)
		}
	}
	merged = append(merged, rest...)
	x.Entries = merged
}

// Bytes returns the index as a file, in version 2 unless an entry needs 3.
func (x *Index) Bytes() []byte {
	version := uint32(2)
	if slices.ContainsFunc(x.Entries, func(e Entry) bool { return e.flags&extended != 0 }) {
		version = 3
	}
	data := append(make([]byte, 0, 128*len(x.Entries)), "DIRC"...)
	data = be.AppendUint32(data, version)
	data = be.AppendUint32(data, uint32(len(x.Entries)))
	var padding [8]byte
	for _, e := range x.Entries {
		start := len(data)
		be.PutUint32(e.stat[modeAt:], e.Mode)
		data = append(data, e.stat[:]...)
		data = append(data, e.ID...)
		data = be.AppendUint16(data, e.flags&^lengthMask|uint16(min(len(e.Path), lengthMask)))
		if e.flags&extended != 0 {
			data = be.AppendUint16(data, e.more)
		}
		data = append(data, e.Path...)
		data = append(data, padding[(len(data)-start)%8:]...)
	}
	data = append(data, x.treeCache...)
	sum := x.Format.NewHash()
	sum.Write(data)
	return sum.Sum(data)
}

// Compare returns the entries whose paths only the second index has, and those that only the first has.
func Compare(before, after *Index) (added, removed []Entry) {
	old, now := before.Entries, after.Entries
	for len(old) > 0 || len(now) > 0 {
		switch {
		case len(now) == 0 || len(old) > 0 && old[0].Path < now[0].Path:
			removed, old = append(removed, old[0]), old[1:]
		case len(old) == 0 || now[0].Path < old[0].Path:
			added, now = append(added, now[0]), now[1:]
		default:
			shared := old[0].Path
			old, now = skip(old, shared), skip(now, shared)
		}
	}
	return added, removed
}

// skip passes over a path, which in a conflict has an entry for each side.
func skip(entries []Entry, path string) []Entry {
	for len(entries) > 0 && entries[0].Path == path {
		entries = entries[1:]
	}
	return entries
}
