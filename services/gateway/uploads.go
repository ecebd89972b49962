package gateway

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/stall"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
)

func (g *Gateway) uploadRoutes() {
	route(g, access.Submit, "POST /v1/uploads", huma.Operation{OperationID: "offerUpload", Summary: "Ask which blobs of a directory's upload are still to be sent"}, g.offerUpload)
	route(g, access.Submit, "PUT /v1/blobs/{digest}", huma.Operation{
		OperationID: "putBlob", Summary: "Send one blob of an upload", MaxBodyBytes: -1, BodyReadTimeout: -1,
		RequestBody: &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}},
	}, g.putBlob)
}

func (g *Gateway) offerUpload(ctx context.Context, project string, in *body[api.Upload]) (*body[api.Upload], error) {
	upload := api.Upload{Digest: in.Body.Digest}
	var err error
	if upload.Missing, err = g.lacking(ctx, project, upload.Digest); err != nil || len(upload.Missing) > 0 {
		return reply(upload, err)
	}
	digests, err := source.UploadBlobs(ctx, g.Blobs, upload.Digest)
	if err != nil {
		return nil, input.Refuse("digest", "that blob is not an upload's manifest")
	}
	if upload.Missing, err = g.lacking(ctx, project, digests...); err != nil || len(upload.Missing) > 0 {
		return reply(upload, err)
	}
	return reply(upload, store.UploadedSources.Put(ctx, g.Store.Queries, project, upload.Digest, true))
}

// lacking lists the blobs that this project has not sent. That another has sent one does not count.
func (g *Gateway) lacking(ctx context.Context, project string, digests ...string) (missing []string, err error) {
	for _, digest := range digests {
		if _, err = store.UploadedBlobs.Get(ctx, g.Store.Queries, project, digest); err == nil {
			err = g.Blobs.Touch(ctx, blob.Key(digest))
		}
		if problem.Is(err, http.StatusNotFound) || errors.Is(err, blob.ErrNotFound) {
			missing = append(missing, digest)
		} else if err != nil {
			return nil, err
		}
	}
	return missing, nil
}

// Stream is a request whose body the handler reads as it comes. It is exported, as embedded
// parameters must be.
type Stream struct {
	request *http.Request
	writer  http.ResponseWriter
}

// Resolve implements huma.Resolver.
func (s *Stream) Resolve(hc huma.Context) []error {
	s.request, s.writer = humago.Unwrap(hc)
	return nil
}

func (*Stream) readsOwnBody() {}

type blobInput struct {
	Stream
	Digest string `path:"digest" pattern:"^[0-9a-f]{64}$" doc:"The SHA-256 of the body."`
}

func (g *Gateway) putBlob(ctx context.Context, project string, in *blobInput) (*none, error) {
	p, err := g.Store.Project(ctx, project)
	if err != nil {
		return nil, err
	}
	limit := p.Quota.Ceilings().Disk
	err = g.Blobs.Put(ctx, blob.Key(in.Digest), blob.Verify(http.MaxBytesReader(in.writer, in.request.Body, int64(limit)), in.Digest))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "the upload is larger than the project's ceiling on limits.disk, %s", limit)
	} else if stalled, ok := errors.AsType[*stall.Error](err); ok {
		return nil, problem.New(http.StatusRequestTimeout, "%v; send the blob again", stalled)
	} else if errors.Is(err, blob.ErrDamaged) {
		return nil, input.Refuse("digest", "is not the SHA-256 of the body")
	} else if err != nil {
		return nil, err
	}
	return nil, store.UploadedBlobs.Put(ctx, g.Store.Queries, project, in.Digest, true)
}
