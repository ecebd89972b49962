// Package admission decides whether a project may have an environment, for a run or a persistent workspace.
//
// Both are described by an order. Settle gives it its own copy of all that it names, so that later edits do
// not touch it. Check then refuses what the project does not have.
package admission

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/template"
)

// Rules are those of one project.
type Rules struct {
	Queries  store.Queries
	Vault    *vault.Vault
	Project  access.Project
	Personal bool // The owner of the data directory has no quota, and may name its disk.
}

// Complete is (*order.Order).Complete for a run, and CompleteEnvironment for a workspace.
type Complete func(*order.Order) input.Problems

// Settle completes a new order, merges into it the templates that it names, pins its documents and holds its
// limits to the quota. It returns the template of its environment, or else of its source.
func (r Rules) Settle(ctx context.Context, o *order.Order, complete Complete) (template.Template, error) {
	if ps := complete(o); len(ps) > 0 {
		r.holdToQuota(&ps, o) // One answer has all that is wrong.
		return template.Template{}, ps
	}
	used, err := catalog.Library{Queries: r.Queries, Project: r.Project.Name}.Resolve(ctx, o)
	if err != nil {
		return used, err
	}
	return used, r.SettleAgain(o, complete)
}

// SettleAgain is Settle for an order that has its copies already, as that of an earlier run has.
func (r Rules) SettleAgain(o *order.Order, complete Complete) error {
	ps := complete(o)
	r.holdToQuota(&ps, o)
	return ps.Err()
}

func (r Rules) holdToQuota(ps *input.Problems, o *order.Order) {
	if !r.Personal {
		r.Project.Quota.Hold(ps, &o.Limits)
	}
}

// RepositoryCeilings returns the highest limits that a run can get from its repository's drydock.yaml.
func (r Rules) RepositoryCeilings() order.Limits {
	if r.Personal {
		return order.RepositoryCeilings
	}
	held, _ := order.RepositoryCeilings.HeldTo(r.Project.Quota.Ceilings())
	return held
}

// Check refuses an order that names a secret that the project lacks, or a new source on the server's own disk.
// An order that follows another has that one's source, which was checked then.
func (r Rules) Check(ctx context.Context, o order.Order, follows bool) error {
	var ps input.Problems
	if from := o.WorkspaceSource; !r.Personal && !follows && (from.NamesPath() || from.Upload != "") {
		uploaded, err := store.UploadedSources.Get(ctx, r.Queries, r.Project.Name, from.Upload)
		if err != nil && !problem.Is(err, http.StatusNotFound) {
			return err
		}
		if !uploaded {
			ps.Add("workspaceSource", "a server does not read its own disk; give a URL, or use the drydock command, which uploads a directory")
		}
	}
	secrets := maps.Collect(o.SecretNames())
	if o.Callback != nil {
		secrets["callback.secret"] = o.Callback.Secret
	}
	for _, field := range slices.Sorted(maps.Keys(secrets)) {
		exists, err := r.Vault.In(r.Queries).Has(ctx, r.Project.Name, secrets[field])
		if err != nil {
			return err
		}
		if !exists {
			ps.Add(field, "there is no secret %q; store it with: drydock secret set %[1]s", input.Clip(secrets[field]))
		}
	}
	return ps.Err()
}
