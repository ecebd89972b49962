package boxes

import (
	"archive/tar"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/service"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// maxArtifacts is how many files of one box are listed by name. The rest go in one archive.
	maxArtifacts     = 200
	maxArtifactBytes = 1 << 30
	maxArtifactName  = 400
)

// reserved are the names of Drydock's own artifacts, which nothing from a box may take.
var reserved = []string{
	run.PatchFile, run.TranscriptFile, run.TestsFile, run.ReceiptFile, run.OverflowFile, run.VerdictFile,
	run.Materialize.LogFile(), run.Execute.LogFile(), run.Baseline.LogFile(), run.Verify.LogFile(), run.Collect.LogFile(),
}

func isReserved(name string) bool {
	isServiceLog, _ := path.Match(service.LogName("*"), name) // Both patterns are sound.
	isAttempts, _ := path.Match("attempt-[1-9]*", name)
	return isServiceLog || isAttempts || slices.Contains(reserved, name)
}

// harvest is the artifacts of one box, as they are fetched.
type harvest struct {
	*job.Job
	room     int64
	buffer   *os.File
	overflow *os.File
	archive  *tar.Writer
	listed   int
	leak     error
}

// KeepArtifacts adds to the job's result the files in the box's artifact directory, and those in its workspace
// that match the order's globs or these. One that holds a secret is left out, and fails the run.
func (b *Box) KeepArtifacts(ctx context.Context, globs ...string) (err error) {
	h := harvest{Job: b.job, room: maxArtifactBytes}
	if err := h.fetch(ctx, b, sandbox.Artifacts, []string{"**"}); err != nil {
		return err
	}
	for _, glob := range h.Order.Artifacts {
		globs = append(globs, glob, glob+"/**")
	}
	if err := h.fetch(ctx, b, sandbox.Workspace, globs); err != nil {
		return err
	}
	if h.archive != nil {
		if err := h.archive.Close(); err != nil {
			return err
		}
		if err := h.Save(ctx, run.OverflowFile, h.overflow); err != nil {
			return err
		}
	}
	return h.leak
}

func (h *harvest) fetch(ctx context.Context, b *Box, root string, globs []string) error {
	if len(globs) == 0 {
		return nil
	}
	entries, err := b.Glob(ctx, root, globs)
	if err != nil {
		return err
	}
	var paths, tooLarge []string
	sizes := map[string]int64{}
	for _, e := range entries {
		if e.Size > h.room {
			tooLarge = append(tooLarge, e.Path)
			continue
		}
		h.room -= e.Size
		paths, sizes[e.Path] = append(paths, e.Path), e.Size
	}
	if len(tooLarge) > 0 {
		h.Log.Printf("a sandbox's artifacts can hold %d GiB, so these were not kept: %s", maxArtifactBytes>>30, clip.Some(tooLarge))
	}
	if len(paths) == 0 {
		return nil
	}
	if h.buffer, err = h.Temp(); err != nil {
		return err
	}
	return b.Each(ctx, root, paths, func(header *tar.Header, content io.Reader) error {
		size, asked := sizes[header.Name]
		delete(sizes, header.Name)
		if !asked || header.Typeflag != tar.TypeReg || header.Size > size {
			return nil
		}
		return h.add(ctx, header, content)
	})
}

func (h *harvest) add(ctx context.Context, header *tar.Header, content io.Reader) error {
	name := h.Secrets.Mask(strings.ToValidUTF8(header.Name, "\uFFFD"))
	if top, _, _ := strings.Cut(name, "/"); isReserved(strings.ToLower(top)) {
		name = "files/" + name
	}
	leaked, err := h.Secrets.Copy(io.NewOffsetWriter(h.buffer, 0), content)
	if err != nil {
		return err
	}
	if leaked != "" {
		h.leak = run.Fail(run.ReasonSecret, "the secret %s turned up in the artifact %s, which was not kept", leaked, name)
		return nil
	}
	file := io.NewSectionReader(h.buffer, 0, header.Size)
	if h.listed < maxArtifacts && len(name) <= maxArtifactName {
		h.listed++
		return h.Save(ctx, name, file)
	}
	if h.archive == nil {
		if h.overflow, err = h.Temp(); err != nil {
			return err
		}
		h.archive = tar.NewWriter(h.overflow)
	}
	return addFile(h.archive, name, 0o644, header.Size, file)
}

// KeepArtifactDir is KeepArtifacts for the artifact directory alone. One that holds a secret is only left out.
func (b *Box) KeepArtifactDir(ctx context.Context) error {
	h := harvest{Job: b.job, room: maxArtifactBytes}
	return h.fetch(ctx, b, sandbox.Artifacts, []string{"**"})
}
