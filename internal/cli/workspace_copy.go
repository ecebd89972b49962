package cli

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/change/gitguard"
	"github.com/drydock/drydock/pkg/client"
)

func (a *app) copyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cp FROM TO", Short: "Copy a file or a directory into a workspace or out of it", Args: takes(2, 2),
		Long:    "Copy a file or a directory into a workspace or out of it.\n\nOne side is W:PATH. The other is a path here, or - for a file on standard input or output.\nAs with cp -r, a directory that exists at TO gets the copy inside it.",
		Example: "  drydock workspace cp notes.md mine:docs/\n  drydock workspace cp mine:dist .",
		RunE: a.connected(func(ctx context.Context, args []string) error {
			fromID, from, fromInside := splitPlace(args[0])
			toID, to, toInside := splitPlace(args[1])
			switch {
			case fromInside == toInside:
				return input.Refuse("", "write one side, and only one, as WORKSPACE:PATH")
			case toInside:
				return copyIn(ctx, a.client.Workspace(toID, a.session), from, to)
			case to != "-":
				return copyOut(ctx, a.client.Workspace(fromID, a.session), from, to)
			}
			content, err := a.client.Workspace(fromID, a.session).Read(ctx, from, 0, 0)
			if err != nil {
				return err
			}
			defer content.Close()
			_, err = io.Copy(a.out.guarded(), content)
			return err
		}),
	}
}

func splitPlace(arg string) (id, name string, inside bool) {
	if id, name, ok := strings.Cut(arg, ":"); ok && id != "" && !strings.Contains(id, "/") {
		return id, name, true
	}
	return "", arg, false
}

func copyIn(ctx context.Context, w client.Workspace, from, to string) error {
	if from == "-" {
		_, err := w.Write(ctx, to, os.Stdin)
		return err
	}
	actual, err := filepath.EvalSymlinks(from)
	if err != nil {
		return input.Refuse("FROM", "%v", err)
	}
	dir, name := to, filepath.Base(from)
	if _, err := w.List(ctx, to); err != nil && !strings.HasSuffix(to, "/") {
		dir, name = path.Dir(to), path.Base(to)
	} else if name == ".." {
		name = "."
	}
	members, feed := io.Pipe()
	defer members.Close()
	go func() { feed.CloseWithError(pack(feed, actual, name)) }() // It ends when the pipe is closed.
	_, err = w.CopyIn(ctx, dir, members)
	return err
}

func pack(to io.Writer, from, name string) error {
	members := tar.NewWriter(to)
	err := filepath.Walk(from, func(file string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		target, _ := os.Readlink(file)
		header, err := tar.FileInfoHeader(info, target)
		if err != nil {
			return err
		}
		rel, _ := filepath.Rel(from, file)
		header.Name = path.Join(name, rel)
		if info.Mode().IsRegular() {
			return archive.WriteFile(members, header, file)
		}
		return members.WriteHeader(header)
	})
	if err != nil {
		return err
	}
	return members.Close()
}

// copyOut writes only at or below its target, whatever names and links the workspace sends.
func copyOut(ctx context.Context, w client.Workspace, from, to string) error {
	content, top, err := w.CopyOut(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close()
	dir, name := filepath.Dir(to), filepath.Base(to)
	if isDir(to) || strings.HasSuffix(to, "/") {
		dir, name = to, path.Base(path.Clean("/"+from))
		if top == "." {
			name = "."
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return input.Refuse("TO", "%v", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	links := map[string]string{} // They are made last, so that nothing is written through one.
	members := tar.NewReader(content)
	for {
		h, err := members.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		rel, err := filepath.Rel(top, path.Clean(h.Name))
		if err != nil || !filepath.IsLocal(rel) {
			return errors.New("the workspace sent a file that was not asked for")
		}
		// Its .git could make git run its commands here, outside any sandbox.
		if rel != "." && !change.Trackable(rel) {
			continue
		}
		target := path.Join(name, gitguard.HarmlessName(rel))
		if h.Typeflag == tar.TypeSymlink {
			links[target] = h.Linkname
		} else if err := unpack(root, target, h, members); err != nil {
			return err
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(links))) {
		_ = root.Remove(name)
		if err := root.Symlink(links[name], name); err != nil {
			return err
		}
	}
	return nil
}

func unpack(root *os.Root, name string, h *tar.Header, content io.Reader) error {
	if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() && h.Typeflag == tar.TypeDir {
		return input.Refuse("TO", "%q is a file, and the copy has a directory by that name; delete it first", filepath.Join(root.Name(), name))
	} else if err == nil && !info.IsDir() && h.Typeflag == tar.TypeDir { // It may be a link from an earlier copy.
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	if h.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, 0o777)
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	return atomicfile.WriteIn(root, name, fs.FileMode(h.Mode)&0o777|0o600, atomicfile.Reader(content))
}
