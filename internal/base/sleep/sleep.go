// Package sleep lets time pass in a way that a context can cut short.
package sleep

import (
	"context"
	"time"
)

// For waits for d, and reports whether it got to the end before ctx did.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
