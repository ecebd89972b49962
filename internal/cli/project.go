package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/client"
)

func (a *app) projectCommand() *cobra.Command {
	set := &cobra.Command{
		Use: "set NAME [QUOTA]", Short: "Create a project, or replace its quota with the one in a YAML file", Args: takes(1, 2),
		Example: `  echo '{concurrency: 4, queue: 100, retention: 90d, limits: {memory: 8Gi}}' | drydock project set payments -`,
		RunE: a.connected(func(ctx context.Context, args []string) error {
			p := access.Project{Name: args[0]}
			if len(args) > 1 {
				if _, err := decodeFile(args[1], &p.Quota); err != nil {
					return err
				}
			} else if all, err := a.client.Projects(ctx); err != nil || slices.ContainsFunc(all, func(other access.Project) bool { return other.Name == p.Name }) {
				return err // With no quota given, one that exists keeps its own.
			}
			return a.client.PutProject(ctx, p)
		}),
	}
	list := listCommand(a, "List projects", (*client.Client).Projects, "NAME CONCURRENCY QUEUE RETENTION CEILINGS", func(p access.Project) []string {
		q, c := p.Quota, p.Quota.Ceilings()
		concurrency, retention := "all", "for ever"
		if q.Concurrency > 0 {
			concurrency = fmt.Sprint(q.Concurrency)
		}
		if q.Retention > 0 {
			retention = q.Retention.String()
		}
		return []string{p.Name, concurrency, fmt.Sprint(cmp.Or(q.Queue, access.DefaultQueue)), retention, fmt.Sprintf("%v cores, %v memory, %v disk, %v", c.CPU, c.Memory, c.Disk, c.Duration)}
	})
	return group("project", "Manage a server's projects and their quotas", set, list)
}

// readFile reads a file that a person wrote, or standard input for "-".
func readFile(path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(io.LimitReader(os.Stdin, input.MaxBytes+1))
	}
	data, err := input.ReadFile(path)
	if err != nil {
		return nil, input.Refuse("", "%v", err)
	}
	return data, nil
}

func decodeFile(path string, v any) (input.File, error) {
	data, err := readFile(path)
	if err != nil {
		return input.File{}, err
	}
	return input.Decode(path, data, v)
}
