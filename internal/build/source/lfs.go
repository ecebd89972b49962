package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/state/blob"
)

// lfsFile is a file whose content is kept outside git.
type lfsFile struct {
	git.Pointer
	path, mode string
}

// findLFS lists the files in repo's index that are pointers and whose attributes say so.
func findLFS(ctx context.Context, repo git.Repo, sparse cone) (files []lfsFile, err error) {
	out, err := repo.Output(ctx, nil, "ls-files", "-z", "--stage", ":(attr:filter=lfs)")
	if err != nil || len(out) == 0 {
		return nil, err
	}
	err = readObjects(ctx, repo, func(read objectReader) error {
		for _, record := range git.SplitZ(string(out)) {
			info, path, _ := strings.Cut(record, "\t")
			fields := strings.Fields(info)
			if mode := fields[0]; mode != git.ModeFile && mode != git.ModeExecutable || !sparse.holds(path) {
				continue
			}
			data, err := read(fields[1], git.MaxPointerSize+1)
			if err != nil {
				return err
			}
			if pointer, ok := git.ParsePointer(data); ok {
				files = append(files, lfsFile{pointer, path, fields[0]})
			}
		}
		return nil
	})
	return files, err
}

// layLFS replaces the pointers in a checkout with their content, and returns the files it replaced.
func (b *builder) layLFS(ctx context.Context, p part, repo git.Repo) ([]lfsFile, error) {
	files, err := findLFS(ctx, repo, p.sparse)
	if err != nil {
		return nil, err
	}
	if p.upload != nil {
		files = slices.DeleteFunc(files, func(f lfsFile) bool {
			_, uploaded := slices.BinarySearch(p.upload.LFS, f.SHA256)
			return !uploaded
		})
	}
	if len(files) == 0 {
		return nil, nil
	}
	for _, file := range files {
		if err := b.room.spend(file.Size); err != nil {
			return nil, err
		}
	}
	if p.upload != nil {
		return files, placeLFS(repo.WorkTree, files, func(id string) (io.ReadCloser, error) { return blob.Read(ctx, b.Blobs, id) })
	}
	err = p.remote.withMirror(ctx, func(m *mirror) error {
		if err := b.downloadLFS(ctx, p, repo, m.path("lfs"), files); err != nil {
			return err
		}
		return placeLFS(repo.WorkTree, files, func(id string) (io.ReadCloser, error) { return os.Open(m.path("lfs", id)) })
	})
	return files, b.explain("repository", "the LFS content of "+p.remote.address.String(), err)
}

func placeLFS(dir string, files []lfsFile, open func(digest string) (io.ReadCloser, error)) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	place := func(file lfsFile) error {
		in, err := open(file.SHA256)
		if err != nil {
			return err
		}
		defer in.Close()
		out, err := root.OpenFile(file.path, os.O_WRONLY|os.O_TRUNC, 0)
		if err != nil {
			return err
		}
		n, err := io.Copy(out, io.LimitReader(in, file.Size+1))
		if err == nil && n != file.Size {
			err = fault("repository", "the LFS pointer %s gives the wrong size", file.path)
		}
		return errors.Join(err, out.Close())
	}
	for _, file := range files {
		if err := place(file); err != nil {
			return fmt.Errorf("write the LFS file %s: %w", file.path, err)
		}
		if err := linkAsObject(root, file); err != nil {
			return fmt.Errorf("keep the LFS object of %s: %w", file.path, err)
		}
	}
	return nil
}

// linkAsObject puts a file's content where git-lfs keeps its own, so that "git lfs pull" has nothing to fetch.
func linkAsObject(root *os.Root, file lfsFile) error {
	dir := filepath.Join(".git", "lfs", "objects", file.SHA256[:2], file.SHA256[2:4])
	if err := root.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := root.Link(file.path, filepath.Join(dir, file.SHA256)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // Two files have the same content.
}

// downloadLFS brings the objects that dir lacks.
func (b *builder) downloadLFS(ctx context.Context, p part, repo git.Repo, dir string, files []lfsFile) error {
	var wanted []git.Pointer
	seen := map[string]bool{}
	for _, file := range files {
		if !seen[file.SHA256] && !tree.Exists(filepath.Join(dir, file.SHA256)) {
			wanted, seen[file.SHA256] = append(wanted, file.Pointer), true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	server, err := b.lfsServer(ctx, p, repo)
	if err != nil {
		return err
	}
	if server != p.remote {
		defer server.close()
	}
	conn, err := server.connect(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	b.logf("fetching %d LFS objects from %s", len(wanted), server.address)
	return conn.DownloadLFS(ctx, server != p.remote, wanted, func(object git.Pointer, body io.Reader) error {
		file := filepath.Join(dir, object.SHA256)
		defer os.Remove(file + ".partial")
		sum, _, err := saveStream(file+".partial", io.LimitReader(body, object.Size))
		if err != nil {
			return err
		}
		if sum != object.SHA256 {
			return fault("repository", "its LFS server sent other content for the object %s", object.SHA256)
		}
		return os.Rename(file+".partial", file)
	})
}

// lfsServer returns the server that a part's .lfsconfig names, or else its own remote.
func (b *builder) lfsServer(ctx context.Context, p part, repo git.Repo) (*remote, error) {
	endpoint, _ := repo.Line(ctx, "config", "--no-includes", "--blob", p.commit+":.lfsconfig", "lfs.url")
	if endpoint == "" {
		return p.remote, nil
	}
	address, err := git.ParseAddress(endpoint)
	if err != nil {
		return nil, fault("repository", "lfs.url in its .lfsconfig: %v", err)
	}
	if err := b.openOwnHost(ctx, p); err != nil {
		return nil, err
	}
	return &remote{job: b.job, address: address.Sharing(p.remote.address)}, nil
}

// saveStream writes r to a file, and returns its SHA-256 and size.
func saveStream(file string, r io.Reader) (string, int64, error) {
	out, err := os.Create(file)
	if err != nil {
		return "", 0, err
	}
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(out, sum), r)
	return hex.EncodeToString(sum.Sum(nil)), size, errors.Join(err, out.Close())
}

// hasContent reports whether a regular file is what a pointer stands for.
func hasContent(file string, p git.Pointer) bool {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() != p.Size {
		return false
	}
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == p.SHA256
}
