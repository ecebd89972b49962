package cli

import (
	"context"
	"encoding"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/client"
)

func (a *app) tokenCommand() *cobra.Command {
	var request api.TokenRequest
	var scope string
	create := a.command("create NAME", "Make a token, and print it this once", func(ctx context.Context, args []string) error {
		request.Name, request.Scope = args[0], access.Scope(strings.ToLower(scope))
		token, err := a.client.CreateToken(ctx, request)
		if err != nil {
			return err
		}
		if a.json {
			return a.out.json(token)
		}
		a.err.line("%s may %s in the project %s", token.ID, token.Scope, token.Project)
		a.out.line("%s", token.Value)
		return nil
	})
	create.Flags().StringVar(&scope, "scope", string(access.Submit), "read, submit or admin")
	create.Flags().StringVar(&request.Project, "project", "", "its project, which is created if it is new (default: yours)")
	textFlag(create, &request.ExpiresIn, "expires-in", "how long it lasts, like 90d (default: until revoked)")
	list := listCommand(a, "List tokens", (*client.Client).Tokens, "ID NAME PROJECT SCOPE CREATED EXPIRES", func(t access.Token) []string {
		return []string{t.ID, t.Name, t.Project, string(t.Scope), when(t.CreatedAt), when(t.ExpiresAt)}
	})
	revoke := a.command("revoke ID", "End a token", func(ctx context.Context, args []string) error {
		return a.client.RevokeToken(ctx, args[0])
	})
	return group("token", "Manage a server's tokens", a.jsonFlag(create), list, revoke)
}

func when(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return humanize.Time(t)
}

// textFlag adds a flag for a value that reads itself from text, as it does in a file.
func textFlag(cmd *cobra.Command, value encoding.TextUnmarshaler, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error { return value.UnmarshalText([]byte(text)) })
}
