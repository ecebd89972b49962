package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/api"
)

// Upload sends the server what it lacks of an upload that source.Upload made in blobs.
func (c *Client) Upload(ctx context.Context, blobs blob.Store, upload string) error {
	for range 4 { // The manifest, then what it lists, then nothing; and once more in case a blob expired.
		reply, err := call[api.Upload](ctx, c, http.MethodPost, path("uploads"), api.Upload{Digest: upload})
		if err != nil || len(reply.Missing) == 0 {
			return err
		}
		// The server says which blobs it wants, so it must not be able to name any other that we hold.
		own, err := source.UploadBlobs(ctx, blobs, upload)
		if err != nil {
			return err
		}
		for _, digest := range reply.Missing {
			if !slices.Contains(own, digest) {
				return fmt.Errorf("the server asked for the blob %q, which is not part of the upload", digest)
			}
			if err := c.putBlob(ctx, blobs, digest); err != nil {
				return err
			}
		}
	}
	return errors.New("the server keeps losing the upload")
}

func (c *Client) putBlob(ctx context.Context, blobs blob.Store, digest string) error {
	content, err := blob.Read(ctx, blobs, digest)
	if err != nil {
		return err
	}
	defer content.Close()
	reply, err := c.request(ctx, http.MethodPut, path("blobs", digest), content, "Content-Type", "application/octet-stream")
	if err != nil {
		return err
	}
	return reply.Close()
}
