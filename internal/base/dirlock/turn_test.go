package dirlock

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestATurnWaitsOnlyForAHolderThatIsRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "work")
		first, err := TakeTurn(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		waiting, cancel := context.WithTimeout(t.Context(), 10*stalledAfter)
		defer cancel()
		if _, err := TakeTurn(waiting, path); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("beside a running holder: %v", err)
		}

		close(first.end) // Its process is stopped.
		defer first.File.Close()
		stopped := time.Now()
		second, err := TakeTurn(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		defer second.Close()
		if second.Name() != path+"-1" || time.Since(stopped) > 2*stalledAfter {
			t.Errorf("got %s after %s", second.Name(), time.Since(stopped))
		}
	})
}
