package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/pkg/run"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use: "doctor", Short: "Start a sandbox, and say what works on this machine and how to fix the rest", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := node.LoadConfig()
			if err != nil {
				return err
			}
			findings, code := node.Diagnose(cmd.Context(), config), 0
			for _, f := range findings {
				mark := a.out.paint(green, "✓")
				if !f.OK {
					mark, code = a.out.paint(red, "✗"), run.Error.ExitCode()
				}
				if a.json {
					continue
				}
				a.out.line("%s %-12s %s", mark, f.Name, f.Detail)
				if f.Fix != "" {
					a.out.line("    %s", strings.ReplaceAll(f.Fix, "\n", "\n    "))
				}
			}
			if a.json {
				err = a.out.json(findings)
			}
			return errors.Join(exitWith(code), err)
		},
	})
}
