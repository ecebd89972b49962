package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/pkg/run"
)

func (a *app) doctorCommand() *cobra.Command {
	var fix bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Start a sandbox, and say what works on this machine and how to fix the rest", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if fix && a.json {
				return input.Refuse("--fix", "asks a question, so it cannot go with --json; keep one")
			}
			config, err := node.LoadConfig()
			if err != nil {
				return err
			}
			findings, code := node.Diagnose(cmd.Context(), config), 0
			if slices.ContainsFunc(findings, func(f node.Finding) bool { return !f.OK && !f.Bypassed }) {
				code = run.Error.ExitCode()
			}
			if a.json {
				err = a.out.json(findings)
				return errors.Join(exitWith(code), err)
			}
			a.printFindings(findings)
			if !fix {
				return exitWith(code)
			}
			if changed, err := a.offerRemedies(cmd.Context(), findings, os.Stdin); err != nil || !changed {
				return errors.Join(exitWith(code), err)
			}
			return diagnoseAfresh(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&fix, "fix", false, "offer to make the fixes that need root, such as Ubuntu's AppArmor profile")
	return a.jsonFlag(cmd)
}

func (a *app) printFindings(findings []node.Finding) {
	for _, f := range findings {
		mark := a.out.paint(green, "✓")
		if !f.OK {
			mark = a.out.paint(red, "✗")
		}
		a.out.line("%s %-12s %s", mark, f.Name, f.Detail)
		if f.Fix != "" {
			a.out.line("    %s", strings.ReplaceAll(f.Fix, "\n", "\n    "))
		}
	}
}

// offerRemedies takes anything but a yes, the end of the input too, for a no.
func (a *app) offerRemedies(ctx context.Context, findings []node.Finding, in io.Reader) (changed bool, err error) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f node.Finding) bool { return f.Remedy == nil })
	if len(findings) == 0 {
		a.out.line("there is nothing that --fix can mend")
	}
	answers := bufio.NewReader(in)
	for _, f := range findings {
		a.out.line("Write %s and load it, with sudo, as shown above? [y/N]", f.Remedy.File)
		answer, err := readLine(ctx, answers)
		if err != nil {
			return changed, err
		}
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			continue
		}
		if err := f.Remedy.Apply(ctx); err != nil {
			return changed, err
		}
		changed = true
	}
	return changed, nil
}

// readLine gives way to Ctrl-C, which a read of the terminal does not.
func readLine(ctx context.Context, in *bufio.Reader) (string, error) {
	read := make(chan string, 1)
	go func() {
		line, _ := in.ReadString('\n')
		read <- line
	}()
	select {
	case line := <-read:
		return line, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// diagnoseAfresh needs a new process, since a program gets its AppArmor profile when it starts.
func diagnoseAfresh(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	again := exec.CommandContext(ctx, program, "doctor")
	again.Stdout, again.Stderr = os.Stdout, os.Stderr
	err = again.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitWith(exit.ExitCode())
	}
	return err
}
