package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/pkg/run"
)

const whichInstallation = "\n\nIt works on the installation that drydock serve would use: DRYDOCK_HOME, or DRYDOCK_DATABASE_URL and DRYDOCK_BLOB_URL."

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Write all runs, settings and workspaces to one file", Args: takes(1, 1),
		Long: "Write all runs, settings and workspaces to one file, or with - to standard output. A server may keep running." + whichInstallation,
		RunE: a.onInstallation(func(ctx context.Context, n *node.Node, file string) (moved node.Moved, err error) {
			if file == "-" && a.out.terminal {
				return moved, input.Refuse("FILE", "a backup is not for a terminal; name a file, or redirect it")
			} else if file == "-" {
				return n.Backup(ctx, os.Stdout)
			}
			if _, err := os.Lstat(file); err == nil {
				return moved, input.Refuse("FILE", "%s exists; name a new file", file)
			}
			if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
				return moved, err
			}
			err = atomicfile.Write(file, 0o600, func(w io.Writer) (err error) {
				moved, err = n.Backup(ctx, w)
				return err
			})
			return moved, err
		}, "saved", "It holds the key to its secrets, so keep it private.", "It does not hold DRYDOCK_KEY, which a restore needs."),
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Fill a new installation from a backup", Args: takes(1, 1),
		Long: "Fill a new installation from a backup, or with - from standard input." + whichInstallation,
		RunE: a.onInstallation(func(ctx context.Context, n *node.Node, file string) (moved node.Moved, err error) {
			f := os.Stdin
			if file != "-" {
				if f, err = os.Open(file); err != nil {
					return moved, input.Refuse("FILE", "%s: %v", file, errors.Unwrap(err))
				}
				defer f.Close()
			}
			return n.Restore(ctx, f)
		}, "restored", "Its key is now data/key in DRYDOCK_HOME. A cluster's schedulers and gateways need that as DRYDOCK_KEY.", ""),
	}
}

// onInstallation adapts a command that works on an installation's database and blobs.
func (a *app) onInstallation(do func(context.Context, *node.Node, string) (node.Moved, error), did, withKey, withoutKey string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if remote() != "" && node.LoadBackends() == (node.Backends{}) {
			return input.Refuse("DRYDOCK_URL", "this command cannot work through a server; run it where the server runs, with this unset")
		}
		config, err := node.LoadConfig()
		if err != nil {
			return err
		}
		if a.node, err = node.OpenStored(cmd.Context(), config, node.LoadBackends()); err != nil {
			return err
		}
		moved, err := do(cmd.Context(), a.node, args[0])
		if err != nil {
			return err
		}
		a.err.line("%s the database, %s and %s (%s). %s", did, plural(moved.Workspaces, "workspace"), plural(moved.Blobs, "blob"),
			humanize.IBytes(uint64(moved.Bytes)), map[bool]string{true: withKey, false: withoutKey}[moved.HasKey])
		if len(moved.Missing) > 0 {
			a.err.line("It lacks what could not be read:\n  %s", strings.Join(moved.Missing, "\n  "))
			return exit(run.Error.ExitCode())
		}
		return nil
	}
}
