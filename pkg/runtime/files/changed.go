package files

import (
	"io/fs"
	"os"
	"path"

	"github.com/drydock/drydock/pkg/runtime/overlay"
	"github.com/drydock/drydock/pkg/runtime/wire"
)

const gitDir = ".git"

// Changed emits the files and symlinks that may differ from the lower layer,
// and those of that layer that are gone. Without layers, everything is new.
// It does not look into the directories in skip.
func (a *Area) Changed(skip []string, found Emit) error {
	skipped := map[wire.Raw]bool{}
	for _, dir := range skip {
		skipped[wire.Raw(dir)] = true
	}
	emit := func(e wire.Entry) error {
		switch {
		case e.Kind != wire.Directory:
			return found(e)
		case skipped[e.Path]:
			return fs.SkipDir
		}
		return nil
	}
	if a.upper == nil {
		return compare(a.root, nil, ".", false, emit)
	}
	return compareIn(a.upper, a.lower, a.layerDir, ".", false, emit)
}

// compareIn compares the directories base of two parents, of which the lower
// may be nil. hidden says that the lower one no longer shows through.
func compareIn(upperParent, lowerParent *os.Root, base, name string, hidden bool, emit Emit) error {
	if len(name) > maxPath {
		return errTooLong(name)
	}
	upper, err := openDir(upperParent, base)
	if err != nil {
		return ignoreMissing(err)
	}
	defer upper.Close()
	if lowerParent == nil {
		return compare(upper, nil, name, false, emit)
	}
	lower, err := openDir(lowerParent, base)
	if missing(err) {
		return compare(upper, nil, name, false, emit)
	} else if err != nil {
		return err
	}
	defer lower.Close()
	opaque, err := overlay.Opaque(upper)
	if err != nil {
		return err
	}
	return compare(upper, lower, name, hidden || opaque, emit)
}

func compare(upper, lower *os.Root, dir string, hidden bool, emit Emit) error {
	infos, err := readDir(upper)
	if err != nil {
		return ignoreMissing(err)
	}
	written := map[string]bool{}
	for _, info := range infos {
		base := info.Name()
		if base == gitDir {
			continue
		}
		written[base] = true
		name := path.Join(dir, base)
		if lower != nil {
			if err := emitReplaced(lower, name, info, emit); err != nil {
				return err
			}
		}
		if info.IsDir() {
			if emit(wire.Entry{Path: wire.Raw(name), Kind: wire.Directory}) == nil {
				err = compareIn(upper, lower, base, name, hidden, emit)
			}
		} else if e, listed := entry(name, info); listed {
			err = emit(e)
		}
		if err != nil {
			return err
		}
	}
	if !hidden {
		return nil
	}
	if infos, err = readDir(lower); err != nil {
		return err
	}
	for _, old := range infos {
		if !written[old.Name()] {
			if err := emitGone(lower, path.Join(dir, old.Name()), old, emit); err != nil {
				return err
			}
		}
	}
	return nil
}

// emitReplaced emits what the lower layer lost when name became now. A whiteout
// needs no case of its own: it is a device, so neither a file nor a directory.
func emitReplaced(lower *os.Root, name string, now fs.FileInfo, emit Emit) error {
	old, err := lower.Lstat(now.Name())
	if err != nil {
		return ignoreMissing(err)
	}
	if _, listed := entry(name, now); old.IsDir() && now.IsDir() || !old.IsDir() && listed {
		return nil
	}
	return emitGone(lower, name, old, emit)
}

func emitGone(lower *os.Root, name string, old fs.FileInfo, emit Emit) error {
	return walk(lower, name, old, func(_ *os.Root, name string, info fs.FileInfo) error {
		if info.Name() == gitDir {
			return fs.SkipDir
		}
		if _, listed := entry(name, info); listed {
			return emit(wire.Entry{Path: wire.Raw(name), Kind: wire.Gone})
		}
		return nil
	})
}
