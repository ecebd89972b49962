package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

func (a *app) workspaceCommand() *cobra.Command {
	list := listCommand(a, "List the workspaces", (*client.Client).Workspaces, "WORKSPACE NAME PHASE SOURCE CREATED EXPIRES", func(w workspace.Workspace) []string {
		return []string{w.ID, w.Name, string(w.Phase), w.Source, when(w.CreatedAt), when(w.ExpiresAt)}
	})
	show := a.onWorkspace("show W", "Show a workspace. W is its id or its name", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		shown, err := w.Get(ctx)
		if err != nil || a.json {
			return a.jsonIf(err, shown)
		}
		a.out.fields([][2]string{
			{"id", shown.ID}, {"name", shown.Name}, {"phase", strings.TrimSuffix(string(shown.Phase)+": "+shown.Message, ": ")}, {"template", shown.Template},
			{"source", shown.Source}, {"base", shown.BaseCommit}, {"parent", shown.Parent}, {"created", when(shown.CreatedAt)}, {"expires", when(shown.ExpiresAt)},
		})
		return nil
	})
	var own workspace.Fork
	fork := a.onWorkspace("fork W", "Copy a workspace, with its files and its history", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		return a.printCreated(w.Fork(ctx, own))
	})
	forkFlags(fork, &own)
	suspend := a.onWorkspace("suspend W", "End a workspace's processes. It wakes on the next call", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		return w.Suspend(ctx)
	})
	discard := a.onWorkspace("discard W", "Give up the work that a cluster's node could not save", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		return w.Discard(ctx)
	})
	remove := a.onWorkspace("delete W", "Delete a workspace, with its files and its history", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		return w.Delete(ctx)
	})
	cmd := group("workspace", "Work for days in a sandbox that keeps its files and their history",
		a.createWorkspace(), list, a.jsonFlag(show), a.jsonFlag(fork), suspend, discard, remove, a.pullWorkspace(), a.submitWorkspace(), a.copyCommand(), a.sessionCommand())
	cmd.AddCommand(append(a.execCommands(), a.historyCommands()...)...)
	cmd.Aliases = []string{"ws"}
	cmd.PersistentFlags().StringVar(&a.session, "session", "", "act as this session, for the history")
	return cmd
}

