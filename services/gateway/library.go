package gateway

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/kubernetes"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/etag"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/template"
)

// rawDocument is a body that is YAML or JSON, and has its own id.
type rawDocument struct {
	RawBody []byte `contentType:"application/yaml"`
}

func (g *Gateway) libraryRoutes() {
	reads := func(body *huma.RequestBody, id, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Summary: summary, RequestBody: body, SkipValidateBody: true}
	}
	route(g, access.Read, "GET /v1/providers", huma.Operation{OperationID: "listProviders", Summary: "List the providers, which all projects share"},
		func(ctx context.Context, _ string, _ *none) (*body[[]template.Provider], error) {
			return reply(g.providers(ctx))
		})
	route(g, access.Read, "GET /v1/providers/{name}", huma.Operation{OperationID: "getProvider", Summary: "Read a provider"}, g.getProvider)
	route(g, access.Operator, "POST /v1/providers", conditional(reads(document[template.Provider](g), "saveProvider", "Add a provider, or replace one")),
		func(ctx context.Context, _ string, in *rawDocument) (*body[template.Provider], error) {
			p, err := template.ParseProvider("", in.RawBody)
			if err != nil {
				return nil, err
			}
			return reply(p, g.transactIfUnchanged(ctx, catalog.Providers, access.DefaultProject, p.ID, func(q store.Queries) error {
				return catalog.Providers.Put(ctx, q, access.DefaultProject, p.ID, p)
			}))
		})
	route(g, access.Operator, "DELETE /v1/providers/{name}", conditional(huma.Operation{OperationID: "deleteProvider", Summary: "Delete a provider that nothing uses"}), g.deleteProvider)

	route(g, access.Read, "GET /v1/templates", huma.Operation{OperationID: "listTemplates", Summary: "List the templates, without their files"},
		func(ctx context.Context, project string, _ *none) (*body[[]template.Template], error) {
			all, err := g.library(project).AllTemplates(ctx)
			for i := range all {
				all[i].Files = nil
			}
			return reply(all, err)
		})
	route(g, access.Read, "GET /v1/built-in-templates", huma.Operation{OperationID: "listBuiltInTemplates", Summary: "List the ids of the templates that are Drydock's and not the project's"}, g.listBuiltInTemplates)
	route(g, access.Read, "GET /v1/templates/{name}", huma.Operation{OperationID: "getTemplate", Summary: "Read a template"},
		func(ctx context.Context, project string, in *NamePath) (*tagged[template.Template], error) {
			return readTagged(ctx, g, templateVersions, project, in.Name, func() (template.Template, error) { return g.library(project).Template(ctx, in.Name) })
		})
	route(g, access.Admin, "POST /v1/templates", conditional(reads(document[template.Template](g), "saveTemplate", "Add a template, or replace one")),
		func(ctx context.Context, project string, in *rawDocument) (*body[template.Template], error) {
			return g.saveTemplate(ctx, project, "", in.RawBody)
		})
	route(g, access.Admin, "PUT /v1/templates/{name}", conditional(reads(document[template.Template](g), "putTemplate", "The same, with the id in the path")),
		func(ctx context.Context, project string, in *namedDocument) (*body[template.Template], error) {
			return g.saveTemplate(ctx, project, in.Name, in.RawBody)
		})
	route(g, access.Admin, "DELETE /v1/templates/{name}", conditional(huma.Operation{OperationID: "deleteTemplate", Summary: "Delete a template that nothing uses"}), g.deleteTemplate)

	route(g, access.Read, "GET /v1/documents", huma.Operation{OperationID: "listDocuments", Summary: "List the documents"},
		func(ctx context.Context, project string, _ *none) (*body[[]template.Document], error) {
			all, err := catalog.Documents.Values(ctx, g.Store.Queries, project)
			return reply(slices.DeleteFunc(all, isAttachment), err)
		})
	route(g, access.Read, "GET /v1/documents/{name}", huma.Operation{OperationID: "getDocument", Summary: "Download a document"},
		func(ctx context.Context, project string, in *NamePath) (*huma.StreamResponse, error) {
			d, err := catalog.Documents.Get(ctx, g.Store.Queries, project, in.Name)
			if err != nil {
				return nil, err
			}
			return g.download(ctx, d.ID, d.Ref)
		})
	route(g, access.Admin, "PUT /v1/documents/{name}", conditional(huma.Operation{OperationID: "putDocument", Summary: "Store the body as a document", MaxBodyBytes: template.MaxDocument + 1}), g.putDocument)
	route(g, access.Admin, "DELETE /v1/documents/{name}", conditional(huma.Operation{OperationID: "deleteDocument", Summary: "Delete a document that nothing uses"}),
		func(ctx context.Context, project string, in *NamePath) (*none, error) {
			return nil, g.deleteUnused(ctx, documentVersions, project, order.FileSource{Kind: order.FileDocument, ID: in.Name}, func(q store.Queries) error {
				return catalog.Documents.Delete(ctx, q, project, in.Name)
			})
		})
}

