package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func (a *app) runCommand() *cobra.Command {
	var flags orderFlags
	var out string
	var detach detachFlag
	cmd := &cobra.Command{
		Use:   `run ORDER | "task"`,
		Short: "Carry out a work order, or a task on the repository that you are in",
		Long: `Carry out a work order (a YAML or JSON file, or - for standard input), or a task on the repository that you are in.

Your files are never written to: use "drydock apply" to take the change.
Exit code: 0 passed or unverified, 1 failed, 2 refused, 3 error, 4 needs review, 5 unchanged, 130 canceled.`,
		Args:              takes(1, 1),
		ValidArgsFunction: orderFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if forked, err := detach.fork(ctx, a, out); forked || err != nil {
				return err
			}
			o, err := a.order(ctx, flags, args[0])
			if err != nil {
				return err
			}
			if err := prepareOut(out); err != nil {
				return err
			}
			r, err := a.submit(ctx, o)
			if err != nil {
				return err
			}
			if detach {
				return a.leave(ctx, r)
			}
			return a.awaitAndReport(ctx, r, out)
		},
	}
	flags.add(cmd)
	f := cmd.Flags()
	detach.add(cmd)
	f.StringVar(&out, "out", "", "copy the artifacts to this directory")
	return a.verboseFlag(a.jsonFlag(cmd))
}

// submit starts the run of a complete order.
func (a *app) submit(ctx context.Context, o order.Order) (r run.Run, err error) {
	if err := a.checkAgent(ctx, o); err != nil {
		return r, err
	}
	defer a.announceIfSlow("reading the source")()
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
