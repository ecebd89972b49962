package host

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

// copyOut answers with a tar of a file or a directory, whose names start at the top of the workspace.
func (s *space) copyOut(ctx context.Context, c call) (any, error) {
	e, err := s.existing(ctx, "path", c.query("path"), true)
	if err != nil {
		return nil, err
	}
	paths := []string{e.Path}
	if e.Path == "." {
		entries, err := s.box.List(ctx, sandbox.Workspace, ".")
		if err != nil {
			return nil, err
		}
		paths = slices.DeleteFunc(sandbox.Paths(entries), func(name string) bool { return name == s.StatePath || name == s.TmpPath })
	}
	asDownload(c.w, "application/x-tar")
	c.w.Header().Set(workspace.PathHeader, url.QueryEscape(e.Path))
	return handled{}, s.box.Export(ctx, sandbox.Workspace, paths, c.w)
}

// copyIn unpacks a tar in a directory. It reads it twice, so that a bad one changes nothing.
func (s *space) copyIn(ctx context.Context, c call) (any, error) {
	body, size, err := s.spool(c)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return s.writing(ctx, c, "copy", "into "+c.query("path"), func() (paths []string, err error) {
		dir, err := s.locate(ctx, "path", c.query("path"), true)
		if err != nil {
			return nil, err
		}
		if err := s.checkCopy(ctx, dir, io.NewSectionReader(body, 0, size)); err != nil {
			return nil, err
		}
		err = s.staging().Replace(context.WithoutCancel(ctx), nil, func(w *tar.Writer) error {
			return s.eachMember(io.NewSectionReader(body, 0, size), dir.Path, func(h *tar.Header, content io.Reader) error {
				if h.Typeflag != tar.TypeDir {
					paths = append(paths, h.Name)
				}
				return archive.WriteMember(w, h, content)
			})
		})
		return paths, err
	})
}

// checkCopy refuses an archive that cannot be unpacked in dir as it is.
func (s *space) checkCopy(ctx context.Context, dir sandbox.Entry, body *io.SectionReader) error {
	if dir.Kind != sandbox.Directory && dir.Kind != sandbox.Gone {
		return input.Refuse("path", "%q is not a directory", dir.Path)
	}
	var total int64
	fresh := map[string]bool{dir.Path: dir.Kind == sandbox.Gone} // Directories with nothing to collide with.
	return s.eachMember(body, dir.Path, func(h *tar.Header, _ io.Reader) error {
		if total += h.Size; total > body.Size() { // A sparse member.
			return input.Refuse("", "the archive unpacks to more than its own size; make it without --sparse")
		}
		if fresh[path.Dir(h.Name)] {
			fresh[h.Name] = true
			return nil
		}
		there, err := s.locate(ctx, "path", h.Name, false)
		switch isDir := h.Typeflag == tar.TypeDir; {
		case err != nil:
		case there.Kind == sandbox.Directory && !isDir, there.Kind == sandbox.File && isDir:
			return problem.Conflict("%q is a %s, and the copy has something else by that name; delete it first", there.Path, kinds[there.Kind])
		case there.Kind != sandbox.Directory:
			fresh[h.Name] = true
		}
		return err
	})
}

func (s *space) eachMember(r io.Reader, dir string, visit func(*tar.Header, io.Reader) error) error {
	members := tar.NewReader(r)
	for {
		h, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return input.Refuse("", "the body is not a whole tar archive: %v", err)
		}
		name := path.Clean(h.Name)
		switch {
		case name == "." || h.Typeflag == tar.TypeXGlobalHeader:
			continue
		case path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../"):
			return input.Refuse("", "the archive's %q is outside it", input.Clip(h.Name))
		case h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeDir && h.Typeflag != tar.TypeSymlink:
			return input.Refuse("", "the archive's %q is no file, directory or symlink; for hard links, make it with --hard-dereference", input.Clip(h.Name))
		}
		member := &tar.Header{Typeflag: h.Typeflag, Name: path.Join(dir, name), Linkname: h.Linkname, Size: h.Size, Mode: h.Mode & 0o777}
		if err := s.mayChange("path", sandbox.Entry{Path: member.Name}, nil); err != nil {
			return err
		}
		if err := visit(member, members); err != nil {
			return err
		}
	}
}
