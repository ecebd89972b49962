package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

// CreateWorkspace returns a new workspace, once it is ready.
func (c *Client) CreateWorkspace(ctx context.Context, request workspace.Request) (workspace.Workspace, error) {
	return call[workspace.Workspace](ctx, c, http.MethodPost, path("workspaces"), request)
}

// Workspaces lists the workspaces, oldest first.
func (c *Client) Workspaces(ctx context.Context) ([]workspace.Workspace, error) {
	return call[[]workspace.Workspace](ctx, c, http.MethodGet, path("workspaces"), nil)
}

// Workspace makes calls to one workspace, as one session.
type Workspace struct {
	client *Client
	id     string
}

// Workspace returns the way to a workspace, by its id or its name. An empty session is workspace.Direct.
func (c *Client) Workspace(id, session string) Workspace {
	own := *c
	own.session = session
	return Workspace{&own, id}
}

// As returns the way to the same workspace as another session.
func (w Workspace) As(session string) Workspace { return w.client.Workspace(w.id, session) }

// at names a route of the workspace. query is names and values in turn; empty values are left out.
func (w Workspace) at(route string, query ...string) string {
	values := url.Values{}
	for i := 0; i < len(query); i += 2 {
		if query[i+1] != "" {
			values.Set(query[i], query[i+1])
		}
	}
	return path("workspaces", w.id) + route + "?" + values.Encode()
}

// Get reads the workspace, without waking it.
func (w Workspace) Get(ctx context.Context) (workspace.Workspace, error) {
	return call[workspace.Workspace](ctx, w.client, http.MethodGet, w.at(""), nil)
}

// Delete removes the workspace, with its files and its history.
func (w Workspace) Delete(ctx context.Context) error {
	return send(ctx, w.client, http.MethodDelete, w.at(""), nil)
}

// Suspend ends the workspace's processes. It wakes on the next call.
func (w Workspace) Suspend(ctx context.Context) error {
	return send(ctx, w.client, http.MethodPost, w.at("/suspend"), nil)
}

// Discard gives up the work that a cluster's node could not save, and goes back to the last checkpoint.
func (w Workspace) Discard(ctx context.Context) error {
	return send(ctx, w.client, http.MethodPost, w.at("/discard"), nil)
}

// Fork copies the workspace.
func (w Workspace) Fork(ctx context.Context, own workspace.Fork) (workspace.Workspace, error) {
	return call[workspace.Workspace](ctx, w.client, http.MethodPost, w.at("/fork"), own)
}

// Order reads what the workspace is made from: an order with no task and no agent.
func (w Workspace) Order(ctx context.Context) (order.Order, error) {
	return call[order.Order](ctx, w.client, http.MethodGet, w.at("/order"), nil)
}

// Pull merges another revision of its source into the workspace. Conflicts are no error, and are left in the files.
func (w Workspace) Pull(ctx context.Context, to order.Revision) (workspace.Pulled, error) {
	return call[workspace.Pulled](ctx, w.client, http.MethodPost, w.at("/pull"), to)
}

// Submit starts a run that verifies the workspace's change.
func (w Workspace) Submit(ctx context.Context, s workspace.Submission) (run.Run, error) {
	return call[run.Run](ctx, w.client, http.MethodPost, w.at("/submit"), s)
}

// Exec runs a command or a prompt, and returns its output when it has ended.
func (w Workspace) Exec(ctx context.Context, e workspace.Exec) (workspace.Exit, error) {
	return call[workspace.Exit](ctx, w.client, http.MethodPost, w.at("/exec"), e)
}

// Processes lists the commands in the background.
func (w Workspace) Processes(ctx context.Context) ([]workspace.Process, error) {
	return call[[]workspace.Process](ctx, w.client, http.MethodGet, w.at("/processes"), nil)
}

// Stop ends a command in the background.
func (w Workspace) Stop(ctx context.Context, process string) error {
	return send(ctx, w.client, http.MethodDelete, w.at("/processes/"+url.PathEscape(process)), nil)
}

// StartSession starts a session.
func (w Workspace) StartSession(ctx context.Context, s workspace.Session) (workspace.Session, error) {
	return call[workspace.Session](ctx, w.client, http.MethodPost, w.at("/sessions"), s)
}

// Sessions lists the sessions.
func (w Workspace) Sessions(ctx context.Context) ([]workspace.Session, error) {
	return call[[]workspace.Session](ctx, w.client, http.MethodGet, w.at("/sessions"), nil)
}

// EndSession ends a session, with its background commands and its saved output.
func (w Workspace) EndSession(ctx context.Context, id string) error {
	return send(ctx, w.client, http.MethodDelete, w.at("/sessions/"+url.PathEscape(id)), nil)
}

