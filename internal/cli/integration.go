package cli

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/problem"
)

func (a *app) integrationCommand() *cobra.Command {
	list := listCommand(a, "List integrations", (*client.Client).Integrations, "NAME TYPE URL REPOSITORIES", func(i api.Integration) []string {
		return []string{i.Name, i.Type, i.URL, strings.Join(i.Repositories, " ")}
	})
	test := a.command("test NAME [ORG/REPO]", "Try whether a credential can push and open pull requests, on all its repositories or on one", func(ctx context.Context, args []string) error {
		result, err := a.client.TestIntegration(ctx, args[0], strings.Join(args[1:], ""))
		if err != nil {
			return err
		}
		if a.json {
			return a.out.json(result)
		}
		a.out.line("%s works, as %s, on %s", args[0], cmp.Or(result.Account, "an unnamed account"), clip.List(result.Repositories, 10))
		if result.Untried {
			a.out.line("It covers more, which were not tried; name one to try it.")
		}
		return nil
	})
	remove := a.command("delete NAME", "Delete an integration", func(ctx context.Context, args []string) error {
		return a.client.DeleteIntegration(ctx, args[0])
	})
	return group("integration", "Keep credentials for cloning and for pull requests", a.addIntegrationCommand(), list, a.jsonFlag(test), remove)
}

func (a *app) addIntegrationCommand() *cobra.Command {
	var i api.Integration
	var tokenFile, appKeyFile, sshKeyFile, signingKeyFile string
	var replace bool
	cmd := &cobra.Command{
		Use: "add NAME --type TYPE --repo PATTERN", Short: "Store a forge's credential. A token is asked for, or read from standard input or a file", Args: takes(1, 1),
		Example: "  gh auth token | drydock integration add github --type github --repo 'acme/*'",
		RunE: a.connected(func(ctx context.Context, args []string) error {
			for _, secret := range []struct {
				flag, file string
				into       *string
				wanted     bool
			}{
				{"--app-key", appKeyFile, &i.AppKey, false}, {"--ssh-key", sshKeyFile, &i.SSHKey, false}, {"--signing-key", signingKeyFile, &i.SigningKey, false},
				{"--token-file", tokenFile, &i.Token, i.AppID == "" && (sshKeyFile == "" || sshKeyFile == api.NoKey || i.Type != forge.Git)},
			} {
				if secret.file == "" && !secret.wanted {
					continue
				}
				if secret.file == api.NoKey && (secret.into == &i.SSHKey || secret.into == &i.SigningKey) {
					*secret.into = api.NoKey
					continue
				}
				value, err := a.readSecret(secret.file)
				if err != nil {
					return input.Refuse(secret.flag, "%v", err)
				}
				*secret.into = string(value)
			}
			i.Name = args[0]
			_, err := a.client.AddIntegration(ctx, i, replace)
			return offerReplace(err)
		}),
	}
	f := cmd.Flags()
	types := forge.IntegrationTypes()
	f.StringVar(&i.Type, "type", "", strings.Join(types[:len(types)-1], ", ")+" or "+types[len(types)-1])
	f.StringVar(&i.URL, "url", "", "the forge's web address (default: where its makers host it)")
	f.StringVar(&i.API, "api", "", "the API's address, if it is not where that type has it")
	f.StringArrayVar(&i.Repositories, "repo", nil, "the repositories that it is for, like org/repo, org/* or group/**; repeat it for more")
	f.StringVar(&i.Username, "username", "", "the account that goes with the token, where one is needed")
	f.StringVar(&i.Email, "email", "", "the address on its commits (default: its account's)")
	f.StringVar(&tokenFile, "token-file", "", "read the token from this file")
	f.StringVar(&i.AppID, "app-id", "", "a GitHub App's id, in place of a token")
	f.StringVar(&appKeyFile, "app-key", "", "the file with the App's private key")
	f.StringVar(&sshKeyFile, "ssh-key", "", "the file with a private key, for ssh addresses, or none")
	f.StringVar(&signingKeyFile, "signing-key", "", "the file with an ssh private key that signs its commits, or none")
	f.BoolVar(&replace, "replace", false, "replace the integration that has this name, and keep its ssh key and signing key")
	return cmd
}

// offerReplace ends the refusal of a name that is taken with the flag for it. The API cannot know that its caller has flags.
func offerReplace(err error) error {
	if problem.Is(err, http.StatusConflict) {
		return problem.Conflict("%v with --replace", err)
	}
	return err
}
