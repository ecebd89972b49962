package gateway

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/template"
)

// attachmentLife is how long new orders can name an attachment. A run keeps those that it has.
const attachmentLife = 14 * 24 * time.Hour

func (g *Gateway) attachmentRoutes() {
	route(g, access.Submit, "POST /v1/attachments/{digest}", huma.Operation{OperationID: "addAttachment", Summary: "Let orders name a blob that was sent, as the document sha256-{digest}"}, g.attach)
}

type attachInput struct {
	Digest string `path:"digest" pattern:"^[0-9a-f]{64}$"`
}

func (g *Gateway) attach(ctx context.Context, project string, in *attachInput) (*none, error) {
	if missing, err := g.lacking(ctx, project, in.Digest); err != nil {
		return nil, err
	} else if len(missing) > 0 {
		return nil, problem.New(http.StatusNotFound, "send it first, with PUT /v1/blobs/%s", in.Digest)
	}
	info, err := g.Blobs.Stat(ctx, blob.Key(in.Digest))
	if err != nil {
		return nil, err
	}
	d := template.Document{ID: api.AttachmentPrefix + in.Digest, Ref: blob.Ref{SHA256: in.Digest, Size: info.Size}}
	return nil, catalog.Documents.Put(ctx, g.Store.Queries, project, d.ID, d)
}

func isAttachment(d template.Document) bool {
	digest, ok := strings.CutPrefix(d.ID, api.AttachmentPrefix)
	return ok && digest == d.SHA256
}

// ExpireAttachments forgets those that no suite has sent of late.
func (g *Gateway) ExpireAttachments(ctx context.Context, project string) error {
	all, err := catalog.Documents.List(ctx, g.Store.Queries, project)
	for _, d := range all {
		if err == nil && isAttachment(d.Value) && time.Since(d.UpdatedAt) > attachmentLife {
			err = catalog.Documents.Delete(ctx, g.Store.Queries, project, d.Name)
		}
	}
	return err
}
