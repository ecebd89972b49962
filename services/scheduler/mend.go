package scheduler

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/problem"
)

// mendKey returns the idempotency key of the next run that mends a branch's failed CI, or why there is to be none.
// last is the last run that pushed there. A branch has one key for each time that it may be mended, whichever
// trigger asks, so the runs themselves are the count.
func (t *transaction) mendKey(ctx context.Context, limit int, e trigger.Event, last store.Record) (key, refusal string, _ error) {
	if e.Commit == "" || !strings.HasPrefix(last.Run.PRCommit, e.Commit) { // A forge may shorten it.
		return "", "the commit that failed is not Drydock's last on the branch", nil
	}
	for n := 1; n <= limit; n++ {
		key = fmt.Sprintf("mend %s %d", e.Branch, n)
		earlier, err := t.RunByKey(ctx, last.Project, key)
		switch {
		case problem.Is(err, http.StatusNotFound):
			return key, "", nil
		case err != nil:
			return "", "", err
		case earlier.Run.Parent == last.Run.ID: // One commit often fails several jobs.
			return "", "it already started " + earlier.Run.ID, nil
		}
	}
	return "", fmt.Sprintf("the pull request has been mended as often as the trigger allows, which is %d", limit), nil
}
