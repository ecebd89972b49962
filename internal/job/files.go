package job

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Content returns what a file entry holds, and its size. It is resolved outside any box, and a URL is
// downloaded once in a job.
func (j *Job) Content(ctx context.Context, f order.File) (*io.SectionReader, error) {
	content := []byte(f.Source.Content)
	switch f.Source.Kind {
	case order.FileSecret:
		content = j.secrets[f.Source.Name]
	case order.FileDocument:
		file, err := j.Temp()
		if err == nil {
			err = blob.Copy(ctx, j.Blobs, f.Source.SHA256, file)
		}
		if err != nil {
			return nil, fmt.Errorf("read the document %s: %w", f.Source.ID, err)
		}
		size, err := file.Seek(0, io.SeekCurrent)
		return io.NewSectionReader(file, 0, size), err
	case order.FileURL:
		if j.downloads[f.Source.URL] == nil {
			if err := j.download(ctx, f); err != nil {
				return nil, err
			}
		}
		downloaded := j.downloads[f.Source.URL]
		return io.NewSectionReader(downloaded, 0, downloaded.Size()), nil
	}
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), nil
}

func (j *Job) download(ctx context.Context, f order.File) error {
	what := fmt.Sprintf("download %s for the file %s", order.Source{URL: f.Source.URL}, f.Path)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.Source.URL, nil)
	if err != nil {
		return run.Abort(run.ReasonSetup, "%s: the URL is malformed", what)
	}
	client := j.Guard.Client()
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if refused, ok := errors.AsType[*egress.RefusedError](err); ok {
		return run.Abort(run.ReasonSetup, "%s: %v", what, refused)
	} else if err != nil {
		return run.Transient(run.ReasonSetup, fmt.Errorf("%s: %w", what, errors.Unwrap(err))) // The outer error quotes the whole URL.
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		fault := run.Abort(run.ReasonSetup, "%s: the server answered %s", what, response.Status)
		fault.Retry = response.StatusCode >= http.StatusInternalServerError
		return fault
	}
	file, err := j.Temp()
	if err != nil {
		return err
	}
	limit := j.Order.Limits.Disk
	size, err := io.Copy(file, io.LimitReader(response.Body, int64(limit)+1))
	switch {
	case err != nil:
		return run.Transient(run.ReasonSetup, fmt.Errorf("%s: %w", what, err))
	case size > int64(limit):
		return run.Abort(run.ReasonSetup, "%s: it is larger than limits.disk, %s", what, limit)
	}
	j.downloads[f.Source.URL] = io.NewSectionReader(file, 0, size)
	return nil
}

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

func (b *Box) writeAll(ctx context.Context, root string, files map[string][]byte) error {
	return b.Put(ctx, root, func(w *tar.Writer) error {
		for name, content := range files {
			if err := addFile(w, name, 0o644, int64(len(content)), bytes.NewReader(content)); err != nil {
				return err
			}
		}
		return nil
	})
}

func addFile(w *tar.Writer, name string, mode, size int64, content io.Reader) error {
	if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(w, content)
	return err
}
