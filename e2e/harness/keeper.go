package harness

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
)

// AwaitKeeper returns once the process that keeps a user's workspaces open has left, as it does when none is.
func AwaitKeeper(u *User) {
	u.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if lock, err := dirlock.Wait(ctx, u.Data("processes", "keeper"), dirlock.Shared); err == nil {
		_ = lock.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		u.T.Errorf("the keeper did not leave: %v", err)
	}
}
