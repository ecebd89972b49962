package gateway

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

type listInput struct {
	Status run.Status `query:"status"`
	Agent  string     `query:"agent"`
	Labels []string   `query:"label,explode" maxItems:"16" doc:"name=value. A run must have all that are given."`
	Words  []string   `query:"text,explode" maxItems:"16" doc:"A run's title, agent or source must contain each, in any letter case."`
	Prefix string     `query:"prefix" doc:"The start of the id."`
	Cursor string     `query:"cursor"`
	Limit  int        `query:"limit" minimum:"1" maximum:"500" default:"50"`
}

func (g *Gateway) listRuns(ctx context.Context, project string, in *listInput) (*body[api.RunPage], error) {
	filter := store.Filter{
		Project: project, Status: in.Status, Agent: in.Agent, Words: in.Words, Prefix: in.Prefix, Before: in.Cursor, Limit: in.Limit + 1, Labels: map[string]string{},
	}
	for _, label := range in.Labels {
		name, value, ok := strings.Cut(label, "=")
		if !ok || name == "" {
			return nil, input.Refuse("label", "%q is not a label; write name=value", input.Clip(label))
		}
		if other, repeated := filter.Labels[name]; repeated && other != value {
			filter.Limit = 0 // No run has both.
		}
		filter.Labels[name] = value
	}
	records, err := g.Store.Runs(ctx, filter)
	page := api.RunPage{Runs: []run.Run{}}
	if len(records) > in.Limit {
		records, page.Next = records[:in.Limit], records[in.Limit-1].Run.ID
	}
	for _, r := range records {
		r.Run.ChangedFiles, r.Run.Artifacts, r.Run.Network = []string{}, []run.Artifact{}, nil
		r.Run.LeftOut, r.Run.Conflicts, r.Run.Feedback, r.Run.Said = nil, nil, "", nil
		page.Runs = append(page.Runs, r.Run)
	}
	return reply(page, err)
}

// listPace is the least time between two looks at a list, however many runs there are to announce.
const listPace = 500 * time.Millisecond

func (g *Gateway) followRuns(ctx context.Context, project string, in *listInput) (*huma.StreamResponse, error) {
	_, err := g.listRuns(ctx, project, in) // While a refusal can still be sent.
	return stream(func(s sse) error {
		var news <-chan struct{}
		if signal, unwatch, err := g.Bus.Watch(bus.EventSubject("*", "*")); err == nil { // Without it, rechecking still gets there.
			defer unwatch()
			news = signal
		}
		for sent := ""; ; {
			page, err := g.listRuns(ctx, project, in)
			if err != nil {
				return err
			}
			if version := digest.Of(page.Body); version == sent {
				err = s.keepAlive()
			} else {
				sent, err = version, s.send("0", "page", page.Body)
			}
			if err != nil || !sleep.For(ctx, listPace) {
				return cmp.Or(err, ctx.Err())
			}
			select {
			case <-news:
			case <-ctx.Done():
			case <-time.After(recheck - listPace):
			}
		}
	}), err
}
