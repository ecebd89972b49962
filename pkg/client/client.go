// Package client is the Go SDK for Drydock's HTTP API, and the command line's way to it.
//
//	c := client.New("https://drydock.example.com", token)
//	r, err := c.Submit(ctx, o)
//	r, err = c.Wait(ctx, r.ID)
//
// A refusal is a *problem.Details, which for bad input names each field and its fix.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
	"go.opentelemetry.io/otel/propagation"
)

// Client talks to one server as one token. It is safe for concurrent use.
type Client struct {
	// HTTP sends the requests. It must have no overall time-out, since streams last as long as runs.
	HTTP    *http.Client
	base    string
	token   string
	session string
}

// New returns a client of the server at baseURL.
func New(baseURL, token string) *Client {
	return &Client{HTTP: http.DefaultClient, base: strings.TrimRight(baseURL, "/"), token: token}
}

// path joins a route's parts, each as text.
func path(parts ...string) string {
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return "/v1/" + strings.Join(parts, "/")
}

func (c *Client) header(ctx context.Context) http.Header {
	header := http.Header{"Authorization": {"Bearer " + c.token}}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
	if c.session != "" {
		header.Set(workspace.SessionHeader, c.session)
	}
	return header
}

// do sends a request, and returns a success. headers are names and values in turn.
func (c *Client) do(ctx context.Context, method, target string, body io.Reader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+target, body)
	if err != nil {
		return nil, err
	}
	request.Header = c.header(ctx)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			request.Header.Set(headers[i], headers[i+1])
		}
	}
	response, err := c.HTTP.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	return nil, refusal(response)
}

func refusal(response *http.Response) error {
	details := problem.New(response.StatusCode, "the server answered %s", response.Status)
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(details) // A proxy's error page is not JSON.
	return details
}

// request is do, for the body alone.
func (c *Client) request(ctx context.Context, method, target string, body io.Reader, headers ...string) (io.ReadCloser, error) {
	response, err := c.do(ctx, method, target, body, headers...)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// call sends in, as it is if it is bytes or a reader and else as JSON, and decodes the reply.
func call[Reply any](ctx context.Context, c *Client, method, target string, in any) (reply Reply, err error) {
	data, raw := in.([]byte)
	content, streamed := in.(io.Reader)
	if !raw && !streamed && in != nil {
		if data, err = json.Marshal(in); err != nil {
			return reply, err
		}
	}
	if !streamed {
		content = bytes.NewReader(data)
	}
	body, err := c.request(ctx, method, target, content)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	if data, err = io.ReadAll(body); err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &reply)
	}
	if err != nil {
		return reply, fmt.Errorf("read the reply to %s %s: %w", method, target, err)
	}
	return reply, nil
}

// send is call for a route that replies with nothing.
func send(ctx context.Context, c *Client, method, target string, in any) error {
	_, err := call[struct{}](ctx, c, method, target, in)
	return err
}
