package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

// At names a workspace. It is exported, as embedded parameters must be.
type At struct {
	Workspace string `json:"workspace" jsonschema:"The workspace's id or name."`
	Session   string `json:"session,omitempty" jsonschema:"The id that start_session gave."`
}

func (at At) in(c *client.Client) client.Workspace { return c.Workspace(at.Workspace, at.Session) }

// reread passes arguments through the reader of files, whose errors name the field and the fix.
func reread(arguments, into any) error {
	data, err := json.Marshal(arguments)
	if err == nil {
		_, err = input.Decode("", data, into)
	}
	return err
}

func (s server) workspaceTools() {
	tool(s, reads, "list_templates", "List the templates that a workspace can be made from, with their variables.",
		func(ctx context.Context, c *client.Client, _ struct{}) (any, error) {
			all, err := c.Templates(ctx)
			return map[string]any{"templates": all}, err
		})
	tool(s, reads, "list_workspaces", "List the workspaces.", func(ctx context.Context, c *client.Client, _ struct{}) (any, error) {
		all, err := c.Workspaces(ctx)
		return map[string]any{"workspaces": all}, err
	})
	tool(s, writes, "create_workspace", "Create a workspace from a template, a source, or both. Its dependencies are installed.",
		func(ctx context.Context, c *client.Client, in struct {
			Name            string            `json:"name,omitempty"`
			Template        string            `json:"template,omitempty"`
			Variables       map[string]string `json:"variables,omitempty" jsonschema:"For the template."`
			WorkspaceSource map[string]any    `json:"workspaceSource,omitempty" jsonschema:"Like {\"type\": \"git\", \"repository\": URL, \"branch\": NAME}, or {\"type\": \"local\", \"path\": \".\"}."`
			TTL             string            `json:"ttl,omitempty" jsonschema:"When to delete it, like 7d."`
		}) (_ any, err error) {
			var request workspace.Request
			if err = reread(in, &request); err == nil && request.WorkspaceSource != nil {
				*request.WorkspaceSource, err = s.upload(ctx, *request.WorkspaceSource, request.Limits)
			}
			if err != nil {
				return nil, err
			}
			return c.CreateWorkspace(ctx, request)
		})
	tool(s, writes, "fork_workspace", "Copy a workspace, to try something apart.", func(ctx context.Context, c *client.Client, in struct {
		At
		Name string `json:"name,omitempty"`
	}) (any, error) {
		return in.in(c).Fork(ctx, workspace.Fork{Name: in.Name})
	})
	tool(s, destroys, "delete_workspace", "Delete a workspace, with its files and its history.", func(ctx context.Context, c *client.Client, in At) (any, error) {
		return "deleted", in.in(c).Delete(ctx)
	})
	tool(s, writes, "start_session", "Start a session. Pass its id to the other tools, so that the history credits you.", func(ctx context.Context, c *client.Client, in struct {
		At
		Name string `json:"name" jsonschema:"Who you are."`
	}) (any, error) {
		return in.in(c).StartSession(ctx, workspace.Session{Name: in.Name})
	})
	tool(s, writes, "end_session", "End a session, with its background commands and its saved output.", func(ctx context.Context, c *client.Client, in At) (any, error) {
		return "ended", in.in(c).EndSession(ctx, cmp.Or(in.Session, workspace.Direct))
	})
	tool(s, writes, "exec", "Run a shell command in /workspace. Long output is cut, and the answer names the file with all of it.", func(ctx context.Context, c *client.Client, in struct {
		At
		Command    string `json:"command"`
		Stdin      string `json:"stdin,omitempty"`
		Seconds    int    `json:"timeoutSeconds,omitempty"`
		Background bool   `json:"background,omitempty" jsonschema:"For a server: answer at once, and name the file that it prints to."`
	}) (any, error) {
		return in.in(c).Exec(ctx, workspace.Exec{
			Command: order.Shell(in.Command), Stdin: in.Stdin, Background: in.Background, Timeout: order.Duration(time.Duration(max(in.Seconds, 0)) * time.Second),
		})
	})
	tool(s, writes, "stop_process", "Stop a command in the background.", func(ctx context.Context, c *client.Client, in struct {
		At
		Process string `json:"process"`
	}) (any, error) {
		return "stopped", in.in(c).Stop(ctx, in.Process)
	})
	tool(s, reads, "history", "List the last commits: one for each turn that wrote.", func(ctx context.Context, c *client.Client, in struct {
		At
		Before string `json:"before,omitempty" jsonschema:"Only those older than this commit."`
	}) (any, error) {
		commits, err := in.in(c).Log(ctx, in.Before, "", 30)
		return map[string]any{"commits": commits}, err
	})
	tool(s, reads, "diff", "The patch of one commit, or between two.", func(ctx context.Context, c *client.Client, in struct {
		At
		From string `json:"from,omitempty"`
		To   string `json:"to,omitempty" jsonschema:"The default is the last commit."`
	}) (any, error) {
		return start(in.in(c).Diff(ctx, in.From, in.To))
	})
	tool(s, writes, "restore", "Go back to a commit's files, by a new commit.", func(ctx context.Context, c *client.Client, in struct {
		At
		Commit string `json:"commit"`
	}) (any, error) {
		return in.in(c).Restore(ctx, in.Commit)
	})
}
