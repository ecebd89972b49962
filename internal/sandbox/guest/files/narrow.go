package files

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/tree"
)

// passedOver is what a narrowed listing leaves out, so that it costs the same however much of that there is.
type passedOver struct {
	mu   sync.Mutex
	dirs map[string]*narrowDir // By path, those that have something to pass over.
}

type narrowDir struct {
	// passed says of each name whether it was a directory. One that has become the other sort is listed.
	passed map[string]bool
	// rest holds the other names, as long as the directory has this stamp.
	rest  []string
	stamp int64
}

// PassOver adds to what Narrowed leaves out: files, and with a final slash directories. Unless keep is
// set, they take the place of the earlier ones.
func (a *Area) PassOver(paths []string, keep bool) {
	p := a.passedOver
	p.mu.Lock()
	defer p.mu.Unlock()
	if !keep || p.dirs == nil {
		p.dirs = map[string]*narrowDir{}
	}
	for _, name := range paths {
		name, isDir := strings.CutSuffix(name, "/")
		dir := p.dirs[path.Dir(name)]
		if dir == nil {
			dir = &narrowDir{passed: map[string]bool{}}
			p.dirs[path.Dir(name)] = dir
		}
		dir.passed[path.Base(name)], dir.stamp = isDir, 0
	}
}

// Narrowed returns the area as listings see it that leave out what PassOver was given.
func (a *Area) Narrowed() *Area {
	narrowed := *a
	narrowed.leftOut = a.passedOver
	return &narrowed
}

// has reports whether a path was given to PassOver. A nil p has none.
func (p *passedOver) has(name string) bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	dir := p.dirs[path.Dir(name)]
	if dir == nil {
		return false
	}
	_, passed := dir.passed[path.Base(name)]
	return passed
}

// readDir lists the directory of that name, less what is passed over.
func (p *passedOver) readDir(root *os.Root, name string) ([]fs.FileInfo, error) {
	if p == nil {
		return tree.ReadDir(root)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	dir := p.dirs[name]
	if dir == nil {
		return tree.ReadDir(root)
	}
	if err := dir.refresh(root); err != nil {
		return nil, err
	}
	return tree.LstatAll(root, dir.rest)
}

func (d *narrowDir) refresh(root *os.Root) error {
	settled := time.Now().Add(-clockTick).UnixNano()
	info, err := root.Lstat(".")
	if err != nil || stamp(info) == d.stamp {
		return err
	}
	entries, err := readTypes(root)
	if err != nil {
		return err
	}
	d.rest, d.stamp = nil, 0
	for _, e := range entries {
		wasDir, passed := d.passed[e.Name()]
		deleted := e.Type()&fs.ModeDevice != 0 // An overlay's whiteout.
		if !passed || wasDir != e.IsDir() && !deleted {
			d.rest = append(d.rest, e.Name())
		}
	}
	slices.Sort(d.rest)
	if stamp(info) < settled { // Otherwise it could gain a name and keep its stamp.
		d.stamp = stamp(info)
	}
	return nil
}

// readTypes lists a directory without a stat for each entry, which a file from os.Root would make.
func readTypes(root *os.Root) (entries []fs.DirEntry, err error) {
	err = tree.WithOpen(root, func(f *os.File) error {
		fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return err
		}
		plain := os.NewFile(uintptr(fd), f.Name())
		defer plain.Close()
		entries, err = plain.ReadDir(-1)
		return err
	})
	return entries, err
}
