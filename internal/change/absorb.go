package change

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

// Absorb stores the base's tree with a patch applied, and returns it. Changes made against that tree
// neither repeat the patch, nor go unseen when they undo it.
func Absorb(ctx context.Context, base Base, scratch string, patch io.Reader) (tree string, err error) {
	dir, err := os.MkdirTemp(scratch, "absorb-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	repo := git.Repo{GitDir: base.GitDir, WorkTree: dir, Env: []string{"GIT_INDEX_FILE=" + filepath.Join(dir, ".index")}}
	if err := repo.Run(ctx, nil, nil, "read-tree", base.Tree); err != nil {
		return "", fmt.Errorf("add the patch to its base: %w", err)
	}
	if err := repo.Run(ctx, patch, nil, "apply", "--cached", "--whitespace=nowarn"); err != nil {
		return "", fmt.Errorf("add the patch to its base: %w", err)
	}
	return repo.Line(ctx, "write-tree", "--missing-ok")
}

// absorbed lists what Absorb has added to the base's tree.
func (b *bench) absorbed(ctx context.Context) ([]File, error) {
	checkedOut, err := os.ReadFile(filepath.Join(b.base.GitDir, CheckedOutRef))
	if errors.Is(err, fs.ErrNotExist) || strings.TrimSpace(string(checkedOut)) == b.base.Tree {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return Diff(ctx, b.repo, CheckedOutRef, b.base.Tree)
}
