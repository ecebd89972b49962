package mcp

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

// File names a file of a workspace. It is exported, as embedded parameters must be.
type File struct {
	At
	Path string `json:"path" jsonschema:"From the top of the workspace."`
}

// start returns as much of a text as a tool's answer holds.
func start(content io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer content.Close()
	text, err := io.ReadAll(io.LimitReader(content, workspace.OutputLimit+1))
	if len(text) <= workspace.OutputLimit {
		return string(text), err
	}
	n := run.WholeRunes(text[:workspace.OutputLimit])
	return fmt.Sprintf("%s\n[cut after %d bytes]", text[:n], n), err
}

func (s server) fileTools() {
	tool(s, reads, "read_file", "Read a text file. A long one is cut; read on with offset.", func(ctx context.Context, c *client.Client, in struct {
		File
		Offset int64 `json:"offset,omitempty" jsonschema:"In bytes."`
	}) (any, error) {
		var length int64
		if in.Offset > 0 {
			length = math.MaxInt32
		}
		return start(in.in(c).Read(ctx, in.Path, in.Offset, length))
	})
	tool(s, reads, "list_files", "List a directory. The top is \".\".", func(ctx context.Context, c *client.Client, in File) (any, error) {
		files, err := in.in(c).List(ctx, in.Path)
		return map[string]any{"files": files[:min(len(files), 500)], "count": len(files)}, err
	})
	tool(s, writes, "write_file", "Write a whole file, and make its directories.", func(ctx context.Context, c *client.Client, in struct {
		File
		Content string `json:"content"`
	}) (any, error) {
		return in.in(c).Write(ctx, in.Path, strings.NewReader(in.Content))
	})
	tool(s, writes, "edit_file", "Replace text in a file. old must occur exactly once, unless all is set.", func(ctx context.Context, c *client.Client, in struct {
		File
		workspace.Edit
	}) (any, error) {
		return in.in(c).Edit(ctx, in.Path, in.Edit)
	})
	tool(s, writes, "move_file", "Move a file or a directory.", func(ctx context.Context, c *client.Client, in struct {
		At
		workspace.Move
	}) (any, error) {
		return in.in(c).Move(ctx, in.From, in.To)
	})
	tool(s, writes, "delete_file", "Delete a file or a directory.", func(ctx context.Context, c *client.Client, in File) (any, error) {
		return in.in(c).Remove(ctx, in.Path)
	})
	tool(s, reads, "glob", "Find files by name, like src/**/*.ts.", func(ctx context.Context, c *client.Client, in struct {
		At
		Pattern string `json:"pattern"`
	}) (any, error) {
		return in.in(c).Glob(ctx, in.Pattern)
	})
	tool(s, reads, "grep", "Find lines by a regular expression (RE2).", func(ctx context.Context, c *client.Client, in struct {
		At
		Pattern string `json:"pattern"`
		Glob    string `json:"glob,omitempty" jsonschema:"Only in these files."`
	}) (any, error) {
		return in.in(c).Grep(ctx, in.Pattern, in.Glob)
	})
}
