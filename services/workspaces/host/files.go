package host

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

const maxEdit = 16 << 20

var kinds = map[sandbox.Kind]string{sandbox.File: "file", sandbox.Directory: "directory", sandbox.Symlink: "symlink", sandbox.Special: "special"}

// locate returns what a caller's path leads to. A relative one starts at the top of the workspace.
func (s *space) locate(ctx context.Context, field, name string, follow bool) (sandbox.Entry, error) {
	relative := name
	if path.IsAbs(name) {
		var inside bool
		if relative, inside = strings.CutPrefix(name+"/", sandbox.Workspace+"/"); !inside {
			return sandbox.Entry{}, input.Refuse(field, "%q is outside %s; write a path inside it, or use a command", input.Clip(name), sandbox.Workspace)
		}
	}
	e, err := s.box.Resolve(ctx, sandbox.Workspace, strings.TrimRight(relative, "/"), follow)
	if sandbox.Refused(err) {
		return e, input.Refuse(field, "%v", err)
	}
	if err == nil && e.Kind == sandbox.File {
		err = refuseSlash(field, name)
	}
	return e, err
}

// refuseSlash is for the name of a file, which a slash at its end makes a directory's.
func refuseSlash(field, name string) error {
	if strings.HasSuffix(name, "/") || strings.HasSuffix(name, "/.") {
		return input.Refuse(field, "%q names a directory; end it with the name of a file", input.Clip(name))
	}
	return nil
}

// existing is locate for something that must be there.
func (s *space) existing(ctx context.Context, field, name string, follow bool) (sandbox.Entry, error) {
	e, err := s.locate(ctx, field, name, follow)
	if err == nil && e.Kind == sandbox.Gone {
		err = problem.NotFound("file", name)
	}
	return e, err
}

// mayChange refuses the workspace's own directories. It is given a path with its links resolved, and the
// box's calls follow none, so no spelling or link gets past it.
func (s *space) mayChange(field string, e sandbox.Entry, err error) error {
	switch top, _, _ := strings.Cut(e.Path, "/"); {
	case err != nil:
		return err
	case top == ".":
		return input.Refuse(field, "required; name something inside the workspace")
	case top == s.StatePath || top == s.TmpPath:
		return problem.New(http.StatusForbidden, "%s: %s is Drydock's own, and file calls cannot change it", field, top)
	}
	return nil
}

// writing does a file call as one turn of the caller's session. work returns the files and directories
// that it changed.
func (s *space) writing(ctx context.Context, c call, operation, summary string, work func() ([]string, error)) (any, error) {
	who, err := s.caller(c)
	if err != nil {
		return nil, err
	}
	return s.fileTurn(ctx, who.turn(operation, summary), work)
}

// writingOneFile is writing for work that replaces one regular file, which can be saved without a look at the others.
func (s *space) writingOneFile(ctx context.Context, c call, operation string, work func() ([]string, error)) (any, error) {
	who, err := s.caller(c)
	if err != nil {
		return nil, err
	}
	own := who.turn(operation, c.query("path"))
	return s.fileTurn(ctx, own, func() ([]string, error) {
		paths, err := s.ifUnchanged(ctx, c, work)
		if err == nil {
			own.putFile = paths[0]
		}
		return paths, err
	})
}

func (s *space) fileTurn(ctx context.Context, own *turn, work func() ([]string, error)) (any, error) {
	commit, err := s.takeTurn(ctx, own, exclusive, func() error {
		paths, err := work()
		own.wrote = set.Of(paths)
		if err != nil {
			s.turns.unfinished = own
		}
		return err
	})
	return workspace.Written{Commit: commit}, err
}

// staging is how file calls write, so that each is all or nothing.
func (s *space) staging() sandbox.Staging {
	return sandbox.Staging{Box: s.box.Box, Root: sandbox.Workspace, Dir: path.Join(s.TmpPath, workspace.Direct, ".staging")}
}