// onWorkspace makes a command whose first argument is a workspace, with from least to most after it.
func (a *app) onWorkspace(use, short string, least, most int, do func(ctx context.Context, w client.Workspace, rest []string) error) *cobra.Command {
	if most >= 0 {
		most++
	}
	return &cobra.Command{
		Use: use, Short: short, Args: takes(least+1, most),
		RunE: a.connected(func(ctx context.Context, args []string) error {
			return do(ctx, a.client.Workspace(args[0], a.session), args[1:])
		}),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if c, err := a.connect(cmd.Context()); err == nil && len(args) == 0 {
				all, _ := c.Workspaces(cmd.Context())
				for _, w := range all {
					names = append(names, cmp.Or(w.Name, w.ID))
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}

// jsonIf prints v, unless fetching it failed.
func (a *app) jsonIf(err error, v any) error {
	if err != nil {
		return err
	}
	return a.out.json(v)
}

func (a *app) printCreated(w workspace.Workspace, err error) error {
	if err != nil || a.json {
		return a.jsonIf(err, w)
	}
	a.out.line("%s", w.ID)
	a.err.line("%s", a.err.paint(dim, "next: drydock workspace shell "+cmp.Or(w.Name, w.ID)))
	return nil
}

func forkFlags(cmd *cobra.Command, own *workspace.Fork) {
	cmd.Flags().StringVar(&own.Name, "name", "", "a name, which can stand for its id")
	textFlag(cmd, &own.TTL, "ttl", "delete it after this long, like 7d (default: never)")
}

// readPairs reads NAME=VALUE flags into a map, which it makes if there is anything to put in it.
func readPairs(ps *input.Problems, flag string, given []string, into *map[string]string) {
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			ps.Add(flag, "%q has no value; write NAME=VALUE", input.Clip(pair))
		}
		if *into == nil {
			*into = map[string]string{}
		}
		(*into)[name] = value
	}
}

func (a *app) createWorkspace() *cobra.Command {
	var flags workspace.Request
	var from, branch string
	var variables, env []string
	cmd := &cobra.Command{
		Use: "create [FILE]", Short: "Create a workspace from a template, a source or both; FILE can say all that the flags do, and more", Args: takes(0, 1),
		Example: "  drydock workspace create --template go-service --var projectName=notes --name notes\n  drydock workspace create --source . --name mine",
		RunE: a.connected(func(ctx context.Context, args []string) (err error) {
			var r workspace.Request
			if len(args) > 0 {
				if _, err := decodeFile(args[0], &r); err != nil {
					return err
				}
			}
			if r.WorkspaceSource != nil {
				if err := anchor(r.WorkspaceSource, filepath.Dir(args[0])); err != nil {
					return err
				}
			}
			if from != "" {
				r.WorkspaceSource = &order.Source{Type: order.SourceGit, Repository: from, Branch: branch}
				if r.WorkspaceSource.NamesPath() && branch == "" {
					r.WorkspaceSource = &order.Source{Type: order.SourceLocal, Path: from}
				}
				if err := anchor(r.WorkspaceSource, "."); err != nil {
					return err
				}
			}
			if flags.Run != "" {
				kept, err := a.findRun(ctx, flags.Run)
				if err != nil {
					return err
				}
				r.Run = kept.ID
			}
			var ps input.Problems
			readPairs(&ps, "--var", variables, &r.Variables)
			readPairs(&ps, "--env", env, &r.Overrides.Env)
			if len(ps) > 0 {
				return ps
			}
			r.Name, r.TTL, r.Idle, r.Template = cmp.Or(flags.Name, r.Name), cmp.Or(flags.TTL, r.TTL), cmp.Or(flags.Idle, r.Idle), cmp.Or(flags.Template, r.Template)
			r.Network.Allow = append(r.Network.Allow, flags.Network.Allow...)
			if r.WorkspaceSource != nil {
				if *r.WorkspaceSource, err = a.uploadSource(ctx, *r.WorkspaceSource, r.Limits); err != nil {
					return err
				}
			}
			if a.err.terminal {
				a.err.line("%s", a.err.paint(dim, "creating; the first of its kind installs its dependencies"))
			}
			done := a.announceIfSlow("building the workspace")
			made, err := a.client.CreateWorkspace(ctx, r)
			done()
			return a.printCreated(made, err)
		}),
	}
	f := cmd.Flags()
	f.StringVar(&flags.Template, "template", "", "its template: the environment, and without --source the files too")
	f.StringArrayVar(&variables, "var", nil, "a variable of the template, as NAME=VALUE")
	f.StringVar(&from, "source", "", "a directory as it stands, or a git URL")
	f.StringVar(&branch, "branch", "", "the source's branch or tag")
	f.StringVar(&flags.Run, "run", "", "start from a kept run's snapshot and change")
	f.StringArrayVar(&env, "env", nil, "a variable for its commands, as NAME=VALUE")
	f.StringArrayVar(&flags.Network.Allow, "allow", nil, "a host that it may reach")
	textFlag(cmd, &flags.Idle, "idle", "suspend it after this long without a call (default 10m)")
	forkFlags(cmd, &flags.Fork)
	return a.jsonFlag(cmd)
}

// anchor completes a source, and makes its path absolute.
func anchor(s *order.Source, dir string) error {
	var ps input.Problems
	s.Complete(&ps, "workspaceSource")
	if err := ps.Err(); err != nil {
		return err
	}
	return s.Anchor(dir)
}

func (a *app) uploadSource(ctx context.Context, s order.Source, limits order.Limits) (order.Source, error) {
	limits.Complete(&input.Problems{}, "") // The server says what is wrong with them.
	return a.upload(ctx, order.Order{WorkspaceSource: source.WithExcludes(ctx, s), Limits: limits})
}

func (a *app) submitWorkspace() *cobra.Command {
	var s workspace.Submission
	var pr order.PullRequest
	var checks []string
	var out string
	var publish bool
	cmd := a.onWorkspace(`submit W ["what it is for"]`, "Verify a workspace's change as a run's, and with --pr propose it", 0, 1, func(ctx context.Context, w client.Workspace, rest []string) error {
		for _, command := range checks {
			s.Checks = append(s.Checks, order.Check{Command: order.Shell(command)})
		}
		s.TaskPrompt = strings.Join(rest, "")
		if publish || pr.Draft || pr.Base != "" {
			s.PullRequest = &pr
		}
		if err := prepareOut(out); err != nil {
			return err
		}
		r, err := w.Submit(context.WithoutCancel(ctx), s)
		if err != nil {
			return err
		}
		return a.awaitAndReport(ctx, r, out)
	})
	f := cmd.Flags()
	f.StringArrayVar(&checks, "check", nil, "a command that must pass (default: the template's, the repository's, or detected)")
	f.BoolVar(&s.AllowTestChanges, "allow-test-changes", false, "accept a change that passes only with its own edits to tests")
	f.BoolVar(&publish, "pr", false, "open a pull request")
	f.BoolVar(&pr.Draft, "draft", false, "open it as a draft")
	f.StringVar(&pr.Base, "base", "", "the branch to merge into")
	f.StringVar(&out, "out", "", "copy the artifacts to this directory")
	return a.jsonFlag(cmd)
}

func (a *app) keepCommand() *cobra.Command {
	return &cobra.Command{Use: node.KeepCommand, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		config, err := node.LoadConfig()
		if err != nil {
			return err
		}
		return node.Keep(cmd.Context(), config, func(line string) { a.out.line("%s", line) })
	}}
}
