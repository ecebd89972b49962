package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/pkg/order"
)

func (a *app) initCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "init", Short: "Write a drydock.yaml here, from the CI workflows or from what is detected", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error { return a.writeDefaults(force) },
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace a drydock.yaml that is already there")
	return cmd
}

func (a *app) writeDefaults(force bool) error {
	root, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer root.Close()
	proposal := ciconfig.Propose(root.FS())
	content := proposal.YAML()
	if _, err := order.ParseDefaults(content); err != nil {
		return input.Refuse("", "the workflows give a command that %s cannot hold, so write that file by hand: %v", order.DefaultsFile, err)
	}
	if force { // Removed, not truncated: it may be a link to some other file.
		if err := root.Remove(order.DefaultsFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	f, err := root.OpenFile(order.DefaultsFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return input.Refuse("", "%s already exists; replace it with: drydock init --force", order.DefaultsFile)
	} else if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Close()); err != nil {
		return fmt.Errorf("write %s: %w", order.DefaultsFile, err)
	}
	for _, note := range proposal.Skipped {
		a.err.line("skipped %s", oneLine(note))
	}
	a.out.line("wrote %s with %s and %s", order.DefaultsFile, plural(len(proposal.Setup), "setup command"), plural(len(proposal.Checks), "check"))
	if len(proposal.Checks) == 0 {
		a.err.line("found no tests to run; add a check to it")
	}
	return nil
}
