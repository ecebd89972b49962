package gateway

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/template"
	"github.com/drydock/drydock/pkg/workspace"
)

const defaultIdle = order.Duration(10 * time.Minute)

func (g *Gateway) createWorkspace(ctx context.Context, project string, in *rawDocument) (*body[workspace.Workspace], error) {
	var request workspace.Request
	file, err := input.Decode("", in.RawBody, &request)
	if err != nil {
		return nil, err
	}
	d := workspace.Definition{ID: workspace.NewID("ws"), Project: project, Idle: cmp.Or(request.Idle, defaultIdle)}
	var t template.Template
	if request.Run != "" {
		t.StatePath, t.TmpPath = ".drydock-state", ".drydock-tmp" // No template can move these out of the source's way.
		err = g.defineFromRun(ctx, request, &d)
	} else {
		t, err = g.define(ctx, request, &d)
	}
	if ps, ok := errors.AsType[input.Problems](err); ok {
		return nil, file.Locate(ps)
	} else if err != nil {
		return nil, err
	}
	t.ProviderID, d.StatePath, d.TmpPath = cmp.Or(t.ProviderID, template.Local), cmp.Or(t.StatePath, template.StatePath), cmp.Or(t.TmpPath, template.TmpPath)
	home, err := g.home(ctx, g.Store.Queries, t)
	if err != nil {
		return nil, err
	}
	w := workspace.Record{
		Workspace: workspace.Workspace{
			ID: d.ID, Template: t.ID, Provider: t.ProviderID, Source: d.Order.WorkspaceSource.String(), Parent: request.Run, StatePath: d.StatePath, TmpPath: d.TmpPath,
		},
		Dir: filepath.Join(home, d.ID), Upload: d.Order.WorkspaceSource.Upload, Blobs: d.Order.Documents(),
	}
	for _, name := range d.Order.SecretNames() {
		w.Secrets = append(w.Secrets, name)
	}
	// A host on our own bus makes it, so a command's own credentials fetch its source.
	return g.establish(ctx, project, w, request.Fork, func(w workspace.Record, base *string) error {
		return g.ask(ctx, w, workspace.AnyHost+"/create", d, base)
	})
}

// define makes a workspace's order, which has all but a task and an agent.
func (g *Gateway) define(ctx context.Context, request workspace.Request, d *workspace.Definition) (t template.Template, err error) {
	o := &d.Order
	*o = order.Order{
		TaskPrompt: "Work in a workspace.", Agent: order.Agent{Type: order.AgentCommand, Command: order.Shell("true")}, Template: cmp.Or(request.Template, request.TemplateID),
		Overrides: request.Overrides, Setup: request.Setup, Limits: request.Limits, Network: request.Network, Secrets: request.Secrets,
	}
	switch {
	case request.WorkspaceSource != nil && request.Variables != nil:
		return t, input.Refuse("variables", "are for a template that is the source; move them into workspaceSource, or remove that")
	case request.WorkspaceSource != nil:
		o.WorkspaceSource = *request.WorkspaceSource
	case o.Template == "":
		return t, input.Refuse("template", "required, unless there is a workspaceSource; list them with: drydock template list")
	default:
		o.WorkspaceSource = order.Source{Type: order.SourceTemplate, TemplateID: o.Template, Variables: request.Variables}
	}
	if err := o.Complete().Err(); err != nil {
		return t, err
	}
	if t, err = g.library(d.Project).Resolve(ctx, o); err != nil {
		return t, err
	}
	ps := o.Complete()
	from := o.WorkspaceSource
	if !g.Personal {
		p, err := g.Store.Project(ctx, d.Project)
		p.Quota.Hold(&ps, &o.Limits)
		if err != nil {
			return t, err
		}
		if uploaded, _ := store.UploadedSources.Get(ctx, g.Store.Queries, d.Project, from.Upload); !uploaded && (from.NamesPath() || from.Upload != "") {
			ps.Add("workspaceSource", "a server does not read its own disk; give a URL, or use the drydock command, which uploads a directory")
		}
	}
	for field, name := range o.SecretNames() {
		if has, err := g.Vault.Has(ctx, d.Project, name); !has && err == nil {
			ps.Add(field, "there is no secret %q; store it with: drydock secret set %[1]s", name)
		}
	}
	return t, ps.Err()
}

func (g *Gateway) defineFromRun(ctx context.Context, request workspace.Request, d *workspace.Definition) error {
	var ps input.Problems
	ps.Only("", request, "a workspace that opens a run", "run", "name", "ttl", "idle")
	if len(ps) > 0 {
		return ps
	}
	r, err := g.Store.ProjectRun(ctx, d.Project, request.Run)
	if err != nil {
		return err
	}
	if !r.Run.Kept {
		return problem.Conflict("%s is %s and its workspace is not kept; use keep: always, or put its change in a checkout with: drydock apply %[1]s", r.Run.ID, r.Run.Status)
	}
	d.Order, err = g.Store.Order(ctx, r.Run.ID)
	d.Order.IdempotencyKey, d.Order.Callback, d.Prepared, d.Change = "", nil, r.Prepared, r.Work().Change
	d.Untrusted = r.Rules.Untrusted
	return err
}
