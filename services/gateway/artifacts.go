package gateway

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/problem"
)

type artifactInput struct {
	IDPath
	Name string `path:"name"`
}

func (g *Gateway) getArtifact(ctx context.Context, project string, in *artifactInput) (*huma.StreamResponse, error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	if err != nil {
		return nil, err
	}
	artifact, ok := r.Run.Artifact(in.Name)
	if !ok {
		return nil, problem.New(http.StatusNotFound, "%s is %s, and has no artifact %q", in.ID, r.Run.Status, input.Clip(in.Name))
	}
	return g.download(ctx, in.Name, artifact.Ref)
}

func (g *Gateway) download(ctx context.Context, name string, ref blob.Ref) (*huma.StreamResponse, error) {
	content, err := g.Blobs.Open(ctx, blob.Key(ref.SHA256))
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(hc huma.Context) {
		defer content.Close()
		request, w := humago.Unwrap(hc)
		// An agent may have written this, so a browser must never render it as a page of ours.
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "sandbox")
		w.Header().Set("ETag", `"`+ref.SHA256+`"`)
		problem.ServeContent(w, request, content)
	}}, nil
}

// openAt opens a blob at an offset. The caller closes it.
func (g *Gateway) openAt(ctx context.Context, ref blob.Ref, offset int64) (io.ReadCloser, error) {
	content, err := g.Blobs.Open(ctx, blob.Key(ref.SHA256))
	if err != nil {
		return nil, err
	}
	if _, err := content.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return content, nil
}
