package cli

import (
	"bytes"
	"context"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/client"
)

func (a *app) secretCommand() *cobra.Command {
	var file string
	set := a.command("set NAME", "Store a secret. Its value is asked for, or read from standard input or a file", func(ctx context.Context, args []string) error {
		value, err := a.readSecret(file)
		if err != nil {
			return input.Refuse("value", "%v", err)
		}
		return a.client.SetSecret(ctx, args[0], value)
	})
	set.Flags().StringVar(&file, "file", "", "store this file, byte for byte")
	list := listCommand(a, "List the secrets' names", (*client.Client).Secrets, "NAME UPDATED", func(s api.Secret) []string {
		return []string{s.Name, humanize.Time(s.UpdatedAt)}
	})
	remove := a.command("delete NAME", "Delete a secret", func(ctx context.Context, args []string) error {
		return a.client.DeleteSecret(ctx, args[0])
	})
	return group("secret", "Keep secrets for orders to use", set, list, remove)
}

// readSecret never takes the value as an argument, which the shell's history and ps would show.
func (a *app) readSecret(file string) ([]byte, error) {
	if file != "" {
		return input.ReadFile(file)
	}
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		_, _ = a.err.WriteString("value: ")
		defer a.err.line("")
		return term.ReadPassword(stdin)
	}
	value, err := io.ReadAll(io.LimitReader(os.Stdin, vault.MaxBytes+1))
	// The newline that echo adds to a token is not part of it. A key of several lines needs its last.
	if line := bytes.TrimRight(value, "\r\n"); !bytes.Contains(line, []byte("\n")) {
		value = bytes.TrimPrefix(line, []byte("\uFEFF"))
	}
	return value, err
}
