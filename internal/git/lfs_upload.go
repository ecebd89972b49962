package git

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// LFSContent gives use an object's content, which can be read until use returns.
type LFSContent func(object Pointer, use func(*io.SectionReader) error) error

// UploadLFS gives the server those of the objects that it lacks, whose content comes from read. The
// remote is as for DownloadLFS.
func (r *Remote) UploadLFS(ctx context.Context, isEndpoint bool, objects []Pointer, read LFSContent) error {
	c, err := r.newLFSClient(ctx, isEndpoint, "upload")
	if err != nil {
		return err
	}
	defer c.http.CloseIdleConnections()
	for batch := range slices.Chunk(objects, 100) {
		answers, err := c.batch(ctx, batch)
		if err != nil {
			return Classify(fmt.Errorf("offer LFS objects to %s: %w", r.address, err))
		}
		for _, object := range batch {
			if err := c.upload(ctx, object, answers[object.SHA256], read); err != nil {
				return Classify(fmt.Errorf("upload LFS object %s: %w", object.SHA256, err))
			}
		}
	}
	return nil
}

func (c *lfsClient) upload(ctx context.Context, object Pointer, answer lfsObject, read LFSContent) error {
	switch {
	case answer.Error != nil:
		return &RemoteError{Denied, fmt.Errorf("the server refused it: %.300s", answer.Error.Message)}
	case answer.SHA256 == "":
		return &RemoteError{Unusable, fmt.Errorf("%s did not answer for it", c.remote.address)}
	case answer.Actions.Upload.Href == "": // It has the object already.
		return nil
	}
	err := read(object, func(content *io.SectionReader) error {
		return c.send(ctx, http.MethodPut, answer.Actions.Upload, "application/octet-stream", content)
	})
	if err != nil {
		return err
	}
	if answer.Actions.Verify.Href == "" {
		return nil
	}
	claim, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return c.send(ctx, http.MethodPost, answer.Actions.Verify, lfsMediaType, bytes.NewReader(claim))
}

func (c *lfsClient) send(ctx context.Context, method string, link lfsLink, contentType string, body requestBody) error {
	header := map[string]string{"Content-Type": contentType}
	if contentType == lfsMediaType {
		header["Accept"] = lfsMediaType
	}
	for name, value := range c.signed(link).Header {
		header[http.CanonicalHeaderKey(name)] = value
	}
	return c.do(ctx, method, lfsLink{link.Href, header}, body, func(io.Reader) error { return nil })
}