// asDownload keeps a browser from taking a workspace's content for a page of ours.
func asDownload(w http.ResponseWriter, media string) {
	w.Header().Set("Content-Type", media)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "sandbox")
}

// read answers with a file's bytes, or with a directory's entries as JSON.
func (s *space) read(ctx context.Context, c call) (any, error) {
	e, err := s.existing(ctx, "path", c.query("path"), true)
	if err != nil {
		return nil, err
	}
	if e.Kind == sandbox.Directory {
		entries, err := s.box.List(ctx, sandbox.Workspace, e.Path)
		files := []workspace.File{}
		for _, e := range entries {
			files = append(files, workspace.File{Path: e.Path, Kind: kinds[e.Kind], Size: e.Size, Executable: e.Executable})
		}
		return files, err
	}
	if e.Kind != sandbox.File {
		return nil, input.Refuse("path", "%q is not a regular file", e.Path)
	}
	tag, small, err := s.tagOf(ctx, e)
	if err != nil {
		return nil, err
	}
	asDownload(c.w, "application/octet-stream")
	c.w.Header().Set("ETag", tag)
	if small != nil {
		problem.ServeContent(c.w, c.Request, bytes.NewReader(small))
		return handled{}, nil
	}
	content := io.NewSectionReader(readerAt(func(p []byte, offset int64) (int, error) {
		piece := bytes.NewBuffer(p[:0])
		err := s.box.ReadRange(ctx, sandbox.Workspace, e.Path, offset, int64(len(p)), piece)
		if err == nil && piece.Len() < len(p) {
			err = io.EOF
		}
		return copy(p, piece.Bytes()), err
	}), 0, e.Size)
	problem.ServeContent(c.w, c.Request, content)
	return handled{}, nil
}

type readerAt func([]byte, int64) (int, error)

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) { return r(p, offset) }

// spool takes in a body before its turn starts, so that a slow sender holds nobody up, and one who
// hangs up changes nothing. The caller closes the file.
func (s *space) spool(c call) (*os.File, int64, error) {
	f, err := s.scratchFile()
	if err != nil {
		return nil, 0, err
	}
	limit := s.Order.Limits.Disk
	size, err := io.Copy(f, io.LimitReader(c.Body, int64(limit)+1))
	if err == nil && size > int64(limit) {
		err = problem.New(http.StatusRequestEntityTooLarge, "the body is larger than limits.disk, %s", limit)
	}
	if err == nil {
		err = s.hasRoom(size)
	}
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, size, nil
}

// hasRoom holds large file calls to the disk limit. The box's own watchdog holds commands to it.
func (s *space) hasRoom(more int64) error {
	if s.unweighed.Add(more) < 1<<20 {
		return nil
	}
	used, err := tree.Size(filepath.Join(s.dir, boxDir))
	if limit := s.Order.Limits.Disk; err == nil && used+more > int64(limit) {
		return problem.New(http.StatusRequestEntityTooLarge, "that would take the workspace past limits.disk, %s; delete something first", limit)
	}
	s.unweighed.Store(0)
	return err
}

// scratchFile returns a file that has no name, and so is gone when it is closed.
func (s *space) scratchFile() (*os.File, error) {
	f, err := os.CreateTemp(s.job.Scratch, "file-")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}

// put replaces a file, and gives the call's answer the new tag if that comes from the content.
func (s *space) put(ctx context.Context, c call, e sandbox.Entry, content *io.SectionReader) ([]string, error) {
	if e.Kind == sandbox.Directory {
		return nil, problem.Conflict("%q is a directory", e.Path)
	}
	if err := s.staging().Replace(context.WithoutCancel(ctx), nil, oneFile(e, content)); err != nil || content.Size() > maxDigested {
		return []string{e.Path}, err
	}
	written, err := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	c.w.Header().Set("ETag", tagOfContent(written))
	return []string{e.Path}, err
}

