package executor

import (
	"context"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/build/snapshot"
)

// bringPersonal gives the agent its user's own instructions and skills, and says what it has of theirs.
func (it *iteration) bringPersonal(ctx context.Context, snap *snapshot.Snapshot) error {
	own := it.Agents.OwnFiles(it.plan, it.Order, snap.Workspace(), it.Work.Change.Files)
	it.Result.Personal = own.Names
	for _, name := range it.plan.Servers {
		it.Result.Personal = append(it.Result.Personal, "the MCP server "+name)
	}
	if it.Iteration == 1 {
		it.logPersonal(own.Skipped)
	}
	return it.box.Lend(ctx, own.Files)
}

func (it *iteration) logPersonal(skipped []string) {
	if len(it.Result.Personal) > 0 {
		it.Log.Printf("%s gets your own %s", it.plan.Name, strings.Join(it.Result.Personal, ", "))
	}
	if len(skipped) > 0 {
		it.Log.Printf("of your own files, these were not brought: %s", clip.Some(skipped))
	}
	for _, doubt := range it.plan.Doubts {
		it.Log.Printf("%s", doubt)
	}
}
