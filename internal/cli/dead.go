package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/client"
)

func (a *app) deadCommand() *cobra.Command {
	list := listCommand(a, "List the published orders that were refused", (*client.Client).DeadLetters, "ID WHEN REASON", func(l api.DeadLetter) []string {
		return []string{fmt.Sprint(l.ID), when(l.Time), strings.ReplaceAll(l.Reason, "\n", "; ")}
	})
	show := a.onLetter("show ID", "Print one's body, to mend it and run it", func(ctx context.Context, id uint64) error {
		letter, err := a.client.DeadLetter(ctx, id)
		if err == nil {
			a.err.line("%s", letter.Reason)
			a.out.line("%s", letter.Body)
		}
		return err
	})
	replay := a.onLetter("replay ID", "Submit one again as it is, and print its run's id", func(ctx context.Context, id uint64) error {
		r, err := a.client.Replay(ctx, id)
		if err == nil {
			a.out.line("%s", r.ID)
		}
		return err
	})
	remove := a.onLetter("delete ID", "Delete one", func(ctx context.Context, id uint64) error { return a.client.DeleteDeadLetter(ctx, id) })
	return group("dead", "Look after a server's dead letters", list, show, replay, remove)
}

func (a *app) onLetter(use, short string, do func(context.Context, uint64) error) *cobra.Command {
	return a.command(use, short, func(ctx context.Context, args []string) error {
		id, err := strconv.ParseUint(args[0], 10, 64)
		if err != nil {
			return input.Refuse("ID", "%q is not a number from drydock dead list", args[0])
		}
		return do(ctx, id)
	})
}
