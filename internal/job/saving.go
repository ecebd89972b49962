package job

import (
	"context"
	"fmt"
	"time"
)

// saveTimeout bounds the saving that goes on after a task is stopped.
const saveTimeout = 5 * time.Minute

var errSlowSave = fmt.Errorf("saving went on for more than %s: %w", saveTimeout, context.DeadlineExceeded)

// Saving returns a context for saving what a job has made, which must go on when it is stopped. A job
// with a deadline may save until then, however slow that is, and for saveTimeout once it is stopped.
func Saving(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited || ctx.Err() != nil {
		return context.WithTimeoutCause(context.WithoutCancel(ctx), saveTimeout, errSlowSave)
	}
	saving, cancel := context.WithDeadlineCause(context.WithoutCancel(ctx), deadline.Add(saveTimeout), errSlowSave)
	forget := context.AfterFunc(ctx, func() {
		select {
		case <-saving.Done():
		case <-time.After(saveTimeout):
			cancel()
		}
	})
	return saving, func() {
		forget()
		cancel()
	}
}
