package job

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/drydock/drydock/internal/build/mirrors"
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

// Save adds content to the job's result as an artifact, in place of any with that name.
func (j *Job) Save(ctx context.Context, name string, content io.ReadSeeker) error {
	ref, err := blob.Save(ctx, j.Blobs, content)
	if err == nil {
		j.Result.Files = slices.DeleteFunc(j.Result.Files, func(a run.Artifact) bool { return a.Name == name })
		j.Result.Files = append(j.Result.Files, run.Artifact{Name: name, Ref: ref})
	}
	return err
}

// AddLog stores a part of a log, which the collector joins to the run's other parts of that name.
func (j *Job) AddLog(ctx context.Context, name string, content io.ReadSeeker) error {
	ref, err := blob.Save(ctx, j.Blobs, content)
	if err == nil {
		j.Result.Logs = append(j.Result.Logs, run.Artifact{Name: name, Ref: ref})
	}
	return err
}

// PlainFiles are those of the order's files that hold no secret.
func (j *Job) PlainFiles() []order.File {
	return slices.DeleteFunc(slices.Clone(j.Order.Overrides.Files), isSecret)
}

// SecretFiles are the others.
func (j *Job) SecretFiles() []order.File {
	return slices.DeleteFunc(slices.Clone(j.Order.Overrides.Files), func(f order.File) bool { return !isSecret(f) })
}

// Mirrors returns the package mirrors of this machine. It leaves out a settings file that is malformed, which a build reports: one package manager's
// typo should not stop the runs that use another.
func (j *Job) Mirrors() mirrors.Settings {
	settings, _ := j.Registries()
	return settings
}