func (g *Gateway) library(project string) catalog.Library {
	return catalog.Library{Queries: g.Store.Queries, Project: project}
}

func (g *Gateway) localProvider() template.Provider {
	return template.Provider{ID: template.Local, Connection: order.Connection{Type: order.Local}, RootPath: g.WorkspaceRoot}
}

func (g *Gateway) providers(ctx context.Context) ([]template.Provider, error) {
	added, err := catalog.Providers.Values(ctx, g.Store.Queries, access.DefaultProject)
	return append([]template.Provider{g.localProvider()}, added...), err
}

func (g *Gateway) getProvider(ctx context.Context, _ string, in *NamePath) (*tagged[template.Provider], error) {
	if in.Name == template.Local { // Nothing can be written in its place.
		return &tagged[template.Provider]{ETag: etag.Quote(template.Local), Body: g.localProvider()}, nil
	}
	return readTagged(ctx, g, catalog.Providers, access.DefaultProject, in.Name, func() (template.Provider, error) {
		return catalog.Providers.Get(ctx, g.Store.Queries, access.DefaultProject, in.Name)
	})
}

func (g *Gateway) saveTemplate(ctx context.Context, project, id string, text []byte) (*body[template.Template], error) {
	t, err := template.Parse("", id, text)
	if err != nil {
		return nil, err
	}
	return reply(t, g.transactIfUnchanged(ctx, templateVersions, project, t.ID, func(q store.Queries) error {
		if _, err := (catalog.Library{Queries: q}).WorkspaceDir(ctx, g.WorkspaceRoot, t); err != nil {
			return err
		}
		p, err := catalog.Library{Queries: q}.Provider(ctx, "providerId", t.ProviderID)
		if err != nil {
			return err
		}
		var ps input.Problems
		placed := t.AsOrder().Sandbox
		p.Place(&ps, "backend", &placed, t.Backend)
		if len(ps) == 0 && p.Type == order.Kubernetes {
			kubernetes.Check(&ps, placed)
		}
		needSecret := func(field, name string) {
			if has, err := g.Vault.In(q).Has(ctx, project, name); !has && err == nil {
				ps.Add(field, "there is no secret %q; store it with: drydock secret set %[1]s", name)
			}
		}
		if name := t.Backend.RegistrySecret; name != "" {
			needSecret("backend.registry_secret", name)
		}
		for field, f := range t.AllFiles {
			switch f.Source.Kind {
			case order.FileSecret:
				needSecret(field+".source.name", f.Source.Name)
			case order.FileDocument:
				if _, err := catalog.Documents.Get(ctx, q, project, f.Source.ID); problem.Refused(err) {
					ps.Add(field+".source.id", "%v; store it with: drydock document add %s FILE", err, f.Source.ID)
				}
			}
		}
		if err := ps.Err(); err != nil {
			return err
		}
		return catalog.Templates.Put(ctx, q, project, t.ID, t)
	}))
}

func inUse(kind, name string, users []string) error {
	if len(users) == 0 {
		return nil
	}
	return problem.Conflict("the %s %q is in use by %s; delete or change that first", kind, name, clip.List(users, 10))
}

