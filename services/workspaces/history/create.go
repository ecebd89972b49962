package history

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// treeFile, in a snapshot's first.git, holds the id of its files' tree. It is written last.
const treeFile = "tree"

// Create starts a history in dir, whose first commit is the snapshot. It returns that commit's tree.
func Create(ctx context.Context, dir string, snap *snapshot.Snapshot, turn Turn) (first string, err error) {
	shared := filepath.Join(snap.Dir, "first.git")
	if first, err = firstTree(ctx, shared, snap); err != nil {
		return "", fmt.Errorf("record the snapshot's files: %w", err)
	}
	if err := initRepo(dir); err != nil {
		return "", err
	}
	packs, err := os.ReadDir(filepath.Join(shared, "objects", "pack"))
	if err != nil {
		return "", err
	}
	for _, pack := range packs {
		name := filepath.Join("objects", "pack", pack.Name())
		if err := share(filepath.Join(shared, name), filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	_, err = fastImport(ctx, git.Repo{GitDir: dir}, strings.NewReader(turn.header("", time.Now())+"M 040000 "+first+" \"\"\n"+finish))
	return first, err
}

// share links a file, or copies it to a workspace that is on another file system.
func share(from, to string) error {
	if err := os.Link(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if err := tree.CopyFile(from, to, 0o600); err != nil {
		return err
	}
	return os.Chmod(to, 0o444)
}

// Fork starts a history in dir as a copy of l, which nothing may be adding to. Git replaces files and
// never writes into one, so the two can share them all.
func (l Log) Fork(ctx context.Context, dir string, turn Turn) error {
	if err := tree.Link(l.repo.GitDir, dir); err != nil {
		return err
	}
	_, err := fastImport(ctx, git.Repo{GitDir: dir}, strings.NewReader(turn.header(branch+"^0", time.Now())+finish))
	return err
}

// firstTree stores the snapshot's files, once for all its workspaces.
func firstTree(ctx context.Context, dir string, snap *snapshot.Snapshot) (string, error) {
	if id, err := os.ReadFile(filepath.Join(dir, treeFile)); err == nil && len(id) > 0 {
		return string(id), nil
	}
	lock, err := dirlock.Create(ctx, dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if id, err := os.ReadFile(filepath.Join(dir, treeFile)); err == nil && len(id) > 0 {
		return string(id), nil
	}
	if err := tree.Remove(filepath.Join(dir, "objects")); err != nil {
		return "", err
	}
	if err := tree.Remove(filepath.Join(dir, "refs")); err != nil {
		return "", err
	}
	if err := initRepo(dir); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(snap.Workspace())
	if err != nil {
		return "", err
	}
	defer root.Close()
	repo := git.Repo{GitDir: dir, WorkTree: snap.Workspace()}
	paths, err := visibleFiles(ctx, repo, root, snap)
	if err != nil {
		return "", err
	}
	err = sandbox.Pipe(func(w io.Writer) error { return writeFiles(w, root, paths) }, func(stream io.Reader) error {
		return repo.Run(ctx, stream, nil, "-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1", "fast-import", "--quiet", "--done", "--depth=0")
	})
	if err != nil {
		return "", err
	}
	id, err := repo.Line(ctx, "rev-parse", branch+"^{tree}")
	if err != nil {
		return "", err
	}
	return id, atomicfile.Write(filepath.Join(dir, treeFile), 0o600, atomicfile.Bytes([]byte(id)))
}

// visibleFiles lists the base commit's files, and those that the template and setup added and nobody ignored.
func visibleFiles(ctx context.Context, repo git.Repo, root *os.Root, snap *snapshot.Snapshot) ([]string, error) {
	listing, err := git.Repo{GitDir: snap.Base().GitDir}.Output(ctx, nil, "ls-tree", "-r", "-t", "-z", "--name-only", snap.Tree)
	if err != nil {
		return nil, err
	}
	tracked := set.Of(git.SplitZ(string(listing)))
	var paths []string
	var untracked bytes.Buffer
	var walk func(dir string) error
	walk = func(dir string) error {
		f, err := root.Open(dir)
		if err != nil {
			return nil //nolint:nilerr // What setup made unreadable stays out, as it would for git.
		}
		entries, err := f.ReadDir(-1)
		_ = f.Close()
		for _, e := range entries {
			switch name := filepath.Join(dir, e.Name()); {
			case !change.Trackable(name):
			case e.IsDir() && (tracked[name] || !order.Matches(snap.Detected.Generated, name)):
				if err == nil {
					err = walk(name)
				}
			case e.Type().IsRegular() || e.Type() == fs.ModeSymlink:
				paths = append(paths, name)
				if !tracked[name] {
					untracked.WriteString("./" + name + "\x00")
				}
			}
		}
		return err
	}
	if err := walk("."); err != nil || untracked.Len() == 0 {
		return paths, err
	}
	output, err := repo.Output(ctx, &untracked, "check-ignore", "--no-index", "--stdin", "-z")
	if err != nil && git.ExitCode(err) != 1 { // 1 is "none of them".
		return nil, err
	}
	ignored := set.Of(git.SplitZ(string(output)))
	return slices.DeleteFunc(paths, func(name string) bool { return ignored["./"+name] }), nil
}

func writeFiles(to io.Writer, root *os.Root, paths []string) error {
	w := bufio.NewWriterSize(to, 64<<10)
	_, _ = w.WriteString(Turn{Agent: "drydock"}.header("", time.Unix(0, 0))) // A buffered error shows in Flush.
	for _, name := range paths {
		if target, err := root.Readlink(name); err == nil {
			_, _ = w.WriteString(entryLine(change.NewEntry(true, 0, "").Mode, name, int64(len(target))) + target)
			continue
		}
		f, err := root.Open(name)
		if err != nil {
			continue
		}
		info, err := f.Stat()
		if err == nil && info.Size() <= change.MaxBytes {
			_, _ = w.WriteString(entryLine(change.NewEntry(false, int64(info.Mode().Perm()), "").Mode, name, info.Size()))
			_, err = io.CopyN(w, f, info.Size())
		}
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	_, _ = w.WriteString("\ndone\n")
	return w.Flush()
}
