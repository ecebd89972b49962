package files

import (
	"io/fs"
	"os"
	"path"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/overlay"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

const gitDir = ".git"

// listing is where a comparison's entries go.
type listing struct {
	emit    Emit
	all     bool
	skipped map[wire.Raw]bool
	leftOut *passedOver
}

// Changed emits the files and symlinks that may differ from the lower layer,
// and those of that layer that are gone. Without layers, everything is new.
// It does not look into the directories in skip. With all, it emits directories
// too, and what is in .git.
func (a *Area) Changed(skip []string, all bool, found Emit) error {
	skipped := map[wire.Raw]bool{}
	for _, dir := range skip {
		skipped[wire.Raw(dir)] = true
	}
	to := listing{all: all, skipped: skipped, leftOut: a.leftOut, emit: func(e wire.Entry) error {
		switch {
		case e.Kind == wire.Directory && skipped[e.Path]:
			return fs.SkipDir
		case e.Kind != wire.Directory || all:
			return found(e)
		}
		return nil
	}}
	if index := a.baseline.load(); index != nil {
		return a.changedSince(index, to)
	}
	if a.upper == nil {
		return compare(a.root, nil, ".", false, to)
	}
	return compareIn(a.upper, a.lower, a.layerDir, ".", false, to)
}

// compareIn compares the directories base of two parents, of which the lower
// may be nil. hidden says that the lower one no longer shows through.
func compareIn(upperParent, lowerParent *os.Root, base, name string, hidden bool, to listing) error {
	if len(name) > tree.MaxPath {
		return tree.TooLong(name)
	}
	upper, err := tree.OpenDir(upperParent, base)
	if err != nil {
		return tree.IgnoreGone(err)
	}
	defer upper.Close()
	if lowerParent == nil {
		return compare(upper.Root, nil, name, false, to)
	}
	lower, err := tree.OpenDir(lowerParent, base)
	if tree.IsGone(err) {
		return compare(upper.Root, nil, name, false, to)
	} else if err != nil {
		return err
	}
	defer lower.Close()
	opaque, err := overlay.Opaque(upper.Root)
	if err != nil {
		return err
	}
	return compare(upper.Root, lower.Root, name, hidden || opaque, to)
}

func compare(upper, lower *os.Root, dir string, hidden bool, to listing) error {
	infos, err := to.leftOut.readDir(upper, dir)
	if err != nil {
		return tree.IgnoreGone(err)
	}
	written := map[string]bool{}
	for _, info := range infos {
		base := info.Name()
		if base == gitDir && !to.all {
			continue
		}
		written[base] = true
		name := path.Join(dir, base)
		if lower != nil {
			if err := emitReplaced(lower, name, info, to); err != nil {
				return err
			}
		}
		if info.IsDir() {
			if to.emit(wire.Entry{Path: wire.Raw(name), Kind: wire.Directory, Stamp: stamp(info)}) == nil {
				err = compareIn(upper, lower, base, name, hidden, to)
			}
		} else if e, listed := entry(name, info); listed {
			err = to.emit(e)
		}
		if err != nil {
			return err
		}
	}
	if !hidden {
		return nil
	}
	if infos, err = tree.ReadDir(lower); err != nil {
		return err
	}
	for _, old := range infos {
		if !written[old.Name()] && !to.leftOut.has(path.Join(dir, old.Name())) {
			if err := emitGone(lower, path.Join(dir, old.Name()), old, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// emitReplaced emits what the lower layer lost when name became now. A whiteout
// needs no case of its own: it is a device, so neither a file nor a directory.
func emitReplaced(lower *os.Root, name string, now fs.FileInfo, to listing) error {
	old, err := lower.Lstat(now.Name())
	if err != nil {
		return tree.IgnoreGone(err)
	}
	if _, listed := entry(name, now); old.IsDir() && now.IsDir() || !old.IsDir() && listed {
		return nil
	}
	return emitGone(lower, name, old, to)
}

func emitGone(lower *os.Root, name string, old fs.FileInfo, to listing) error {
	return walk(lower, name, old, nil, func(_ *os.Root, name string, info fs.FileInfo) error {
		if info.Name() == gitDir && !to.all || to.leftOut.has(name) {
			return fs.SkipDir
		}
		if _, listed := entry(name, info); listed {
			return to.emit(wire.Entry{Path: wire.Raw(name), Kind: wire.Gone})
		}
		return nil
	})
}
