package executor

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/run"
)

// onOutput is a log's echo that calls do, in the background, when the agent prints a word.
type onOutput struct {
	word string
	do   func()
}

func (o onOutput) Write(p []byte) (int, error) {
	if strings.Contains(string(p), o.word) {
		go o.do()
	}
	return len(p), nil
}

func TestACommandIsSeenAtWorkAndStartsAgainWithARemark(t *testing.T) {
	b := jobtest.New(t)
	task := turnOf(b, `if test -e before; then echo "$DRYDOCK_PROMPT" >after; else echo draft >before; echo waiting; sleep 600; fi`)
	remarks := make(chan []string)
	task.Remarks, task.NewRemarks = []string{"Be brief."}, remarks
	var soFar run.Change
	var peekErr error
	result, err := b.Do(task, func(ctx context.Context, j *job.Job) error {
		j.Log.Echo(onOutput{"waiting", func() {
			soFar, peekErr = bus.PeekChange(task.Ticket).Ask(ctx, b.Bus, struct{}{})
			remarks <- []string{"Be brief.", "Use tabs."}
		}})
		return execute(ctx, j)
	})
	statetest.Must(t, err)
	statetest.Must(t, peekErr)
	if !slices.Equal(soFar.Files, []string{"before"}) || !slices.Equal(result.Change.Files, []string{"after", "before"}) || result.Heard != 2 {
		t.Fatalf("so far %v, then %v, having heard %d", soFar.Files, result.Change.Files, result.Heard)
	}
	for _, once := range []string{"Test.", "Be brief.", "Use tabs."} {
		if patch := b.Read(result.Change.Patch); strings.Count(patch, once) != 1 {
			t.Errorf("%q is not there once:\n%s", once, patch)
		}
	}
}

func TestAResumedConversationGetsTheRemarksThatItMissed(t *testing.T) {
	task := run.Task{Requests: []string{"Heard.", "Missed.", "More."}, Missed: []string{"Missed."}}
	task.Iteration = 1
	if got := followUp(&job.Job{Task: task}); got != "Missed.\n\nMore." {
		t.Errorf("got %q", got)
	}
}
