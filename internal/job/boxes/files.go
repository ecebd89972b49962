package boxes

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// Write puts files in the box, in place of whatever is there.
func (b *Box) Write(ctx context.Context, files []order.File) error {
	for _, f := range files {
		content, err := b.job.Content(ctx, f)
		if err != nil {
			return err
		}
		root, name := place(f)
		err = b.Put(ctx, root, func(w *tar.Writer) error { return addFile(w, name, int64(f.Mode), content.Size(), content) })
		if err != nil {
			return fmt.Errorf("write %s: %w", f.Path, err)
		}
	}
	return nil
}

func place(f order.File) (root, name string) {
	if name, inHome := strings.CutPrefix(f.Path, order.HomePrefix); inHome {
		return sandbox.Home, name
	}
	return sandbox.Workspace, f.Path
}

// WriteAll writes files that anyone may read, by their paths below root.
func (b *Box) WriteAll(ctx context.Context, root string, files map[string][]byte) error {
	return b.Put(ctx, root, func(w *tar.Writer) error {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if err := addFile(w, name, 0o644, int64(len(files[name])), bytes.NewReader(files[name])); err != nil {
				return err
			}
		}
		return nil
	})
}

func addFile(w *tar.Writer, name string, mode, size int64, content io.Reader) error {
	return archive.WriteMember(w, &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: size}, content)
}

// WriteOrderFiles writes the files that are there before any command runs.
func (b *Box) WriteOrderFiles(ctx context.Context) error {
	if err := b.WriteAll(ctx, sandbox.Home, b.job.Mirrors().Files); err != nil {
		return err
	}
	return b.Write(ctx, b.job.PlainFiles())
}

// WriteGivenFiles writes files below order.GivenDir, which no snapshot or change holds, and returns env as a list.
func (b *Box) WriteGivenFiles(ctx context.Context, env map[string]string, files []order.File) ([]string, error) {
	for _, f := range files {
		content, err := b.job.Content(ctx, f)
		if err != nil {
			return nil, err
		}
		name := path.Join(path.Base(order.GivenDir), f.Path)
		if err := b.Put(ctx, sandbox.Control, func(w *tar.Writer) error { return addFile(w, name, int64(f.Mode), content.Size(), content) }); err != nil {
			return nil, err
		}
	}
	return assignments(env), nil
}

func assignments(env map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// executionEnv tells a box its place in a suite. Its output directory is its own, so that it reaches no other execution's.
func executionEnv(j *job.Job) (env []string) {
	e := j.Order.Execution
	if e == nil {
		return nil
	}
	for _, v := range []string{"WORKSPACE=" + sandbox.Workspace, "CASE_ID=" + e.Case, "RUNNER_ID=" + e.Runner, "OUTPUT_DIR=" + sandbox.Artifacts, "ARTIFACT_DIR=" + sandbox.Artifacts} {
		env = append(env, "DRYDOCK_"+v, "SKILLGYM_"+v)
	}
	return env
}

// CopyIn writes files, symbolic links and empty directories from a directory of the host to the same paths below root.
func (b *Box) CopyIn(ctx context.Context, from *os.Root, root string, files []string) error {
	return b.Put(ctx, root, func(w *tar.Writer) error {
		for _, file := range files {
			if err := copyFile(w, from, file); err != nil {
				return err
			}
		}
		return nil
	})
}

func copyFile(w *tar.Writer, from *os.Root, file string) error {
	if target, err := from.Readlink(file); err == nil {
		return w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: file, Linkname: target, Mode: 0o777})
	}
	f, err := from.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: file, Mode: int64(info.Mode().Perm())})
	}
	return addFile(w, file, int64(info.Mode().Perm()), info.Size(), f)
}

// restoreFrom makes paths below one of the box's roots what they are in a directory of the host.
func (b *Box) restoreFrom(ctx context.Context, dir, root string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	from, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer from.Close()
	var present, absent []string
	for _, name := range paths {
		if _, err := from.Lstat(name); err == nil {
			present = append(present, name)
		} else {
			absent = append(absent, name)
		}
	}
	if err := b.deleteAll(ctx, root, absent); err != nil {
		return err
	}
	return b.CopyIn(ctx, from, root, present)
}
