package boxes

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// In a box whose files outlast it, a file that comes from a secret is there only while the box runs, and is
// written anew each time. Once someone has edited it, it stays; if the secret then gets another value, that
// takes the place of the old one in the file.
const (
	// placedFile, in the box's home, is the JSON of placed. The box can forge it, and harms only itself by that.
	placedFile = ".drydock-secret-files"
	// secretStaging, in the file's root, is how it gets there whole, so that half of one never passes for an edit.
	secretStaging = ".drydock-secret-staging"
	// searchedLines is at how many lines' starts an edited file is searched for the old value.
	searchedLines = 1000
)

// placed says, by path, which value was put in each file that may still hold it. It is a stored format.
type placed map[string]fingerprint

// fingerprint finds a value again without holding it.
type fingerprint struct {
	SHA256 []byte `json:"sha256"`
	Length int    `json:"length"`
}

func fingerprintOf(value []byte) fingerprint {
	sum := sha256.Sum256(value)
	return fingerprint{sum[:], len(value)}
}

func (f fingerprint) matches(text []byte) bool {
	return len(text) == f.Length && bytes.Equal(fingerprintOf(text).SHA256, f.SHA256)
}

// replaceIn returns the text with another value where a line starts with this one.
func (f fingerprint) replaceIn(text, value []byte) (_ []byte, found bool) {
	for start, line := 0, 0; f.Length > 0 && f.Length <= len(text)-start && line < searchedLines; line++ {
		if f.matches(text[start : start+f.Length]) {
			return slices.Concat(text[:start], value, text[start+f.Length:]), true
		}
		next := bytes.IndexByte(text[start:], '\n')
		if next < 0 {
			break
		}
		start += next + 1
	}
	return text, false
}

// secretFile is one of them as the box has it.
type secretFile struct {
	order.File
	root, name string
	value      []byte // The secret's.
	edited     bool
	content    []byte // Nil unless it is a regular file.
	perm       int64
}

// PlaceSecrets gives each secret file the secret's value.
func (b *Box) PlaceSecrets(ctx context.Context) error {
	files, before, err := b.readSecretFiles(ctx)
	if err != nil || len(files) == 0 {
		return err
	}
	now := placed{}
	for _, f := range files {
		content, perm := f.value, int64(f.Mode)
		if f.edited && before != nil { // In a box that has no record, nobody has had the file to edit.
			var holdsValue bool
			if content, holdsValue = before[f.Path].replaceIn(f.content, f.value); !holdsValue {
				continue
			}
			perm = f.perm
		}
		now[f.Path] = fingerprintOf(f.value)
		if f.content != nil && bytes.Equal(content, f.content) {
			continue
		}
		if err := b.writeWhole(ctx, f.root, f.name, perm, content); err != nil {
			return err
		}
	}
	return b.writePlaced(ctx, now)
}

// WithdrawSecrets removes the secret files that have not been edited.
func (b *Box) WithdrawSecrets(ctx context.Context) error {
	files, before, err := b.readSecretFiles(ctx)
	if err != nil || len(files) == 0 {
		return err
	}
	left := placed{}
	for _, f := range files {
		if f.edited {
			if _, holdsValue := before[f.Path].replaceIn(f.content, nil); holdsValue {
				left[f.Path] = before[f.Path]
			}
			continue
		}
		if err := b.Delete(ctx, f.root, f.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := b.Sync(ctx, f.root, f.name); err != nil {
			return err
		}
	}
	return b.writePlaced(ctx, left)
}

// SecretFiles lists the absolute paths that WithdrawSecrets would remove.
func (b *Box) SecretFiles(ctx context.Context) (paths []string, err error) {
	files, _, err := b.readSecretFiles(ctx)
	for _, f := range files {
		if !f.edited {
			paths = append(paths, f.root+"/"+f.name)
		}
	}
	return paths, err
}

func (b *Box) writePlaced(ctx context.Context, p placed) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return b.writeWhole(ctx, sandbox.Home, placedFile, 0o600, text)
}

func (b *Box) writeWhole(ctx context.Context, root, name string, mode int64, content []byte) error {
	return sandbox.Staging{Box: b.Box, Root: root, Dir: secretStaging}.Replace(ctx, nil, func(w *tar.Writer) error {
		return addFile(w, name, mode, int64(len(content)), bytes.NewReader(content))
	})
}

// readSecretFiles also returns the box's record, which is nil if it has none.
func (b *Box) readSecretFiles(ctx context.Context) (files []secretFile, record placed, err error) {
	wanted := b.job.SecretFiles()
	if len(wanted) == 0 {
		return nil, nil, nil
	}
	text, err := b.ReadFile(ctx, sandbox.Home, placedFile, input.MaxBytes)
	if err == nil {
		record = placed{}
		_ = json.Unmarshal(text, &record) // One that a command has spoiled knows no value.
	} else if !isAnswer(err) {
		return nil, nil, err
	}
	for _, f := range wanted {
		file, err := b.readSecretFile(ctx, f, record[f.Path])
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
	}
	return files, record, nil
}

// isAnswer reports whether an error is about the file, and not about reaching the box.
func isAnswer(err error) bool { return sandbox.Refused(err) || errors.Is(err, sandbox.ErrTooLarge) }

// readSecretFile takes for an edit whatever is at the path, or on the way to it, that Drydock did not put there.
func (b *Box) readSecretFile(ctx context.Context, f order.File, last fingerprint) (secretFile, error) {
	file := secretFile{File: f, value: b.job.Secret(f.Source.Name), edited: true}
	file.root, file.name = place(f)
	e, err := b.Resolve(ctx, file.root, file.name, false)
	if err == nil && e.Path == file.name && e.Kind == sandbox.File {
		file.content, err = b.ReadFile(ctx, file.root, file.name, input.MaxBytes)
		file.perm = e.Perm
	}
	switch {
	case isAnswer(err):
	case err != nil:
		return file, err
	case e.Path != file.name:
	case e.Kind == sandbox.Gone:
		file.edited = false
	case e.Kind == sandbox.File:
		file.edited = e.Perm != int64(f.Mode) || !bytes.Equal(file.content, file.value) && !last.matches(file.content)
	}
	return file, nil
}