// oneFile fills an archive with a file that has e's path and permissions.
func oneFile(e sandbox.Entry, content *io.SectionReader) func(*tar.Writer) error {
	return func(w *tar.Writer) error {
		mode := sandbox.WithExecutable(cmp.Or(e.Perm, 0o644), e.Executable)
		return archive.WriteMember(w, &tar.Header{Typeflag: tar.TypeReg, Name: e.Path, Size: content.Size(), Mode: mode}, content)
	}
}

func (s *space) write(ctx context.Context, c call) (any, error) {
	if err := refuseSlash("path", c.query("path")); err != nil {
		return nil, err
	}
	body, size, err := s.spool(c)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return s.writingOneFile(ctx, c, "write", func() ([]string, error) {
		e, err := s.locate(ctx, "path", c.query("path"), true)
		if err := s.mayChange("path", e, err); err != nil {
			return nil, err
		}
		if c.URL.Query().Has("executable") {
			e.Executable = c.query("executable") == "true"
		}
		return s.put(ctx, c, e, io.NewSectionReader(body, 0, size))
	})
}

func (s *space) edit(ctx context.Context, c call) (any, error) {
	var edit workspace.Edit
	if err := input.DecodeBody(c.Body, &edit); err != nil {
		return nil, err
	}
	return s.writingOneFile(ctx, c, "edit", func() ([]string, error) {
		e, err := s.existing(ctx, "path", c.query("path"), true)
		if err := s.mayChange("path", e, err); err != nil {
			return nil, err
		}
		text, err := s.box.ReadFile(ctx, sandbox.Workspace, e.Path, maxEdit)
		if errors.Is(err, sandbox.ErrTooLarge) {
			return nil, input.Refuse("path", "a file of more than %d MiB cannot be edited; write it whole, or use a command", maxEdit>>20)
		} else if err != nil {
			return nil, err
		}
		edited, err := edit.Apply(string(text), maxEdit)
		if err != nil {
			return nil, err
		}
		if err := s.hasRoom(int64(max(len(edited)-len(text), 0))); err != nil {
			return nil, err
		}
		return s.put(ctx, c, e, io.NewSectionReader(strings.NewReader(edited), 0, int64(len(edited))))
	})
}

func (s *space) remove(ctx context.Context, c call) (any, error) {
	remove := func() ([]string, error) {
		e, err := s.existing(ctx, "path", c.query("path"), false)
		if err := s.mayChange("path", e, err); err != nil {
			return nil, err
		}
		if err := s.box.Delete(ctx, sandbox.Workspace, e.Path); err != nil {
			return []string{e.Path}, err
		}
		return []string{e.Path}, s.box.Sync(ctx, sandbox.Workspace, e.Path)
	}
	return s.writing(ctx, c, "delete", c.query("path"), func() ([]string, error) { return s.ifUnchanged(ctx, c, remove) })
}

func (s *space) move(ctx context.Context, c call) (any, error) {
	var m workspace.Move
	if err := input.DecodeBody(c.Body, &m); err != nil {
		return nil, err
	}
	return s.writing(ctx, c, "move", m.From+" to "+m.To, func() ([]string, error) {
		from, err := s.existing(ctx, "from", m.From, false)
		if err := s.mayChange("from", from, err); err != nil {
			return nil, err
		}
		to, err := s.locate(ctx, "to", m.To, false)
		if err := s.mayChange("to", to, err); err != nil {
			return nil, err
		}
		if err := refuseSlash("to", m.To); err != nil && from.Kind != sandbox.Directory {
			return nil, err
		}
		if to.Kind != sandbox.Gone {
			return nil, problem.Conflict("to: %q exists; delete it first", to.Path)
		}
		if err := s.box.Move(ctx, sandbox.Workspace, from.Path, to.Path); err != nil {
			return nil, err
		}
		return []string{from.Path, to.Path}, s.box.Sync(ctx, sandbox.Workspace, from.Path, to.Path)
	})
}
