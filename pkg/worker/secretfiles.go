package worker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/drydock/drydock/pkg/input"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/sandbox"
)

// In a box whose files outlast it, a file that comes from a secret is there only while the box runs, and is
// written anew each time. Once someone has edited it, it is an ordinary file, which stays as it is.
const (
	// placedFile, in the box's home, has the digest of each value that was written. After a kill it tells a
	// secret's old value from an edit. The box can forge it, and harms only itself by that.
	placedFile = ".drydock-secret-files"
	// secretStaging, in the file's root, is how it gets there whole, so that half of one never passes for an edit.
	secretStaging = ".drydock-secret-staging"
)

func (j *Job) secretFiles() []order.File {
	return slices.DeleteFunc(slices.Clone(j.Order.Overrides.Files), func(f order.File) bool { return !isSecret(f) })
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// PlaceSecrets writes each secret file that has not been edited.
func (b *Box) PlaceSecrets(ctx context.Context) error {
	if len(b.job.secretFiles()) == 0 {
		return nil
	}
	files, err := b.removeSecrets(ctx)
	if err != nil {
		return err
	}
	var digests []string
	for _, f := range files {
		digests = append(digests, digestOf(b.job.secrets[f.Source.Name]))
	}
	if err := b.writeWhole(ctx, sandbox.Home, placedFile, 0o600, []byte(strings.Join(digests, "\n"))); err != nil {
		return err
	}
	for _, f := range files {
		root, name := place(f)
		if err := b.writeWhole(ctx, root, name, int64(f.Mode), b.job.secrets[f.Source.Name]); err != nil {
			return err
		}
	}
	return nil
}

func (b *Box) writeWhole(ctx context.Context, root, name string, mode int64, content []byte) error {
	return sandbox.Staging{Box: b.Box, Root: root, Dir: secretStaging}.Replace(ctx, nil, func(w *tar.Writer) error {
		return addFile(w, name, mode, int64(len(content)), bytes.NewReader(content))
	})
}

// Withdraw removes the secret files that have not been edited.
func (b *Box) Withdraw(ctx context.Context) error {
	if len(b.job.secretFiles()) == 0 {
		return nil
	}
	if _, err := b.removeSecrets(ctx); err != nil {
		return err
	}
	return b.Remove(ctx, sandbox.Home, []string{placedFile})
}

// removeSecrets returns the files that it removed, or that were not there.
func (b *Box) removeSecrets(ctx context.Context) ([]order.File, error) {
	files, err := b.unedited(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		root, name := place(f)
		if err := b.Delete(ctx, root, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := b.Sync(ctx, root, name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// SecretFiles lists the absolute paths that Withdraw would remove.
func (b *Box) SecretFiles(ctx context.Context) ([]string, error) {
	files, err := b.unedited(ctx)
	paths := []string{sandbox.Home + "/" + placedFile}
	for _, f := range files {
		root, name := place(f)
		paths = append(paths, root+"/"+name)
	}
	return paths, err
}

// unedited returns the secret files that are missing, or hold what Drydock or the snapshot put there.
func (b *Box) unedited(ctx context.Context) (files []order.File, err error) {
	for _, f := range b.job.secretFiles() {
		edited, err := b.isEdited(ctx, f)
		if err != nil {
			return nil, err
		}
		if !edited {
			files = append(files, f)
		}
	}
	return files, nil
}

func (b *Box) isEdited(ctx context.Context, f order.File) (bool, error) {
	root, name := place(f)
	content, err := b.ReadFile(ctx, root, name, input.MaxBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case errors.Is(err, sandbox.ErrTooLarge) || sandbox.Refused(err): // A directory, or a link that leads outside.
		return !b.inSnapshot(root, name, nil), nil
	case err != nil:
		return false, err
	case bytes.Equal(content, b.job.secrets[f.Source.Name]) || b.inSnapshot(root, name, content):
		return false, nil
	}
	placed, err := b.ReadFile(ctx, sandbox.Home, placedFile, input.MaxBytes)
	if err != nil && !sandbox.Refused(err) && !errors.Is(err, sandbox.ErrTooLarge) {
		return false, err
	}
	return !bytes.Contains(placed, []byte(digestOf(content))), nil
}

// inSnapshot reports whether the snapshot has this content by that name, or with nil, something that is no file.
func (b *Box) inSnapshot(root, name string, content []byte) bool {
	dir := b.snapshot.Workspace()
	if root == sandbox.Home {
		dir = b.snapshot.Home()
	}
	snapshot, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer snapshot.Close()
	if content == nil {
		info, err := snapshot.Lstat(name)
		return err == nil && !info.Mode().IsRegular()
	}
	if info, err := snapshot.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
		return false
	}
	first, err := snapshot.ReadFile(name)
	return err == nil && bytes.Equal(first, content)
}
