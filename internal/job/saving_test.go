package job

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drydock/drydock/pkg/run"
)

func TestHowLongAJobMaySave(t *testing.T) {
	for name, c := range map[string]struct{ stopAfter, want time.Duration }{
		"until its run's time is up, and then some": {2 * time.Hour, time.Hour + saveTimeout},
		"for a while after it is stopped":           {10 * time.Minute, 10*time.Minute + saveTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			job, stop := context.WithTimeout(t.Context(), time.Hour)
			defer stop()
			defer time.AfterFunc(c.stopAfter, stop).Stop()
			saving, cancel := Saving(job)
			defer cancel()
			started := time.Now()
			<-saving.Done()
			if got := time.Since(started); got != c.want {
				t.Errorf("%s: it had %v, not %v", name, got, c.want)
			}
		})
	}
}

func TestAPanicEndsOnlyItsTask(t *testing.T) {
	err := (&Job{}).recoverFrom(t.Context(), func(context.Context, *Job) error { panic("a bug") })
	if fault, ok := errors.AsType[*run.Fault](err); !ok || fault.Status != run.Error || fault.Retry {
		t.Fatalf("got %v", err)
	}
}
