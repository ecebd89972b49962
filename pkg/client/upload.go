package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/drydock/drydock/pkg/api"
)

// Upload sends the server what it lacks of a source's files. upload is the digest of their manifest, list returns
// the digests of all the blobs that it consists of, and open reads one.
func (c *Client) Upload(ctx context.Context, upload string, list func() ([]string, error), open func(digest string) (io.ReadCloser, error)) error {
	for range 4 { // The manifest, then what it lists, then nothing; and once more in case a blob expired.
		reply, err := call[api.Upload](ctx, c, http.MethodPost, path("uploads"), api.Upload{Digest: upload})
		if err != nil || len(reply.Missing) == 0 {
			return err
		}
		// The server says which blobs it wants, so it must not be able to name any other that we hold.
		own, err := list()
		if err != nil {
			return err
		}
		for _, digest := range reply.Missing {
			if !slices.Contains(own, digest) {
				return fmt.Errorf("the server asked for the blob %q, which is not part of the upload", digest)
			}
			if err := c.putBlob(ctx, digest, open); err != nil {
				return err
			}
		}
	}
	return errors.New("the server keeps losing the upload")
}

func (c *Client) putBlob(ctx context.Context, digest string, open func(string) (io.ReadCloser, error)) error {
	content, err := open(digest)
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
