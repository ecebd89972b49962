package source

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/change"
)

// Unpack builds a workspace that is a directory exactly as it stood, from layers that are laid one over
// another. Its tree holds every file outside .git, ignored or not. That .git may be an agent's work, so
// git is only ever handed bytes.
func Unpack(ctx context.Context, layers []*io.SectionReader, workDir, baseGitDir string, maxBytes int64) (Checkout, error) {
	if err := os.MkdirAll(workDir, 0o755); err != nil {
		return Checkout{}, err
	}
	root, err := os.OpenRoot(workDir)
	if err != nil {
		return Checkout{}, err
	}
	defer root.Close()
	room := budget{limit: maxBytes}
	for _, layer := range layers {
		if err := measureLayer(io.NewSectionReader(layer, 0, layer.Size()), &room); err != nil {
			return Checkout{}, err
		}
		if err := archive.Apply(root, layer, archive.Layer); err != nil {
			return Checkout{}, fault("files", "%v", err)
		}
	}
	return commitAll(ctx, workDir, baseGitDir)
}

// measureLayer goes by the headers, since a sparse file is far larger than its archive.
func measureLayer(layer io.Reader, room *budget) error {
	members := tar.NewReader(layer)
	for {
		h, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fault("files", "this is not a directory's archive: %v", err)
		}
		if err := room.spend(h.Size); err != nil {
			return err
		}
	}
}

func commitAll(ctx context.Context, workDir, baseGitDir string) (Checkout, error) {
	base, err := initRepo(baseGitDir, "", bare)
	if err != nil {
		return Checkout{}, err
	}
	if err := os.WriteFile(filepath.Join(baseGitDir, "info", "attributes"), []byte(noConversion), 0o644); err != nil {
		return Checkout{}, err
	}
	// Uncompressed, since a suite waits for this and few of the objects are ever read.
	err = importAs(ctx, base, "refs/heads/main", "", 0, func(im *importer) error {
		return filepath.WalkDir(workDir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == workDir {
				return err
			}
			name = name[len(workDir)+1:]
			switch trackable := change.Trackable(name); {
			case !trackable && entry.IsDir():
				return fs.SkipDir
			case !trackable || entry.IsDir():
				return nil
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			return im.addFile(workDir, listed{path: name, mode: info.Mode()})
		})
	})
	if err != nil {
		return Checkout{}, err
	}
	c := Checkout{Verbatim: true}
	ids, err := base.Output(ctx, nil, "rev-parse", "main", "main^{tree}")
	if err == nil {
		_, err = fmt.Sscan(string(ids), &c.Commit, &c.Tree)
	}
	return c, err
}
