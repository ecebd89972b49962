package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/pkg/order"
)

// taskHere returns the order for a task on the project that the user stands in.
func taskHere(ctx context.Context, task string) (order.Order, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return order.Order{}, err
	}
	top, below := projectAround(ctx, cwd)
	return order.Order{TaskPrompt: task, WorkspaceSource: order.Source{Type: order.SourceLocal, Path: top}, StartIn: below}, nil
}

// projectAround returns the top of the project that dir is in, and the way from there to dir. That is its repository,
// unless a drydock.yaml nearer by marks a project of its own. A repository that ignores dir, or is the user's whole
// home directory, is not about it.
func projectAround(ctx context.Context, dir string) (top, below string) {
	top, prefix := worktree.Enclosing(ctx, dir)
	if prefix == "" || isHome(top) || worktree.IsIgnored(ctx, top, prefix) {
		return dir, ""
	}
	parts := strings.Split(strings.TrimSuffix(prefix, "/"), "/")
	for depth := len(parts); depth > 0; depth-- {
		if own := filepath.Join(top, filepath.Join(parts[:depth]...)); tree.Exists(filepath.Join(own, order.DefaultsFile)) {
			return own, strings.Join(parts[depth:], "/")
		}
	}
	return top, strings.Join(parts, "/")
}

func isHome(dir string) bool {
	info, err := os.Stat(dir)
	home, homeErr := os.Stat(os.Getenv("HOME"))
	return err == nil && homeErr == nil && os.SameFile(info, home)
}

// typedIn returns a command of the command line, which means its paths from where the user stands.
func typedIn(dir, command string) order.Command {
	if dir == "" {
		return order.Shell(command)
	}
	return order.Shell("cd " + shellquote.Join("./"+dir) + " || exit; " + command)
}
