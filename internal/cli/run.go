package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// orderFlags are the fields of an order that the command line can set. They win over a file's.
type orderFlags struct {
	agent, model, keep, proof      string
	checks, allow                  []string
	iterations, attempts           int
	allowTestChanges, requireProof bool
	pull                           pullFlags
}

func (a *app) runCommand() *cobra.Command {
	var flags orderFlags
	var out string
	var detach bool
	cmd := &cobra.Command{
		Use:   `run ORDER | "task"`,
		Short: "Carry out a work order, or a task on the current directory",
		Long: `Carry out a work order (a YAML or JSON file, or - for standard input), or a task on the current directory.

The directory is never written to: use "drydock apply" to take the change.
Exit code: 0 passed or unverified, 1 failed, 2 refused, 3 error, 4 needs review, 5 unchanged, 130 canceled.`,
		Args:              takes(1, 1),
		ValidArgsFunction: orderFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			o, err := a.order(ctx, flags, args[0])
			if err != nil {
				return err
			}
			if detach && (remote() == "" || out != "") {
				return input.Refuse("--detach", "needs a server (DRYDOCK_URL) to carry on with the run, and cannot wait for --out")
			}
			if err := prepareOut(out); err != nil {
				return err
			}
			r, err := a.submit(ctx, o)
			if err != nil {
				return err
			}
			switch {
			case !detach:
				return a.awaitAndReport(ctx, r, out)
			case a.json:
				return a.out.json(r)
			}
			a.out.line("%s", r.ID)
			return nil
		},
	}
	f := cmd.Flags()
	f.StringVar(&flags.agent, "agent", "", "an agent's name, or a shell command (default: the agent that is installed)")
	f.StringVar(&flags.model, "model", "", "the agent's model")
	f.StringArrayVar(&flags.checks, "check", nil, "a command that must pass; repeat it for more (default: detected)")
	f.StringArrayVar(&flags.allow, "allow", nil, "a host that the sandbox may reach; repeat it for more")
	f.IntVar(&flags.iterations, "max-iterations", 0, "how often the agent may try (default 3)")
	f.IntVar(&flags.attempts, "attempts", 0, "how many agents work side by side (default 1)")
	f.BoolVar(&flags.allowTestChanges, "allow-test-changes", false, "accept a change that passes only with its own edits to tests")
	f.StringVar(&flags.proof, "proof", "", "how far to go to see if the tests need the change: off, quick or thorough (default quick)")
	f.BoolVar(&flags.requireProof, "require-proof", false, "send a change that no test needs back to the agent")
	f.StringVar(&flags.keep, "keep", "", "when the workspace can be reopened: never, onFailure or always (default onFailure)")
	flags.pull.add(cmd)
	f.BoolVarP(&detach, "detach", "d", false, "with a server: print the run's id, and do not wait")
	f.StringVar(&out, "out", "", "copy the artifacts to this directory")
	return a.jsonFlag(cmd)
}

// submit starts the run of a complete order.
func (a *app) submit(ctx context.Context, o order.Order) (r run.Run, err error) {
	if err := a.checkAgent(ctx, o); err != nil {
		return r, err
	}
	if err := a.useUpstreamSource(ctx, &o); err != nil {
		return r, err
	}
	o.WorkspaceSource = source.WithExcludes(ctx, o.WorkspaceSource)
	if o.WorkspaceSource, err = a.upload(ctx, o); err != nil {
		return r, err
	}
	if ctx.Err() != nil {
		return r, ctx.Err()
	}
	return a.client.Submit(context.WithoutCancel(ctx), o) // Once it may exist, it must be canceled.
}

var orderExtensions = []string{"yaml", "yml", "json"}

func orderFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return orderExtensions, cobra.ShellCompDirectiveFilterFileExt
}

// isOrderFile tells a file from a task. A missing file with a typo in its name must not become a prompt.
func isOrderFile(arg string) bool {
	if info, err := os.Stat(arg); arg == "-" || err == nil && !info.IsDir() {
		return true
	}
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(arg), "."))
	return !strings.ContainsAny(arg, " \n") && (slices.Contains(orderExtensions, extension) || strings.Contains(arg, "/"))
}

func loadOrder(path string) (order.Order, error) {
	if path != "-" {
		return order.Load(path)
	}
	data, err := readFile(path)
	if err != nil {
		return order.Order{}, err
	}
	o, err := order.Parse("stdin", data)
	sourceErr := o.WorkspaceSource.Anchor(".")
	sandboxErr := o.Sandbox.Anchor("sandbox", ".")
	return o, errors.Join(err, sourceErr, sandboxErr)
}

func (a *app) order(ctx context.Context, f orderFlags, arg string) (o order.Order, err error) {
	if isOrderFile(arg) {
		o, err = loadOrder(arg)
	} else {
		o = order.Order{TaskPrompt: arg, WorkspaceSource: order.Source{Type: order.SourceLocal, Path: "."}}
		err = o.WorkspaceSource.Anchor(".")
	}
	if err != nil {
		return o, err
	}
	if o.Agent.Type == "" && f.agent == "" {
		if o.Agent, err = a.preferredAgent(ctx); err != nil {
			return o, err
		}
	}
	if err := a.chooseAgent(ctx, &o, f.agent); err != nil {
		return o, err
	}
	if f.checks != nil {
		o.Checks = nil
	}
	for _, command := range f.checks {
		o.Checks = append(o.Checks, order.Check{Command: order.Shell(command)})
	}
	o.Agent.Model, o.Keep = cmp.Or(f.model, o.Agent.Model), cmp.Or(f.keep, o.Keep)
	o.MaxIterations, o.Attempts = cmp.Or(f.iterations, o.MaxIterations), cmp.Or(f.attempts, o.Attempts)
	o.AllowTestChanges, o.Network.Allow = o.AllowTestChanges || f.allowTestChanges, append(o.Network.Allow, f.allow...)
	o.Proof = cmp.Or(f.proof, o.Proof)
	if f.requireProof {
		o.RequireProof = new(true)
	}
	if o.PullRequest, err = f.pull.apply(o.PullRequest); err != nil {
		return o, err
	}
	return o, o.Complete().Err()
}

// upload connects, and hands over the files of a source that is a path.
func (a *app) upload(ctx context.Context, o order.Order) (order.Source, error) {
	_, err := a.connect(ctx)
	if a.node != nil {
		a.node.ExpectRun()
	}
	if err != nil || !o.WorkspaceSource.NamesPath() {
		return o.WorkspaceSource, err
	}
	config, err := node.LoadConfig()
	if err != nil {
		return o.WorkspaceSource, err
	}
	uploaded, err := config.Upload(ctx, o.WorkspaceSource, o.Limits.Disk)
	if bad, ok := errors.AsType[*source.Error](err); ok {
		return uploaded, input.Refuse(bad.Field, "%s", bad.Message)
	}
	if err == nil && remote() != "" {
		blobs := config.Blobs()
		list := func() ([]string, error) { return source.UploadBlobs(ctx, blobs, uploaded.Upload) }
		open := func(digest string) (io.ReadCloser, error) { return blob.Read(ctx, blobs, digest) }
		err = a.client.Upload(ctx, uploaded.Upload, list, open)
	}
	return uploaded, err
}
