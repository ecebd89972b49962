package history

import (
	"os"
	"path/filepath"

	"github.com/drydock/drydock/pkg/change"
	"github.com/drydock/drydock/pkg/sandbox"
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
	if perm == t.firstPerm(name, perm&0o100 != 0) {
		t.modes.drop(name)
	} else {
		t.modes.set(name, note{Perm: perm})
	}
}
