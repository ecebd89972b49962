package workspaces

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/admission"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/template"
	"github.com/drydock/drydock/pkg/workspace"
)

const defaultIdle = order.Duration(10 * time.Minute)

// Create makes the workspace that a workspace.Request, in YAML or JSON, asks for, and returns when it is ready.
func (l *Lifecycle) Create(ctx context.Context, project, idempotencyKey string, document []byte) (none workspace.Workspace, err error) {
	var request workspace.Request
	file, err := input.Decode("", document, &request)
	if err != nil {
		return none, err
	}
	d := hosting.Definition{ID: workspace.NewID("ws"), Project: project, Idle: cmp.Or(request.Idle, defaultIdle)}
	var t template.Template
	if request.Run != "" {
		t.StatePath, t.TmpPath = ".drydock-state", ".drydock-tmp" // No template can move these out of the source's way.
		err = l.defineFromRun(ctx, request, &d)
	} else {
		t, err = l.define(ctx, request, &d)
	}
	if ps, ok := errors.AsType[input.Problems](err); ok {
		return none, file.Locate(ps)
	} else if err != nil {
		return none, err
	}
	t.ProviderID, d.StatePath, d.TmpPath = cmp.Or(t.ProviderID, template.Local), cmp.Or(t.StatePath, template.StatePath), cmp.Or(t.TmpPath, template.TmpPath)
	home, err := l.library(project).WorkspaceDir(ctx, l.Root, t)
	if err != nil {
		return none, err
	}
	w := hosting.Record{
		Workspace: workspace.Workspace{
			ID: d.ID, Template: t.ID, Provider: t.ProviderID, Source: d.Order.WorkspaceSource.String(), Parent: request.Run, StatePath: d.StatePath, TmpPath: d.TmpPath,
		},
		Dir: filepath.Join(home, d.ID), Upload: d.Order.WorkspaceSource.Upload, Blobs: d.Order.Documents(),
		Key: hosting.KeyOf(idempotencyKey, document),
	}
	for _, name := range d.Order.SecretNames() {
		w.Secrets = append(w.Secrets, name)
	}
	// A host on our own bus makes it, so a command's own credentials fetch its source.
	return l.establish(ctx, project, w, request.Fork, func(w hosting.Record, base *string) error {
		return l.ask(ctx, w, hosting.AnyHost+"/create", d, base)
	})
}

// define admits a workspace's environment: an order with no task and no agent.
func (l *Lifecycle) define(ctx context.Context, request workspace.Request, d *hosting.Definition) (t template.Template, err error) {
	o := &d.Order
	*o = order.Order{
		Template:  cmp.Or(request.Template, request.TemplateID),
		Overrides: request.Overrides, Services: request.Services, Setup: request.Setup, Limits: request.Limits, Network: request.Network, Secrets: request.Secrets,
	}
	switch {
	case request.WorkspaceSource != nil && request.Variables != nil && (o.Template == "" || request.WorkspaceSource.Type == order.SourceTemplate):
		return t, input.Refuse("variables", "are for the field template; those of a template that is the source go in workspaceSource")
	case request.WorkspaceSource != nil:
		o.WorkspaceSource, o.TemplateVariables = *request.WorkspaceSource, request.Variables
	case o.Template == "":
		return t, input.Refuse("template", "required, unless there is a workspaceSource; list them with: drydock template list")
	default:
		o.WorkspaceSource = order.Source{Type: order.SourceTemplate, TemplateID: o.Template, Variables: request.Variables}
	}
	project, err := l.Store.Project(ctx, d.Project)
	if err != nil {
		return t, err
	}
	rules := admission.Rules{Queries: l.Store.Queries, Vault: l.Vault, Project: project, Personal: l.Personal}
	if t, err = rules.Settle(ctx, o, (*order.Order).CompleteEnvironment); err != nil {
		return t, err
	}
	return t, rules.Check(ctx, *o, false)
}

func (l *Lifecycle) defineFromRun(ctx context.Context, request workspace.Request, d *hosting.Definition) error {
	var ps input.Problems
	ps.Only("", request, "a workspace that opens a run", "run", "name", "ttl", "idle")
	if len(ps) > 0 {
		return ps
	}
	r, err := l.Store.ProjectRun(ctx, d.Project, request.Run)
	if err != nil {
		return err
	}
	change, err := l.changeToOpen(ctx, r)
	if err != nil {
		return err
	}
	d.Order, err = l.Store.Order(ctx, r.Run.ID)
	d.Order.IdempotencyKey, d.Order.Callback, d.Prepared, d.Change = "", nil, r.Prepared, change
	d.Untrusted = r.Rules.Untrusted
	return err
}

