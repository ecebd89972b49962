package history

import (
	"archive/tar"
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/sandbox"
)

// permOf returns the permissions for a file that a restore writes: those that it last had, since git keeps
// only whether it is executable.
func (t *Tracker) permOf(f change.File) int64 {
	if last, noted := t.modes.notes[f.Path]; noted {
		return sandbox.WithExecutable(last.Perm, f.New.IsExecutable())
	}
	return t.firstPerm(f.Path, f.New.IsExecutable())
}

// firstPerm is what a file without a note has.
func (t *Tracker) firstPerm(name string, executable bool) int64 {
	perm := int64(0o644)
	if info, err := os.Lstat(filepath.Join(t.base.Workspace, name)); err == nil && info.Mode().IsRegular() {
		perm = int64(info.Mode().Perm())
	}
	return sandbox.WithExecutable(perm, executable)
}

func (t *Tracker) notePerm(name string, perm int64) {
	t.note(name, perm, t.firstPerm(name, perm&0o100 != 0))
}

func (t *Tracker) note(name string, perm, withoutNote int64) {
	if perm == withoutNote {
		t.modes.drop(name)
	} else {
		t.modes.set(name, note{Perm: perm})
	}
}

// noteDirs notes the permissions of the directories that hold these files, under their names with a final slash.
func (t *Tracker) noteDirs(ctx context.Context, files []string) error {
	return t.box.EachExactly(ctx, sandbox.Workspace, dirsOf(files), func(h *tar.Header, _ io.Reader) error {
		if h.Typeflag == tar.TypeDir {
			name := path.Clean(h.Name)
			t.note(name+"/", h.Mode&0o777, t.firstDirPerm(name))
		}
		return nil
	})
}

// dirsFor returns the directories above these files that are not to have the usual permissions, parents first.
func (t *Tracker) dirsFor(files []string) (dirs []*tar.Header) {
	for _, name := range dirsOf(files) {
		if perm := cmp.Or(t.modes.notes[name+"/"].Perm, t.firstDirPerm(name)); perm != usualDir {
			dirs = append(dirs, &tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: perm})
		}
	}
	return dirs
}

const usualDir = 0o755

func (t *Tracker) firstDirPerm(name string) int64 {
	if info, err := os.Lstat(filepath.Join(t.base.Workspace, name)); err == nil && info.IsDir() {
		return int64(info.Mode().Perm())
	}
	return usualDir
}

func dirsOf(files []string) []string {
	dirs := change.Directories(files)
	delete(dirs, ".")
	return slices.Sorted(maps.Keys(dirs))
}
