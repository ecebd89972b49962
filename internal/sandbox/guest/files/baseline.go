package files

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// clockTick is more than the step of the clock that a kernel stamps files with.
const clockTick = 20 * time.Millisecond

// baseline is what an area held before any command ran. A path is as it was while it leads to the
// same inode with the same change time: no command can set either, and every write, chmod, link and
// rename moves that time. The times are only compared for equality, so the clock may jump.
type baseline struct {
	index  atomic.Pointer[index]
	hidden map[string]bool // Set before any command runs.
}

type index struct {
	records []Record
	byPath  map[string]int
}

// Record is one path of an index.
type Record struct {
	Path    string
	Mode    fs.FileMode
	Size    int64
	Inode   uint64
	Changed int64
	// Sum stands for Inode and Changed in an index that was made from another copy of the files.
	Sum []byte
}

func recordOf(name string, info fs.FileInfo) Record {
	return Record{Path: name, Mode: info.Mode(), Size: info.Size(), Inode: info.Sys().(*syscall.Stat_t).Ino, Changed: changeTime(info)}
}

func (r *Record) matches(info fs.FileInfo) bool {
	now := recordOf(r.Path, info)
	return now.Inode == r.Inode && now.Changed == r.Changed && now.Mode == r.Mode && now.Size == r.Size
}

func (b *baseline) load() *index { return b.index.Load() }

func (b *baseline) store(records []Record) {
	i := &index{records: records, byPath: make(map[string]int, len(records))}
	var newest int64
	for n, r := range records {
		i.byPath[r.Path] = n
		if !r.Mode.IsDir() {
			newest = max(newest, r.Changed)
		}
	}
	b.index.Store(i)
	// A file written again within one step of the clock would keep its time.
	step := clockTick
	if newest%int64(time.Second) == 0 {
		step += time.Second
	}
	time.Sleep(min(step, step-time.Since(time.Unix(0, newest))))
}

// Hide leaves a directory out of the baseline and of every comparison with it.
func (a *Area) Hide(name string) {
	if a.baseline.hidden == nil {
		a.baseline.hidden = map[string]bool{}
	}
	a.baseline.hidden[name] = true
}

// survey walks the area, less what is hidden, and less other users' directories that are closed to it.
func (a *Area) survey(visit tree.Visitor) error {
	return a.walkPath(".", func(parent *os.Root, name string, info fs.FileInfo) error {
		switch owner := int(info.Sys().(*syscall.Stat_t).Uid); {
		case name == ".":
			return nil
		case a.baseline.hidden[name]:
			return fs.SkipDir
		case info.IsDir() && owner != ownUser && info.Mode()&0o005 != 0o005:
			dir, err := tree.OpenDir(parent, info.Name())
			if err != nil {
				return fs.SkipDir
			}
			_ = dir.Close()
		}
		return visit(parent, name, info)
	})
}

var ownUser = os.Geteuid()

// Mark makes the files as they are the baseline.
func (a *Area) Mark() error {
	var records []Record
	err := a.survey(func(_ *os.Root, name string, info fs.FileInfo) error {
		records = append(records, recordOf(name, info))
		return nil
	})
	a.baseline.store(records)
	return err
}

