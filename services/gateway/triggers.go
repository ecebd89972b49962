package gateway

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/integration"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
)

func (g *Gateway) triggerRoutes() {
	g.webhookRoutes()
	route(g, access.Admin, "POST /v1/triggers", conditional(huma.Operation{
		OperationID: "addTrigger", Summary: "Add a trigger. A secret that is made for it is shown this once", DefaultStatus: http.StatusCreated,
		RequestBody: document[trigger.Trigger](g), SkipValidateBody: true,
	}), func(ctx context.Context, project string, in *rawDocument) (*body[trigger.Trigger], error) {
		return reply(g.saveTrigger(ctx, project, "", in.RawBody, false))
	})
	route(g, access.Admin, "PUT /v1/triggers/{name}", conditional(huma.Operation{
		OperationID: "putTrigger", Summary: "Add or replace a trigger. It keeps its secret unless it is given another", RequestBody: document[trigger.Trigger](g), SkipValidateBody: true,
	}), func(ctx context.Context, project string, in *putTriggerInput) (*body[trigger.Trigger], error) {
		return reply(g.saveTrigger(ctx, project, in.Name, in.RawBody, in.Edited))
	})
	route(g, access.Read, "GET /v1/triggers", huma.Operation{OperationID: "listTriggers", Summary: "List triggers"},
		func(ctx context.Context, project string, _ *none) (*body[[]trigger.Trigger], error) {
			all, err := integration.Triggers.List(ctx, g.Vault, project)
			for i, t := range all {
				all[i] = t.Redacted()
			}
			return reply(all, err)
		})
	route(g, access.Read, "GET /v1/triggers/{name}", huma.Operation{OperationID: "getTrigger", Summary: "Read a trigger, without its secret"},
		func(ctx context.Context, project string, in *NamePath) (*tagged[trigger.Trigger], error) {
			return readTagged(ctx, g, integration.Triggers, project, in.Name, func() (trigger.Trigger, error) {
				t, err := integration.Triggers.Get(ctx, g.Vault, project, in.Name)
				return t.Redacted(), err
			})
		})
	route(g, access.Admin, "DELETE /v1/triggers/{name}", conditional(huma.Operation{OperationID: "deleteTrigger", Summary: "Delete a trigger and its deliveries"}),
		func(ctx context.Context, project string, in *NamePath) (*none, error) {
			return nil, g.transactIfUnchanged(ctx, integration.Triggers, project, in.Name, func(q store.Queries) error {
				if err := integration.Triggers.Delete(ctx, g.Vault.In(q), project, in.Name); err != nil {
					return err
				}
				if err := integration.Wirings.Delete(ctx, g.Vault.In(q), project, in.Name); err != nil && !problem.Is(err, http.StatusNotFound) {
					return err
				}
				return q.DeleteDeliveries(ctx, project, in.Name, "")
			})
		})
	route(g, access.Read, "GET /v1/triggers/{name}/deliveries", huma.Operation{OperationID: "listDeliveries", Summary: "List what became of recent deliveries, newest first"}, g.listDeliveries)
	route(g, access.Admin, "POST /v1/triggers/{name}/test", huma.Operation{OperationID: "testTrigger", Summary: "Show what a payload would start, and start nothing", SkipValidateBody: true}, g.testTrigger)
	route(g, access.Public, "POST /hooks/{trigger}", huma.Operation{
		OperationID: "hook", Summary: "Take a signed webhook", DefaultStatus: http.StatusAccepted, SkipValidateBody: true, BodyReadTimeout: 15 * time.Second,
	}, g.hook)
}

type putTriggerInput struct {
	NamePath
	Edited  bool   `query:"edited" doc:"The body is an edit of what GET gave. A URL that is as GET showed it keeps the credential and the query that GET left out."`
	RawBody []byte `contentType:"application/yaml"`
}

// addresses returns the URLs of an order that redacting it can change.
func addresses(o *order.Order) []*string {
	all := []*string{&o.WorkspaceSource.Repository, &o.WorkspaceSource.URL}
	if o.Callback != nil {
		all = append(all, &o.Callback.URL)
	}
	for _, f := range o.Files {
		all = append(all, &f.Source.URL)
	}
	return all
}

// unredact puts back in an edited trigger what its editor was not shown of the stored one.
func unredact(edited *trigger.Trigger, stored trigger.Trigger) {
	shown, whole := stored.Redacted(), addresses(&stored.Order)
	hidden := map[string][]string{} // Two URLs can differ only in what is hidden, and then keep their order.
	for i, address := range addresses(&shown.Order) {
		hidden[*address] = append(hidden[*address], *whole[i])
	}
	for _, address := range addresses(&edited.Order) {
		if was := hidden[*address]; len(was) > 0 {
			hidden[*address] = was[1:]
			*address = was[0]
		}
	}
}

