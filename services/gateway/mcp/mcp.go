// Package mcp offers workspaces and work orders as Model Context Protocol tools.
//
// Every tool is a few calls of the HTTP API, made with the caller's own token, so it can do no more
// than that token can.
package mcp

import (
	"context"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
)

const instructions = `Drydock gives you sandboxed workspaces that keep their files and a history of who changed what.
Create one from a template or a repository, start a session so that your turns are credited to you, work with the file
tools and exec, then call submit_workspace: it checks your change in a fresh sandbox. To hand a whole task to another
coding agent, call submit_order.`

// Upload hands over the files of a source that is a path, and returns the source that names them.
type Upload func(context.Context, order.Source, order.Limits) (order.Source, error)

type server struct {
	*sdk.Server
	clientFor func(http.Header) *client.Client
	upload    Upload
}

func newServer(version string, clientFor func(http.Header) *client.Client, upload Upload) *sdk.Server {
	s := server{sdk.NewServer(&sdk.Implementation{Name: "drydock", Version: version}, &sdk.ServerOptions{Instructions: instructions}), clientFor, upload}
	s.workspaceTools()
	s.fileTools()
	s.runTools()
	return s.Server
}

// Serve answers one client on standard input and output, until it leaves.
func Serve(ctx context.Context, version string, c *client.Client, upload Upload) error {
	return newServer(version, func(http.Header) *client.Client { return c }, upload).Run(ctx, &sdk.StdioTransport{})
}

// Handler answers over streamable HTTP. It keeps no state, so any replica can take any request.
func Handler(version string, clientFor func(token string) *client.Client) http.Handler {
	s := newServer(version, func(header http.Header) *client.Client {
		_, token, _ := strings.Cut(header.Get("Authorization"), " ")
		return clientFor(token)
	}, func(_ context.Context, s order.Source, _ order.Limits) (order.Source, error) { return s, nil })
	// Every request has a bearer token, which a page that rebinds a name to this address would not.
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &sdk.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true})
}

// effect is what a tool does, for clients that ask their user first.
type effect int

const (
	reads effect = iota
	writes
	destroys
)

// tool adds a tool. An answer that is a string is sent as text, and any other, which must be an object, as JSON.
func tool[In any](s server, e effect, name, description string, do func(context.Context, *client.Client, In) (any, error)) {
	described := &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: e == reads, DestructiveHint: new(e == destroys)}}
	sdk.AddTool(s.Server, described, func(ctx context.Context, request *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		var header http.Header
		if request.Extra != nil {
			header = request.Extra.Header
		}
		answer, err := do(ctx, s.clientFor(header), in)
		if text, isText := answer.(string); isText && err == nil {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
		}
		return nil, answer, err
	})
}