// Fork copies a workspace, with its files and its history.
func (l *Lifecycle) Fork(ctx context.Context, project, name, idempotencyKey string, own workspace.Fork) (none workspace.Workspace, err error) {
	parent, err := l.usable(ctx, project, name)
	if err != nil {
		return none, err
	}
	w := parent
	w.ID, w.Parent = workspace.NewID("ws"), parent.ID
	w.Key = hosting.KeyOf(idempotencyKey, parent.ID, own)
	w.Dir = filepath.Join(filepath.Dir(parent.Dir), w.ID)
	return l.establish(ctx, project, w, own, func(w hosting.Record, base *string) error {
		return l.ask(ctx, parent, parent.ID+"/fork?id="+w.ID, nil, base)
	})
}

// establish records a new workspace, has a host make it, and wakes it. After an error nothing is left.
// If the same request has made one before, it returns that.
func (l *Lifecycle) establish(ctx context.Context, project string, w hosting.Record, own workspace.Fork, build func(hosting.Record, *string) error) (none workspace.Workspace, err error) {
	var ps input.Problems
	if own.Name != "" {
		order.CheckName(&ps, "name", own.Name)
	}
	if strings.HasPrefix(own.Name, "ws_") {
		ps.Add("name", "cannot start with ws_, as ids do")
	}
	if len(ps) > 0 {
		return none, ps
	}
	// With no server, nothing may have come by to free the name.
	if holder, err := l.library(project).Workspace(ctx, own.Name); err == nil && isToBeDeleted(holder) {
		if err := l.erase(ctx, project, holder); err != nil {
			return none, err
		}
	}
	w.Name, w.Phase, w.CreatedAt, w.ExpiresAt = own.Name, workspace.Pending, time.Now().UTC(), time.Time{}
	var earlier hosting.Record
	err = l.Store.Transact(ctx, func(q store.Queries) (err error) {
		if earlier, err = madeByKey(ctx, q, project, w.Key); err != nil || earlier.ID != "" {
			return err
		}
		return l.record(ctx, q, project, w)
	})
	switch {
	case err != nil:
		return none, err
	case earlier.Phase == workspace.Pending:
		return none, problem.Conflict("the same request is still creating %s; wait for it, or delete it if it has failed", earlier.ID)
	case earlier.ID != "":
		return l.show(ctx, earlier), nil
	}
	if err = build(w, &w.BaseCommit); err == nil {
		w.Phase = workspace.Suspended
		if own.TTL > 0 {
			w.ExpiresAt = time.Now().UTC().Add(time.Duration(own.TTL))
		}
		err = catalog.Workspaces.Put(context.WithoutCancel(ctx), l.Store.Queries, project, w.ID, w)
	}
	if err != nil {
		return none, errors.Join(err, l.erase(ctx, project, w))
	}
	if l.ask(ctx, w, w.ID+"/wake", nil, nil) == nil { // If it does not wake now, its first call will say why.
		w.Phase = workspace.Running
	}
	return w.Workspace, nil
}

// madeByKey returns the workspace that has a Key, or else a zero one.
func madeByKey(ctx context.Context, q store.Queries, project, key string) (none hosting.Record, err error) {
	if key == "" {
		return none, nil
	}
	all, err := catalog.Workspaces.Values(ctx, q, project)
	for _, w := range all {
		if w.Key == key && !isToBeDeleted(w) {
			return w, nil
		}
	}
	return none, err
}

// record stores a new workspace, if the project has room for it and its name is free.
func (l *Lifecycle) record(ctx context.Context, q store.Queries, project string, w hosting.Record) error {
	if err := l.hasRoom(ctx, q, project); err != nil {
		return err
	}
	if w.Name != "" {
		if other, err := catalog.Names.Get(ctx, q, project, w.Name); !problem.Refused(err) {
			return cmp.Or(err, error(problem.Conflict("name: %s is already called %q", other, w.Name)))
		}
		if err := catalog.Names.Put(ctx, q, project, w.Name, w.ID); err != nil {
			return err
		}
	}
	return catalog.Workspaces.Put(ctx, q, project, w.ID, w)
}

func (l *Lifecycle) hasRoom(ctx context.Context, q store.Queries, project string) error {
	p, err := q.Project(ctx, project)
	if err != nil || l.Personal {
		return err
	}
	count, err := catalog.Workspaces.Count(ctx, q, project)
	if limit := cmp.Or(p.Quota.Workspaces, access.DefaultWorkspaces); count >= limit {
		return problem.Conflict("the project has its quota of %d workspaces; delete one first", limit)
	}
	return err
}