func (g *Gateway) deleteProvider(ctx context.Context, _ string, in *NamePath) (*none, error) {
	if in.Name == template.Local {
		return nil, problem.Conflict("the provider %q is built in", template.Local)
	}
	return nil, g.transactIfUnchanged(ctx, catalog.Providers, access.DefaultProject, in.Name, func(q store.Queries) error {
		templates, err := catalog.Templates.Everywhere(ctx, q)
		if err != nil {
			return err
		}
		workspaces, err := catalog.Workspaces.Everywhere(ctx, q)
		if err != nil {
			return err
		}
		users, err := g.triggersOnProvider(ctx, q, in.Name)
		if err != nil {
			return err
		}
		for _, t := range templates {
			if t.Value.ProviderID == in.Name {
				users = append(users, "the template "+t.Name+" of "+t.Project)
			}
		}
		for _, w := range workspaces {
			if w.Value.Provider == in.Name {
				users = append(users, "the workspace "+w.Name+" of "+w.Project)
			}
		}
		if err := inUse("provider", in.Name, users); err != nil {
			return err
		}
		return catalog.Providers.Delete(ctx, q, access.DefaultProject, in.Name)
	})
}

func (g *Gateway) deleteTemplate(ctx context.Context, project string, in *NamePath) (*none, error) {
	return nil, g.transactIfUnchanged(ctx, templateVersions, project, in.Name, func(q store.Queries) error {
		if err := catalog.Templates.Delete(ctx, q, project, in.Name); err != nil {
			if slices.ContainsFunc(template.Shipped(), func(t template.Template) bool { return t.ID == in.Name }) {
				return problem.Conflict("the template %q is built in", in.Name)
			}
			return err
		}
		workspaces, err := catalog.Workspaces.Values(ctx, q, project)
		if err != nil {
			return err
		}
		users, err := g.triggersOnTemplate(ctx, q, project, in.Name)
		if err != nil {
			return err
		}
		for _, w := range workspaces {
			if w.Template == in.Name {
				users = append(users, "the workspace "+cmp.Or(w.Name, w.ID))
			}
		}
		return inUse("template", in.Name, users) // A refusal undoes the deletion.
	})
}

func (g *Gateway) putDocument(ctx context.Context, project string, in *namedBytes) (_ *body[template.Document], err error) {
	var ps input.Problems
	order.CheckName(&ps, "id", in.Name)
	if len(ps) > 0 {
		return nil, ps
	}
	d := template.Document{ID: in.Name}
	if d.Ref, err = blob.Save(ctx, g.Blobs, bytes.NewReader(in.RawBody)); err != nil {
		return nil, err
	}
	return reply(d, g.transactIfUnchanged(ctx, documentVersions, project, d.ID, func(q store.Queries) error {
		return catalog.Documents.Put(ctx, q, project, d.ID, d)
	}))
}

// deleteUnused deletes a document or a secret, unless a trigger or a template names it, or a workspace needs it to wake.
func (g *Gateway) deleteUnused(ctx context.Context, kind versioned, project string, source order.FileSource, remove func(store.Queries) error) error {
	return g.transactIfUnchanged(ctx, kind, project, source.ID+source.Name, func(q store.Queries) error {
		templates, err := catalog.Templates.Values(ctx, q, project)
		if err != nil {
			return err
		}
		workspaces, err := catalog.Workspaces.Values(ctx, q, project)
		if err != nil {
			return err
		}
		users, err := g.triggersOnFile(ctx, q, project, source)
		if err != nil {
			return err
		}
		for _, t := range templates {
			if source.Name != "" && t.Backend.RegistrySecret == source.Name {
				users = append(users, "the template "+t.ID)
			}
			for _, f := range t.AllFiles {
				if f.Source.Kind == source.Kind && f.Source.ID == source.ID && f.Source.Name == source.Name {
					users = append(users, "the template "+t.ID)
				}
			}
		}
		for _, w := range workspaces {
			if slices.Contains(w.Secrets, source.Name) {
				users = append(users, "the workspace "+cmp.Or(w.Name, w.ID))
			}
		}
		if err := inUse(source.Kind, source.ID+source.Name, slices.Compact(users)); err != nil {
			return err
		}
		return remove(q)
	})
}

func (g *Gateway) listBuiltInTemplates(ctx context.Context, project string, _ *none) (*body[[]string], error) {
	own, err := catalog.Templates.Values(ctx, g.Store.Queries, project)
	ids := []string{}
	for _, shipped := range template.Shipped() {
		if !slices.ContainsFunc(own, func(t template.Template) bool { return t.ID == shipped.ID }) {
			ids = append(ids, shipped.ID)
		}
	}
	return reply(ids, err)
}
