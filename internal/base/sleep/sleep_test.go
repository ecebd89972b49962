package sleep

import (
	"context"
	"testing"
	"time"
)

func TestForEndsWithTheTimeOrTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if !For(ctx, 0) {
		t.Error("a wait that ran out was cut short")
	}
	cancel()
	if For(ctx, time.Hour) {
		t.Error("a wait outlasted its context")
	}
}
