package gateway

import (
	"context"
	"log/slog"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
)

func (g *Gateway) overviewRoutes() {
	route(g, access.Read, "GET /v1/overview", huma.Operation{OperationID: "overview", Summary: "The queue, and sums of runs' statuses, times and costs over time"}, g.overview)
	route(g, access.Operator, "GET /v1/workers", huma.Operation{OperationID: "listWorkers", Summary: "List the processes that take tasks"},
		func(ctx context.Context, _ string, _ *none) (*body[[]bus.Presence], error) {
			return reply(g.Bus.Workers(ctx))
		})
}

type overviewInput struct {
	Periods int `query:"periods" minimum:"1" maximum:"400" default:"30"`
	Hours   int `query:"hours" minimum:"1" maximum:"168" default:"24" doc:"The length of a period."`
	Offset  int `query:"offset" minimum:"-12" maximum:"14" doc:"The hours that your time zone is ahead of UTC, so that days start at your midnight."`
}

func (g *Gateway) overview(ctx context.Context, project string, in *overviewInput) (_ *body[api.Overview], err error) {
	var o api.Overview
	if o.Counting, err = g.Store.Tally(ctx); err != nil {
		return nil, err
	}
	loads, err := g.Store.Loads(ctx)
	if err != nil {
		return nil, err
	}
	for _, l := range loads {
		if l.Project == project {
			o.Queued, o.Active = l.Queued, l.Active
		}
	}
	length, offset := time.Duration(in.Hours)*time.Hour, time.Duration(in.Offset)*time.Hour
	since := time.Now().Add(offset).Truncate(length).Add(-offset - time.Duration(in.Periods-1)*length)
	o.Periods, err = g.Store.Periods(ctx, project, since, length, in.Periods)
	return reply(o, err)
}

// KeepTallying counts runs as they end, so that the overview never has many left to count.
func (g *Gateway) KeepTallying(ctx context.Context) {
	for {
		more, err := g.Store.Tally(ctx)
		pause := 10 * time.Second
		if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not count runs for the overview", "error", err)
		} else if more {
			pause = 50 * time.Millisecond // Other writers get their turn.
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}
