package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// download is a file that never changes, being read. A server hangs up on a reader that pauses, as a
// pager does, so it asks for the rest.
type download struct {
	io.ReadCloser
	from   func(offset int64) (*http.Response, error)
	offset int64
	opened int64 // The offset at which this connection began.
}

func (c *Client) download(ctx context.Context, target string) (io.ReadCloser, error) {
	body, err := c.request(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	return &download{ReadCloser: body, from: func(offset int64) (*http.Response, error) {
		return c.do(ctx, http.MethodGet, target, nil, "Range", fmt.Sprintf("bytes=%d-", offset))
	}}, nil
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	d.offset += int64(n)
	if err == nil || errors.Is(err, io.EOF) || d.offset == d.opened {
		return n, err
	}
	rest, resumeErr := d.from(d.offset)
	if resumeErr != nil {
		return n, err
	}
	if rest.StatusCode != http.StatusPartialContent {
		rest.Body.Close()
		return n, err
	}
	d.Close()
	d.ReadCloser, d.opened = rest.Body, d.offset
	return n, nil
}