// MarkAs makes the baseline an index from WriteBaseline or WriteSums.
func (a *Area) MarkAs(r io.Reader) error {
	var records []Record
	if err := gob.NewDecoder(r).Decode(&records); err != nil {
		return err
	}
	summed := map[string]*Record{}
	for i := range records {
		if records[i].Sum != nil {
			summed[records[i].Path] = &records[i]
		}
	}
	if len(summed) > 0 {
		err := a.survey(func(parent *os.Root, name string, info fs.FileInfo) error {
			if r := summed[name]; r != nil && r.Mode == info.Mode() && r.Size == info.Size() {
				if sum, err := checksum(parent, info); err == nil && bytes.Equal(sum, r.Sum) {
					*r = recordOf(name, info)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, r := range summed {
		r.Sum = nil
	}
	a.baseline.store(records)
	return nil
}

// WriteBaseline writes the baseline, as an index.
func (a *Area) WriteBaseline(w io.Writer) error {
	return gob.NewEncoder(w).Encode(a.baseline.load().records)
}

// WriteSums writes an index by which another copy of the area can tell how it differs from this one.
func (a *Area) WriteSums(w io.Writer) error {
	var records []Record
	err := a.survey(func(parent *os.Root, name string, info fs.FileInfo) (err error) {
		r := Record{Path: name, Mode: info.Mode() & (fs.ModeType | fs.ModePerm), Size: info.Size()}
		if _, listed := entry(name, info); listed {
			r.Sum, err = checksum(parent, info)
		}
		records = append(records, r)
		return err
	})
	if err != nil {
		return err
	}
	return gob.NewEncoder(w).Encode(records)
}

func checksum(parent *os.Root, info fs.FileInfo) ([]byte, error) {
	h := sha256.New()
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := parent.Readlink(info.Name())
		h.Write([]byte(target))
		return h.Sum(nil), err
	}
	f, _, err := tree.OpenRegular(parent, info.Name())
	if err != nil {
		return nil, err
	}
	defer f.Close()
	_, err = io.Copy(h, f)
	return h.Sum(nil), err
}

// differences visits every directory, and whatever else is not as the index has it. Then it passes
// to gone what the index has that is now missing, or of another sort, outside the directories that
// visit skipped.
func (a *Area) differences(i *index, visit tree.Visitor, gone func(*Record) error) error {
	seen, skipped := make([]bool, len(i.records)), map[string]bool{}
	err := a.survey(func(parent *os.Root, name string, info fs.FileInfo) error {
		n, known := i.byPath[name]
		_, listed := entry(name, info)
		if known {
			wasDir := i.records[n].Mode.IsDir()
			seen[n] = wasDir && info.IsDir() || !wasDir && listed
			if !wasDir && i.records[n].matches(info) {
				seen[n] = true
				return nil
			}
		}
		err := visit(parent, name, info)
		if errors.Is(err, fs.SkipDir) {
			skipped[name] = true
		}
		return err
	})
	for n := 0; n < len(seen) && err == nil; n++ {
		if r := &i.records[n]; skipped[path.Dir(r.Path)] || !seen[n] && a.leftOut.has(r.Path) { // A directory comes before what is in it.
			skipped[r.Path] = true
		} else if !seen[n] {
			err = gone(r)
		}
	}
	return err
}

// changedSince is Changed, by a baseline.
func (a *Area) changedSince(i *index, to listing) error {
	return a.differences(i, func(_ *os.Root, name string, info fs.FileInfo) error {
		if info.Name() == gitDir && !to.all {
			return fs.SkipDir
		}
		if info.IsDir() {
			if n, known := i.byPath[name]; known && i.records[n].matches(info) && !to.skipped[wire.Raw(name)] {
				return nil
			}
			return to.emit(wire.Entry{Path: wire.Raw(name), Kind: wire.Directory, Stamp: stamp(info)})
		}
		if e, listed := entry(name, info); listed {
			return to.emit(e)
		}
		return nil
	}, func(r *Record) error {
		if r.Mode.Type()&^fs.ModeSymlink != 0 || !to.all && strings.Contains("/"+r.Path+"/", "/"+gitDir+"/") {
			return nil
		}
		return to.emit(wire.Entry{Path: wire.Raw(r.Path), Kind: wire.Gone})
	})
}

// Written returns the disk space of what differs from the baseline. Unless it is thorough, it stays
// out of a directory that was locked just now, since a command may be testing that it is.
func (a *Area) Written(thorough bool) (total int64, err error) {
	i, linked := cmp.Or(a.baseline.load(), &index{}), map[uint64]bool{}
	err = a.differences(i, func(_ *os.Root, name string, info fs.FileInfo) error {
		st := info.Sys().(*syscall.Stat_t)
		if _, known := i.byPath[name]; !linked[st.Ino] && (!known || !info.IsDir()) {
			total += st.Blocks * 512
		}
		if !info.IsDir() && st.Nlink > 1 {
			linked[st.Ino] = true
		}
		if info.IsDir() && info.Mode()&0o500 != 0o500 && !thorough && time.Since(time.Unix(0, changeTime(info))) < 5*time.Second {
			return fs.SkipDir
		}
		return nil
	}, func(*Record) error { return nil })
	return total, err
}

// inImage reports whether a directory is still the one that an image's layer supplied.
func (a *Area) inImage(name string) bool {
	i := a.baseline.load()
	if i == nil || !onOverlay(a.root.Name()) {
		return false
	}
	n, known := i.byPath[name]
	info, err := a.lstat(name)
	return known && err == nil && recordOf(name, info).Inode == i.records[n].Inode
}
