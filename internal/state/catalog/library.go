// Package catalog is a project's stored providers, templates, documents and workspaces, and how an
// order takes its own copy of those that it names.
package catalog

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/template"
)

// The kinds. Providers name places on the server, so they are the operator's, and every project sees them.
const (
	Providers  store.Kind[template.Provider] = "provider"
	Templates  store.Kind[template.Template] = "template"
	Documents  store.Kind[template.Document] = "document"
	Workspaces store.Kind[hosting.Record]    = "workspace"
	// Names holds the id of each workspace that has a name.
	Names store.Kind[string] = "workspace name"
)

// Library is one project's.
type Library struct {
	store.Queries
	Project string
}

// AllTemplates lists the project's templates, and the shipped ones that it has not replaced.
func (l Library) AllTemplates(ctx context.Context) ([]template.Template, error) {
	all, err := Templates.Values(ctx, l.Queries, l.Project)
	all = append(all, template.Shipped()...)
	slices.SortStableFunc(all, func(a, b template.Template) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b template.Template) bool { return a.ID == b.ID }), err
}

// Template reads one of those.
func (l Library) Template(ctx context.Context, id string) (template.Template, error) {
	t, err := Templates.Get(ctx, l.Queries, l.Project, id)
	if !problem.Is(err, http.StatusNotFound) {
		return t, err
	}
	all, err := l.AllTemplates(ctx)
	if err != nil {
		return t, err
	}
	var ids []string
	for _, t := range all {
		ids = append(ids, t.ID)
		if t.ID == id {
			return t, nil
		}
	}
	return t, problem.New(http.StatusNotFound, "there is no template %q; %s", input.Clip(id), input.Suggest(id, ids))
}

// Resolve merges into a complete order the templates that it names, and pins its documents. It returns
// the template of its environment, or else of its source. The order must be completed again.
func (l Library) Resolve(ctx context.Context, o *order.Order) (used template.Template, err error) {
	var ps input.Problems
	find := func(field, id string) (t template.Template) {
		var findErr error
		if t, findErr = l.Template(ctx, id); problem.Refused(findErr) {
			ps.Add(field, "%v", findErr)
		} else {
			err = cmp.Or(err, findErr)
		}
		return t
	}
	from := &o.WorkspaceSource
	// A source that has its files is a copy already, as in an order that is being run again.
	fresh := from.Type == order.SourceTemplate && from.Files == nil
	if o.Template != "" && !o.TemplateMerged && (!fresh || o.Template != from.TemplateID) {
		if used = find("template", o.Template); used.ID != "" {
			used.Extend(o, &ps)
		}
	}
	o.TemplateMerged = o.Template != ""
	if fresh {
		if t := find("workspaceSource.templateId", from.TemplateID); t.ID != "" {
			t.Start(o, &ps)
			if used.ID == "" {
				used = t
			}
		}
	}
	if err != nil {
		return used, err
	}
	if err := l.place(ctx, o, &ps); err != nil {
		return used, err
	}
	if err := l.Pin(ctx, o, &ps); err != nil {
		return used, err
	}
	return used, ps.Err()
}

// Provider reads a provider. One that is missing is a problem with field.
func (l Library) Provider(ctx context.Context, field, id string) (template.Provider, error) {
	if id == template.Local {
		return template.Provider{ID: id, Connection: order.Connection{Type: order.Local}}, nil
	}
	all, err := Providers.Values(ctx, l.Queries, access.DefaultProject)
	ids := []string{template.Local}
	for _, p := range all {
		ids = append(ids, p.ID)
		if p.ID == id {
			return p, nil
		}
	}
	return template.Provider{}, cmp.Or(err, input.Refuse(field, "there is no provider %q; %s", input.Clip(id), input.Suggest(id, ids)))
}

// place gives an order its copy of its provider and of its template's backend, in place of any that
// it gave: they reach the engine's host, so an order is never taken at its word.
func (l Library) place(ctx context.Context, o *order.Order, ps *input.Problems) (err error) {
	var t template.Template
	if id := cmp.Or(o.Template, o.WorkspaceSource.TemplateID); id != "" {
		if t, err = l.Template(ctx, id); problem.Refused(err) {
			t = template.Template{}
		} else if err != nil {
			return err
		}
	}
	p, err := l.Provider(ctx, "sandbox.provider", cmp.Or(o.Sandbox.Provider, t.ProviderID, template.Local))
	if err == nil {
		t.Backend.BasePath = ""
		p.Place(ps, "sandbox", &o.Sandbox, t.Backend)
	}
	return err
}

// Pin sets the digest of each document that an order names, in place of any that it gave.
func (l Library) Pin(ctx context.Context, o *order.Order, ps *input.Problems) error {
	missing := map[string]string{}
	for field, f := range o.Files {
		if f.Source.Kind != order.FileDocument {
			continue
		}
		d, err := Documents.Get(ctx, l.Queries, l.Project, f.Source.ID)
		f.Source.SHA256 = d.SHA256
		if problem.Refused(err) {
			missing[field] = f.Source.ID
		} else if err != nil {
			return err
		}
	}
	for _, field := range slices.Sorted(maps.Keys(missing)) {
		ps.Add(field+".source.id", "there is no document %q; store it with: drydock document add %[1]s FILE", missing[field])
	}
	return nil
}

// Workspace reads a workspace by its id or its name.
func (l Library) Workspace(ctx context.Context, name string) (hosting.Record, error) {
	id, err := Names.Get(ctx, l.Queries, l.Project, name)
	if problem.Refused(err) {
		id = name
	} else if err != nil {
		return hosting.Record{}, err
	}
	return Workspaces.Get(ctx, l.Queries, l.Project, id)
}

// WorkspaceDir returns the directory in which a template's workspaces go. One in the data directory is relative
// to root, its directory of workspaces, so that it follows a move or a copy.
func (l Library) WorkspaceDir(ctx context.Context, root string, t template.Template) (string, error) {
	p, err := l.Provider(ctx, "providerId", t.ProviderID)
	if err != nil {
		return "", err
	}
	p.RootPath = cmp.Or(p.RootPath, root) // A container's files are elsewhere, but not its history.
	dir, err := p.Dir(t.Backend)
	if err != nil {
		return "", err
	}
	if below, err := filepath.Rel(root, dir); err == nil && filepath.IsLocal(below) {
		return below, nil
	}
	return dir, nil
}
