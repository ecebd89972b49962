package bus

import (
	"context"
	"net/http"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// PeekChange asks the worker that holds an agent's ticket to store a copy of the change so far.
func PeekChange(t run.Ticket) Call[struct{}, run.Change] {
	return Call[struct{}, run.Change]("drydock.peek.change." + t.String())
}

// PeekTranscript asks that worker for a piece of the iteration's transcript, from an offset on.
func PeekTranscript(t run.Ticket) Call[int64, []byte] {
	return Call[int64, []byte]("drydock.peek.transcript." + t.String())
}

// ChangeSoFar returns an attempt's change as it stands, while its run may go on. b is the bus of the run's owner, and
// read gives the run's state. No worker answers while a sandbox opens or closes, so that is waited out.
func (b *Bus) ChangeSoFar(ctx context.Context, attempt int, read func() (run.State, error)) (run.Change, error) {
	for until := time.Now().Add(requestTimeout); time.Now().Before(until); {
		s, err := read()
		if err != nil {
			return run.Change{}, err
		}
		ticket, working := s.Working(attempt)
		if !working {
			return s.SavedChange(attempt), nil
		}
		change, err := PeekChange(ticket).Ask(ctx, b, struct{}{})
		if !problem.Is(err, http.StatusServiceUnavailable) || !sleep.For(ctx, 100*time.Millisecond) {
			return change, err
		}
	}
	return run.Change{}, problem.Conflict("the agent's sandbox is starting or stopping; try again in a moment")
}
