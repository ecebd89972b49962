package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/template"
)

func loadTemplate(path string) (template.Template, error) {
	data, err := readFile(path)
	if err != nil {
		return template.Template{}, err
	}
	t, err := template.Parse(path, "", data)
	if err != nil {
		return t, err
	}
	return t, t.Backend.Anchor("backend", filepath.Dir(path))
}

func (a *app) templateCommand() *cobra.Command {
	add := a.command("add FILE", "Store a template, in place of any with its id", func(ctx context.Context, args []string) error {
		t, err := loadTemplate(args[0])
		if err != nil {
			return err
		}
		return a.client.SaveTemplate(ctx, t)
	})
	add.Aliases = []string{"create", "set"}
	list := listCommand(a, "List the templates", (*client.Client).Templates, "TEMPLATE PROVIDER VARIABLES DESCRIPTION", func(t template.Template) []string {
		var names []string
		for _, v := range t.Variables {
			names = append(names, v.Name)
		}
		return []string{t.ID, t.ProviderID, strings.Join(names, ","), t.Description}
	})
	show := a.command("show ID", "Print a template as JSON, which add can read", func(ctx context.Context, args []string) error {
		t, err := a.client.Template(ctx, args[0])
		return a.jsonIf(err, t)
	})
	remove := a.command("delete ID", "Delete a template that nothing uses", func(ctx context.Context, args []string) error {
		return a.client.DeleteTemplate(ctx, args[0])
	})
	return group("template", "Manage what workspaces and runs are made from", add, list, a.jsonFlag(show), remove)
}

func (a *app) providerCommand() *cobra.Command {
	var p template.Provider
	add := a.command("add ID", "Store a provider, in place of any with its id", func(ctx context.Context, args []string) (err error) {
		p.ID = args[0]
		if remote() == "" && p.RootPath != "" {
			if p.RootPath, err = filepath.Abs(p.RootPath); err != nil {
				return err
			}
		}
		return a.client.SaveProvider(ctx, p)
	})
	add.Flags().StringVar(&p.Type, "type", template.Local, "local, docker or kubernetes")
	flags := add.Flags()
	flags.StringVar(&p.RootPath, "root-path", "", "local: the directory that holds its workspaces")
	flags.StringVar(&p.DefaultImage, "default-image", "", "the image for orders and templates that name none")
	flags.StringVar(&p.RuntimeClass, "runtime-class", "", "an OCI runtime or a RuntimeClass, such as runsc")
	flags.StringVar(&p.Host, "host", "", "docker: the engine, as unix:///path or tcp://host:port")
	flags.StringVar(&p.CertPath, "cert-path", "", "docker: the workers' directory with ca.pem, cert.pem and key.pem")
	flags.StringArrayVar(&p.AllowMounts, "allow-mounts", nil, "docker: a directory of the engine's host that templates may mount")
	flags.BoolVar(&p.AllowBuilds, "allow-builds", false, "docker: let a server's orders bring a Dockerfile")
	flags.StringVar(&p.Kubeconfig, "kubeconfig", "", "kubernetes: a file on the workers")
	flags.StringVar(&p.KubeContext, "kube-context", "", "kubernetes: a context of that file")
	flags.StringVar(&p.Namespace, "namespace", "", "kubernetes: where the Pods go")
	flags.StringVar(&p.RuntimeImage, "runtime-image", "", "kubernetes: Drydock's own image")
	flags.StringSliceVar(&p.PullSecrets, "pull-secrets", nil, "kubernetes: the namespace's Secrets for pulling images")
	flags.StringSliceVar(&p.AllowVolumes, "allow-volumes", nil, "kubernetes: the claims, ConfigMaps and Secrets that templates may mount")
	flags.BoolVar(&p.AllowOpenNetwork, "allow-open-network", false, "kubernetes: start agents even where NetworkPolicies are not enforced")
	list := listCommand(a, "List the providers", (*client.Client).Providers, "PROVIDER TYPE PLACE", func(p template.Provider) []string {
		return []string{p.ID, p.Type, cmp.Or(p.RootPath, p.Host, p.Namespace)}
	})
	remove := a.command("delete ID", "Delete a provider that nothing uses", func(ctx context.Context, args []string) error {
		return a.client.DeleteProvider(ctx, args[0])
	})
	return group("provider", "Manage where sandboxes run and workspaces are kept", add, list, remove)
}

func (a *app) documentCommand() *cobra.Command {
	add := a.command("add ID FILE", "Store a file, or standard input for -, in place of any document with that id", func(ctx context.Context, args []string) (err error) {
		f := os.Stdin
		if args[1] != "-" {
			if f, err = os.Open(args[1]); err != nil {
				return input.Refuse("FILE", "%v", err)
			}
			defer f.Close()
		}
		content, err := io.ReadAll(io.LimitReader(f, template.MaxDocument+1))
		if err != nil {
			return err
		}
		if len(content) > template.MaxDocument {
			return input.Refuse("FILE", "a document can be %d MiB; give a larger file by url", template.MaxDocument>>20)
		}
		return a.client.SaveDocument(ctx, args[0], content)
	})
	list := listCommand(a, "List the documents", (*client.Client).Documents, "DOCUMENT SIZE", func(d template.Document) []string {
		return []string{d.ID, humanize.IBytes(uint64(d.Size))}
	})
	show := a.command("show ID", "Print a document", func(ctx context.Context, args []string) error {
		content, err := a.client.Document(ctx, args[0])
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(a.out.guarded(), content)
		return err
	})
	remove := a.command("delete ID", "Delete a document that nothing uses", func(ctx context.Context, args []string) error {
		return a.client.DeleteDocument(ctx, args[0])
	})
	return group("document", "Keep texts and files for templates and orders to use", add, list, show, remove)
}
