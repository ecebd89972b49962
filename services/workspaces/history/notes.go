package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// What a history knows of paths besides its commits. Each is a file in the repository, and a stored format.
const (
	// taintsFile lists the files in which a secret was found, each with the edition of the secrets then. Once
	// a secret has another value, nothing knows the old one, so such a file stays out until it is deleted.
	taintsFile = "taints.json"
	// keptOutFile lists the files that were ignored until a restore took the rule away. Each stays out
	// until it is deleted, or a rule ignores it again.
	keptOutFile = "kept-out.json"
	// modesFile has the permissions that a file or directory last had, where git's two modes do not give them.
	modesFile = "modes.json"
)

type note struct {
	Path    wire.Raw `json:"path"`
	Edition string   `json:"edition,omitempty"`
	Perm    int64    `json:"perm,omitempty"`
}

// notebook is one such file.
type notebook struct {
	file    string
	notes   map[string]note
	unsaved bool
}

func openNotebook(file string) (*notebook, error) {
	b := &notebook{file: file, notes: map[string]note{}}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	} else if err != nil {
		return nil, err
	}
	var all []note
	if err := json.Unmarshal(data, &all); err != nil {
		return nil, fmt.Errorf("read %s: %w", filepath.Base(file), err)
	}
	for _, n := range all {
		b.notes[string(n.Path)] = n
	}
	return b, nil
}

func (b *notebook) has(name string) bool {
	_, noted := b.notes[name]
	return noted
}

func (b *notebook) set(name string, n note) {
	n.Path = wire.Raw(name)
	b.unsaved = b.unsaved || b.notes[name] != n
	b.notes[name] = n
}

func (b *notebook) drop(name string) {
	b.unsaved = b.unsaved || b.has(name)
	delete(b.notes, name)
}

// keepOnly drops the notes of all other paths.
func (b *notebook) keepOnly(names map[string]bool) {
	for name := range b.notes {
		if !names[name] {
			b.drop(name)
		}
	}
}

func (b *notebook) save() error {
	if !b.unsaved {
		return nil
	}
	data, err := json.Marshal(slices.Collect(maps.Values(b.notes)))
	if err != nil {
		return err
	}
	if err := atomicfile.Write(b.file, 0o644, atomicfile.Bytes(data)); err != nil {
		return err
	}
	b.unsaved = false
	return os.Chmod(b.file, 0o644) // Whatever the umask, since a box may get a copy of the repository.
}

func (t *Tracker) openNotes() (err error) {
	for name, book := range map[string]**notebook{taintsFile: &t.taints, keptOutFile: &t.keptOut, modesFile: &t.modes} {
		if *book, err = openNotebook(filepath.Join(t.repo.GitDir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tracker) saveNotes() error {
	for _, book := range []*notebook{t.taints, t.keptOut, t.modes} {
		if err := book.save(); err != nil {
			return err
		}
	}
	return nil
}