// Prompts reads 20 of a session's prompts from a number on, or with 0 its last.
func (w Workspace) Prompts(ctx context.Context, session string, from int) ([]workspace.Prompt, error) {
	number := ""
	if from > 0 {
		number = strconv.Itoa(from)
	}
	return call[[]workspace.Prompt](ctx, w.client, http.MethodGet, w.at("/sessions/"+url.PathEscape(session)+"/prompts", "from", number), nil)
}

// StopAgent stops the turn that a session's agent is taking, if it is.
func (w Workspace) StopAgent(ctx context.Context, session string) error {
	return send(ctx, w.client, http.MethodPost, w.at("/sessions/"+url.PathEscape(session)+"/stop"), nil)
}

// Log lists up to limit commits, newest first. before and session narrow it, if they are given.
func (w Workspace) Log(ctx context.Context, before, session string, limit int) ([]workspace.Commit, error) {
	return call[[]workspace.Commit](ctx, w.client, http.MethodGet, w.at("/log", "before", before, "session", session, "limit", strconv.Itoa(limit)), nil)
}

// Diff opens the patch between two commits, or with no from that of one. The caller closes it.
func (w Workspace) Diff(ctx context.Context, from, to string) (io.ReadCloser, error) {
	return w.client.request(ctx, http.MethodGet, w.at("/diff", "from", from, "to", to), nil)
}

// Restore goes back to a commit's files, by a new commit.
func (w Workspace) Restore(ctx context.Context, commit string) (workspace.Written, error) {
	return call[workspace.Written](ctx, w.client, http.MethodPost, w.at("/restore"), workspace.Restore{Commit: commit})
}

// Read opens a file, or up to length bytes of it from an offset if length is not 0. The caller closes it.
func (w Workspace) Read(ctx context.Context, file string, offset, length int64) (io.ReadCloser, error) {
	var span string
	if length > 0 {
		span = fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)
	}
	response, err := w.client.do(ctx, http.MethodGet, w.at("/files", "path", file), nil, "Range", span)
	if err != nil {
		return nil, err
	}
	if response.Header.Get("Content-Type") == "application/json" {
		return nil, errors.Join(input.Refuse("path", "%q is a directory", file), response.Body.Close())
	}
	return response.Body, nil
}

// List returns a directory's entries.
func (w Workspace) List(ctx context.Context, dir string) (files []workspace.File, err error) {
	response, err := w.client.do(ctx, http.MethodGet, w.at("/files", "path", dir), nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") != "application/json" {
		return nil, input.Refuse("path", "%q is not a directory", dir)
	}
	return files, json.NewDecoder(response.Body).Decode(&files)
}

// Write writes a file. One that was executable stays so.
func (w Workspace) Write(ctx context.Context, file string, content io.Reader) (workspace.Written, error) {
	return call[workspace.Written](ctx, w.client, http.MethodPut, w.at("/files", "path", file), content)
}

// Edit replaces text in a file.
func (w Workspace) Edit(ctx context.Context, file string, e workspace.Edit) (workspace.Written, error) {
	return call[workspace.Written](ctx, w.client, http.MethodPatch, w.at("/files", "path", file), e)
}

// Remove deletes a file or a directory.
func (w Workspace) Remove(ctx context.Context, file string) (workspace.Written, error) {
	return call[workspace.Written](ctx, w.client, http.MethodDelete, w.at("/files", "path", file), nil)
}

// Move renames a file or a directory.
func (w Workspace) Move(ctx context.Context, from, to string) (workspace.Written, error) {
	return call[workspace.Written](ctx, w.client, http.MethodPost, w.at("/files/move"), workspace.Move{From: from, To: to})
}

// Glob finds files by name.
func (w Workspace) Glob(ctx context.Context, pattern string) (workspace.Lines, error) {
	return call[workspace.Lines](ctx, w.client, http.MethodGet, w.at("/files/glob", "pattern", pattern), nil)
}

// Grep finds lines, as file:number:text, in the files that match glob or else in all.
func (w Workspace) Grep(ctx context.Context, pattern, glob string) (workspace.Lines, error) {
	return call[workspace.Lines](ctx, w.client, http.MethodGet, w.at("/files/grep", "pattern", pattern, "glob", glob), nil)
}

// CopyIn unpacks a tar in a directory.
func (w Workspace) CopyIn(ctx context.Context, dir string, archive io.Reader) (workspace.Written, error) {
	return call[workspace.Written](ctx, w.client, http.MethodPut, w.at("/files/archive", "path", dir), archive)
}

// CopyOut opens a tar of a file or a directory, and says by what name it is in there. The names in it
// come from the workspace, so whoever unpacks it checks them. The caller closes it.
func (w Workspace) CopyOut(ctx context.Context, file string) (archive io.ReadCloser, name string, err error) {
	response, err := w.client.do(ctx, http.MethodGet, w.at("/files/archive", "path", file), nil)
	if err != nil {
		return nil, "", err
	}
	name, _ = url.QueryUnescape(response.Header.Get(workspace.PathHeader))
	return response.Body, name, nil
}
