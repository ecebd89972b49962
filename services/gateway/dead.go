package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

type letterPath struct {
	ID uint64 `path:"id"`
}

type lettersInput struct {
	After uint64 `query:"after" doc:"The last id of the page before."`
}

func (g *Gateway) deadLetterRoutes() {
	route(g, access.Operator, "GET /v1/dead-letters", huma.Operation{OperationID: "listDeadLetters", Summary: "List up to 100 published messages that were refused, oldest first"},
		func(ctx context.Context, _ string, in *lettersInput) (*body[[]api.DeadLetter], error) {
			b, err := g.BusOf(store.ServerOwner)
			if err != nil {
				return nil, err
			}
			letters, err := b.DeadLetters(ctx, in.After, 100)
			page := []api.DeadLetter{}
			for _, letter := range letters {
				page = append(page, letter.DeadLetter)
			}
			return reply(page, err)
		})
	route(g, access.Operator, "GET /v1/dead-letters/{id}", huma.Operation{OperationID: "getDeadLetter", Summary: "Read a dead letter"},
		onLetter(g, func(_ context.Context, _ *bus.Bus, letter bus.DeadLetter) (*body[api.DeadLetter], error) {
			return reply(letter.DeadLetter, nil)
		}))
	route(g, access.Operator, "DELETE /v1/dead-letters/{id}", huma.Operation{OperationID: "deleteDeadLetter", Summary: "Delete a dead letter"},
		onLetter(g, func(ctx context.Context, b *bus.Bus, letter bus.DeadLetter) (*none, error) {
			return nil, b.DeleteDeadLetter(ctx, letter.ID)
		}))
	route(g, access.Operator, "POST /v1/dead-letters/{id}/replay", huma.Operation{
		OperationID: "replayDeadLetter", Summary: "Submit a refused order again. If it is admitted, its dead letter is deleted", DefaultStatus: http.StatusAccepted,
	}, onLetter(g, replay))
}

func onLetter[Out any](g *Gateway, handle func(context.Context, *bus.Bus, bus.DeadLetter) (*Out, error)) func(context.Context, string, *letterPath) (*Out, error) {
	return func(ctx context.Context, _ string, in *letterPath) (*Out, error) {
		b, err := g.BusOf(store.ServerOwner)
		if err != nil {
			return nil, err
		}
		letter, err := b.DeadLetter(ctx, in.ID)
		if err != nil {
			return nil, err
		}
		return handle(ctx, b, letter)
	}
}

func replay(ctx context.Context, b *bus.Bus, letter bus.DeadLetter) (*body[run.Run], error) {
	if letter.Subject != bus.OrderSubject {
		return nil, problem.Conflict("only an order can be replayed, and this came on %s", letter.Subject)
	}
	m, err := order.ParseMessage(bus.Published{Header: letter.Header}.Get, []byte(letter.Body))
	if err != nil {
		return nil, err
	}
	id := run.DerivedID(letter.Time, fmt.Sprint("dead letter", letter.ID, letter.Time.UnixNano())) // Two replays at once start one run.
	r, err := bus.Submit.Ask(ctx, b, bus.Submission{ID: id, Project: cmp.Or(m.Project, access.DefaultProject), Order: m.Order})
	if err != nil {
		return nil, err
	}
	return reply(r, b.DeleteDeadLetter(ctx, letter.ID))
}
