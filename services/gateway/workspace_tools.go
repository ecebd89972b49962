package gateway

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

// tool is a route that a workspace's host answers.
type tool struct {
	scope              access.Scope
	route, id, summary string
	query              string // Its parameters, with spaces between.
	in, out            any    // A value of each body's type, or the media type of one that is not JSON.
}

const (
	bytesMedia = "application/octet-stream"
	tarMedia   = "application/x-tar"
)

// Files can hold secrets, so reading them takes the scope that could run cat. The history holds none.
var tools = []tool{
	{access.Submit, "GET /files", "readFile", "Read a file, or a Range of it; for a directory, list it as JSON", "path", nil, bytesMedia},
	{access.Submit, "PUT /files", "writeFile", "Write a file", "path executable", bytesMedia, workspace.Written{}},
	{access.Submit, "PATCH /files", "editFile", "Replace text in a file", "path", workspace.Edit{}, workspace.Written{}},
	{access.Submit, "DELETE /files", "deleteFile", "Delete a file or a directory", "path", nil, workspace.Written{}},
	{access.Submit, "POST /files/move", "moveFile", "Move a file or a directory", "", workspace.Move{}, workspace.Written{}},
	{access.Submit, "GET /files/glob", "glob", "Find files by name", "pattern", nil, workspace.Lines{}},
	{access.Submit, "GET /files/grep", "grep", "Find lines by a regular expression", "pattern glob", nil, workspace.Lines{}},
	{access.Submit, "GET /files/archive", "copyOut", "Download a file or a directory as a tar", "path", nil, tarMedia},
	{access.Submit, "PUT /files/archive", "copyIn", "Unpack a tar in a directory", "path", tarMedia, workspace.Written{}},
	{access.Submit, "POST /exec", "exec", "Run a command, or give the session's agent a prompt", "", workspace.Exec{}, workspace.Exit{}},
	{access.Submit, "GET /exec", "attach", "The same over a WebSocket, with streams or a terminal", "session", nil, nil},
	{access.Submit, "GET /ports/{port}", "forward", "Reach a port of the workspace over a WebSocket", "", nil, nil},
	{access.Submit, "GET /processes", "listProcesses", "List the commands in the background", "", nil, []workspace.Process{}},
	{access.Submit, "DELETE /processes/{process}", "stopProcess", "Stop one", "", nil, nil},
	{access.Submit, "POST /sessions", "startSession", "Start a session", "", workspace.Session{}, workspace.Session{}},
	{access.Read, "GET /sessions", "listSessions", "List the sessions", "", nil, []workspace.Session{}},
	{access.Submit, "DELETE /sessions/{session}", "endSession", "End a session, with its background commands and its saved output", "", nil, nil},
	{access.Submit, "GET /sessions/{session}/prompts", "listPrompts", "Read 20 of a session's prompts, with what its agent printed; by default the last", "from", nil, []workspace.Prompt{}},
	{access.Submit, "POST /sessions/{session}/stop", "stopAgent", "Stop the turn that a session's agent is taking", "", nil, nil},
	{access.Read, "GET /log", "workspaceLog", "List the history's commits, newest first", "limit before session", nil, []workspace.Commit{}},
	{access.Read, "GET /diff", "workspaceDiff", "The patch of one commit, or between two", "from to", nil, "text/plain"},
	{access.Submit, "GET /order", "workspaceOrder", "Read what it is made from, as an order with no task and no agent", "", nil, order.Order{}},
	{access.Submit, "POST /restore", "restore", "Go back to a commit's files, by a new commit", "", workspace.Restore{}, workspace.Written{}},
	{access.Submit, "POST /suspend", "suspend", "End its processes now; with ifIdle=true, only if no command or agent is at work", "ifIdle", nil, nil},
}

type toolInput struct {
	IDPath
	Stream
	Session string `header:"Drydock-Session" doc:"The session that this call belongs to. The default is direct."`
	Wake    bool   `query:"wake" default:"true" doc:"With false, a suspended workspace stays so, and the answer is 409."`
}

func (g *Gateway) toolRoutes() {
	content := func(v any) map[string]*huma.MediaType {
		if media, raw := v.(string); raw {
			return map[string]*huma.MediaType{media: {}}
		}
		return map[string]*huma.MediaType{"application/json": {Schema: g.api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(v), true, "")}}
	}
	for _, t := range tools {
		method, path, _ := strings.Cut(t.route, " ")
		op := huma.Operation{OperationID: t.id, Summary: t.summary, MaxBodyBytes: input.MaxBytes, BodyReadTimeout: -1}
		for name := range strings.FieldsSeq(t.query) {
			op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "query", Schema: &huma.Schema{Type: huma.TypeString}})
		}
		if path == "/files" && method != http.MethodGet {
			op = conditional(op)
		}
		if t.id == "exec" {
			op.Parameters = append(op.Parameters, &huma.Param{
				Name: "Idempotency-Key", In: "header", Schema: &huma.Schema{Type: huma.TypeString},
				Description: "A prompt in the background is not given again if it and its key are the session's last.",
			})
		}
		before, rest, hasParameter := strings.Cut(path, "{")
		parameter, after, _ := strings.Cut(rest, "}")
		if hasParameter {
			op.Parameters = append(op.Parameters, &huma.Param{Name: parameter, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
		}
		if t.in != nil {
			op.RequestBody = &huma.RequestBody{Content: content(t.in)}
		}
		if _, raw := t.in.(string); raw { // The host holds it to the workspace's disk limit.
			op.MaxBodyBytes = -1
		}
		if t.out != nil {
			op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content(t.out)}}
		}
		route(g, t.scope, method+" /v1/workspaces/{id}"+path, op, func(ctx context.Context, project string, in *toolInput) (*huma.StreamResponse, error) {
			// The path is made again from the route, so no spelling of it can reach another of the host's.
			below := path
			if hasParameter {
				below = before + strings.NewReplacer("/", "_", ".", "_").Replace(in.request.PathValue(parameter)) + after
			}
			host, err := g.Workspaces.Proxy(ctx, project, in.ID, below, hosting.MayWake(in.request.URL.Query()))
			if err != nil {
				return nil, err
			}
			request := in.request.Clone(ctx)
			request.Header.Del("Cookie")
			if session := request.URL.Query().Get("session"); session != "" && t.id == "attach" { // A browser's WebSocket takes no headers.
				request.Header.Set(workspace.SessionHeader, session)
			}
			return &huma.StreamResponse{Body: func(huma.Context) { host.ServeHTTP(in.writer, request) }}, nil
		})
	}
}