// saveTrigger replaces the trigger with a name, or with none creates one.
func (g *Gateway) saveTrigger(ctx context.Context, project, name string, data []byte, edited bool) (t trigger.Trigger, err error) {
	file, err := input.Decode("", data, &t)
	if err != nil {
		return t, err
	}
	var i forge.Integration
	t.Name, t.Hook = cmp.Or(name, t.Name), ""
	if t.Integration != "" {
		if i, err = integration.Stored.Get(ctx, g.Vault, project, t.Integration); problem.Is(err, http.StatusNotFound) {
			return t, input.Refuse("integration", "%v; add it with: drydock integration add", err)
		} else if err != nil {
			return t, err
		}
	}
	if err := file.Locate(t.Complete(i.Type)); err != nil {
		return t, err
	}
	var made string
	err = g.transactIfUnchanged(ctx, integration.Triggers, project, t.Name, func(q store.Queries) error {
		vault := g.Vault.In(q)
		old, err := integration.Triggers.Get(ctx, vault, project, t.Name)
		if err := refuseExisting("a trigger", t.Name, err); err != nil && name == "" {
			return err
		}
		if edited {
			unredact(&t, old)
		}
		if t.Kind != trigger.Cron {
			t.Hook, t.Secret = trigger.HookPath(project, t.Name), cmp.Or(t.Secret, old.Secret)
			if t.Secret == "" {
				made = trigger.NewSecret()
				t.Secret = made
			}
		}
		if err := integration.Triggers.Put(ctx, vault, project, t.Name, t); err != nil {
			return err
		}
		if err := q.DeleteDeliveries(ctx, project, t.Name, api.DeliveryScheduled); err != nil {
			return err
		}
		return integration.Schedule(ctx, q, project, t, time.Now())
	})
	t = t.Redacted()
	t.Secret = made
	return t, err
}

type deliveriesInput struct {
	NamePath
	Limit int `query:"limit" minimum:"1" maximum:"500" default:"50"`
}

func (g *Gateway) listDeliveries(ctx context.Context, project string, in *deliveriesInput) (*body[[]api.Delivery], error) {
	if _, err := integration.Triggers.Get(ctx, g.Vault, project, in.Name); err != nil {
		return nil, err
	}
	return reply(g.Store.Deliveries(ctx, project, in.Name, in.Limit))
}

type testTriggerInput struct {
	NamePath
	Event   string `query:"event" doc:"The forge's name for the event, as in its header. GitLab needs none."`
	RawBody []byte `contentType:"application/octet-stream"`
}

func (g *Gateway) testTrigger(ctx context.Context, project string, in *testTriggerInput) (*body[trigger.Decision], error) {
	t, err := integration.Triggers.Get(ctx, g.Vault, project, in.Name)
	if err != nil {
		return nil, err
	}
	occasion := trigger.Occasion{Time: time.Now(), Name: in.Event, Body: in.RawBody}
	if t.Kind == trigger.Cron {
		occasion = trigger.Scheduled(t.Next(occasion.Time))
	} else if f := forge.Of(t.Kind); t.FromForge() && !f.EventInPayload && in.Event == "" {
		return nil, input.Refuse("event", "required; write what the webhook's %s header says", f.EventHeaders[0])
	}
	site, err := integration.SiteOf(ctx, g.Vault, g.Guard, &g.apps, project, t)
	if err != nil {
		return nil, err
	}
	decision, err := t.Decide(ctx, site, occasion)
	if !problem.Refused(err) {
		err = integration.Problem(site.Integration, err)
	}
	if decision.Order != nil {
		decision.Order = new(decision.Order.Redacted())
	}
	return reply(decision, err)
}

type hookInput struct {
	Trigger string `path:"trigger" doc:"The project, a dot, and the trigger's name."`
	RawBody []byte `contentType:"application/octet-stream"`
	header  http.Header
}

// Resolve implements huma.Resolver. Each forge has headers of its own.
func (in *hookInput) Resolve(hc huma.Context) []error {
	in.header = http.Header{}
	hc.EachHeader(in.header.Add)
	return nil
}

// hook only stores a webhook: a forge gives up after a few seconds, and most never send it again.
func (g *Gateway) hook(ctx context.Context, _ string, in *hookInput) (*body[api.Delivery], error) {
	project, name, dotted := strings.Cut(in.Trigger, ".")
	if !dotted {
		project, name = access.DefaultProject, in.Trigger
	}
	t, err := integration.Triggers.Get(ctx, g.Vault, project, name)
	if err != nil {
		return nil, err
	}
	occasion, err := t.Accept(in.header, in.RawBody, time.Now())
	if err != nil {
		if noteErr := integration.Refuse(ctx, g.Store.Queries, project, t, err, time.Now()); noteErr != nil {
			slog.WarnContext(ctx, "could not note a refused webhook", "trigger", t.Name, "error", noteErr)
		}
		return nil, err
	}
	d, err := integration.Deliver(ctx, g.Store.Queries, project, t, occasion)
	if err == nil {
		soon, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = bus.Delivered.Ask(soon, g.Bus, none{}) // A scheduler that misses this finds it on its next pass.
	}
	return reply(d, err)
}
