package executor

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/run"
)

// What a saved conversation can hold, before it is compressed.
const (
	maxSessionBytes = 256 << 20
	maxSessionFiles = 10_000
)

// restoreSession puts the saved conversation in the box, and returns it. An agent can work without
// one, so if it can't be had the answer is the zero session.
func (it *iteration) restoreSession(ctx context.Context) run.Session {
	session := it.Work.Session
	if session.Files.SHA256 == "" || !it.plan.CanResume(session.ID) {
		return run.Session{}
	}
	if err := it.unpackSession(ctx, session.Files); err != nil {
		it.Log.Printf("the agent's conversation could not be restored, so it starts a new one: %v", err)
		return run.Session{}
	}
	return session
}

func (it *iteration) unpackSession(ctx context.Context, files blob.Ref) error {
	packed, err := blob.Read(ctx, it.Blobs, files.SHA256)
	if err != nil {
		return err
	}
	defer packed.Close()
	archive, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	return it.box.Import(ctx, sandbox.Home, archive)
}

// saveSession makes the agent's conversation the job's. Failing that, it sees to it that an older one,
// which lacks this iteration, is not resumed in its place.
func (it *iteration) saveSession(ctx context.Context) {
	it.Result.Session = run.Session{ID: it.Work.Session.ID}
	session := it.session
	if !it.plan.CanResume(session.ID) || it.Secrets.Mask(session.ID) != session.ID {
		return
	}
	ctx, cancel := job.Saving(ctx)
	defer cancel()
	var err error
	if session.Files, err = it.packSession(ctx); err != nil {
		it.Log.Printf("the agent's conversation was not saved, so it won't be resumed: %v", err)
		return
	}
	it.Result.Session = session
}

func (it *iteration) packSession(ctx context.Context) (blob.Ref, error) {
	paths, sizes, err := it.sessionFiles(ctx)
	if err != nil {
		return blob.Ref{}, err
	}
	f, err := it.Temp()
	if err != nil {
		return blob.Ref{}, err
	}
	packed, _ := gzip.NewWriterLevel(f, gzip.BestSpeed) // The level is valid.
	archive := tar.NewWriter(packed)
	if len(paths) > 0 {
		err = it.box.Each(ctx, sandbox.Home, paths, func(h *tar.Header, content io.Reader) error {
			size, asked := sizes[h.Name]
			delete(sizes, h.Name)
			if !asked || h.Typeflag != tar.TypeReg || h.Size > size {
				return errors.New("its files changed while they were read")
			}
			if err := archive.WriteHeader(&tar.Header{Name: h.Name, Mode: 0o644, Size: h.Size}); err != nil {
				return err
			}
			_, err := it.Secrets.Copy(archive, content)
			return err
		})
	}
	if err != nil {
		return blob.Ref{}, err
	}
	if err := archive.Close(); err != nil {
		return blob.Ref{}, err
	}
	if err := packed.Close(); err != nil {
		return blob.Ref{}, err
	}
	return blob.Save(ctx, it.Blobs, f)
}

// sessionFiles lists the conversation's files. What the snapshot holds is in every box anyway.
func (it *iteration) sessionFiles(ctx context.Context) (paths []string, sizes map[string]int64, err error) {
	entries, err := it.box.Changed(ctx, sandbox.Home)
	sizes, room := map[string]int64{}, int64(maxSessionBytes)
	for _, e := range entries {
		if e.Kind != sandbox.File || !it.plan.HoldsSession(e.Path) || it.Secrets.Mask(e.Path) != e.Path {
			continue
		}
		if e.Size > room || len(paths) == maxSessionFiles {
			return nil, nil, fmt.Errorf("it is larger than %d MiB or %d files", maxSessionBytes>>20, maxSessionFiles)
		}
		room -= max(e.Size, 0)
		paths, sizes[e.Path] = append(paths, e.Path), e.Size
	}
	return paths, sizes, err
}
