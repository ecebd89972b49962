package workspaces

import (
	"context"
	"net/url"

	"github.com/drydock/drydock/internal/admission"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

// Pull merges another revision of a workspace's source into it, as a session's turn.
func (l *Lifecycle) Pull(ctx context.Context, project, name, session string, to order.Revision) (pulled workspace.Pulled, err error) {
	w, err := l.usable(ctx, project, name)
	if err != nil {
		return pulled, err
	}
	if err := l.admitUpload(ctx, project, to.Upload); err != nil {
		return pulled, err
	}
	if err := l.ask(ctx, w, w.ID+"/pull?session="+url.QueryEscape(session), to, &pulled); err != nil {
		return pulled, err
	}
	ctx = context.WithoutCancel(ctx)
	return pulled, l.Store.Transact(ctx, func(q store.Queries) error {
		w, err := catalog.Workspaces.Get(ctx, q, project, w.ID)
		if err != nil {
			return err
		}
		w.BaseCommit = pulled.To
		if to.Upload != nil {
			w.Source, w.Upload = to.Upload.String(), to.Upload.Upload
		}
		return catalog.Workspaces.Put(ctx, q, project, w.ID, w)
	})
}

// admitUpload refuses a source, if there is one, that the project has not uploaded.
func (l *Lifecycle) admitUpload(ctx context.Context, project string, uploaded *order.Source) error {
	if uploaded == nil {
		return nil
	}
	p, err := l.Store.Project(ctx, project)
	if err != nil {
		return err
	}
	rules := admission.Rules{Queries: l.Store.Queries, Vault: l.Vault, Project: p, Personal: l.Personal}
	return rules.Check(ctx, order.Order{WorkspaceSource: *uploaded}, false)
}
