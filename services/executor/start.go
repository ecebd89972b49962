package executor

import (
	"archive/tar"
	"context"
	"path"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/run"
)

// startingDir returns where the agent starts, or "" for the top of the workspace. It makes the order's directory if that
// is missing: git keeps no empty one, and an earlier iteration may have removed it.
func (it *iteration) startingDir(ctx context.Context) (string, error) {
	dir := it.Order.StartIn
	switch {
	case dir == "" && it.Order.InPlace != nil:
		return it.Order.InPlace.Dir, nil
	case dir == "":
		return "", nil
	}
	found, err := it.box.Resolve(ctx, sandbox.Workspace, dir, true)
	if err == nil && found.Kind == sandbox.Gone {
		found.Kind = sandbox.Directory
		err = it.box.Put(ctx, sandbox.Workspace, func(w *tar.Writer) error {
			return w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755})
		})
	}
	if sandbox.Refused(err) || err == nil && found.Kind != sandbox.Directory {
		return "", run.Abort(run.ReasonSetup, "startIn: %s is not a directory of the workspace", dir)
	}
	return path.Join(sandbox.Workspace, dir), err
}
