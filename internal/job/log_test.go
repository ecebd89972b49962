package job_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func TestALogKeepsEveryWritersLinesAndNoSecret(t *testing.T) {
	const value, writers, lines = "a-value-that-must-not-show", 8, 50
	b := jobtest.New(t)
	b.SetSecret("KEY", value)
	task := b.Task(run.Execute, b.Source("a", "1"), "secrets: [{name: KEY}]")
	result, err := b.Do(task, func(_ context.Context, j *job.Job) error {
		var writing sync.WaitGroup
		for range writers {
			writing.Go(func() {
				for range lines {
					j.Log.Printf("before %s after", value)
				}
			})
		}
		writing.Wait()
		return nil
	})
	statetest.Must(t, err)
	log := b.Read(result.Logs[0].Ref)
	if strings.Contains(log, value) || strings.Count(log, " after\n") != writers*lines {
		t.Errorf("%.300s", log)
	}
}

func TestAWorkspacesLogIsOnlyEchoed(t *testing.T) {
	b := jobtest.New(t)
	var echo strings.Builder
	result, err := b.Worker.DoForWorkspace(t.Context(), b.Task("", b.Source("a", "1"), ""), func(_ context.Context, j *job.Job) error {
		j.Log.Printf("unheard")
		j.Log.Echo(&echo)
		j.Log.Printf("heard")
		return nil
	})
	if err != nil || echo.String() != "heard\n" || len(result.Logs) > 0 {
		t.Errorf("%v, %q, %v", err, echo.String(), result.Logs)
	}
}
