package executor

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/pkg/run"
)

// errInterrupted stops an agent that takes no input, so that it can start again with a remark.
var errInterrupted = errors.New("the agent was stopped for a remark")

// asRemark puts a person's words as an agent gets them.
func asRemark(text string) string {
	return "The user has added this to your task:\n\n" + strings.ReplaceAll(text, "\x00", "")
}

// takeUnheard returns, as one text, those of the run's remarks that the agent has not been given. They then count as heard.
func (it *iteration) takeUnheard(remarks []string) string {
	var parts []string
	for ; it.heard < len(remarks); it.heard++ {
		it.Log.Printf("the user said: %s", remarks[it.heard])
		parts = append(parts, asRemark(remarks[it.heard]))
	}
	return strings.Join(parts, "\n\n")
}

// listen passes remarks to a running agent through say. If that cannot take one, the agent is stopped, and the remark
// waits in it.unsaid. Call wait once running has ended.
func (it *iteration) listen(running context.Context, say func(string) bool, stop context.CancelCauseFunc) (wait func()) {
	var listener sync.WaitGroup
	listener.Go(func() {
		for it.unsaid == "" {
			select {
			case <-running.Done():
				return
			case remarks := <-it.NewRemarks:
				if text := it.takeUnheard(remarks); text != "" && !say(text) {
					it.unsaid = text
				}
			}
		}
		stop(errInterrupted)
	})
	return listener.Wait
}

// takeTurns runs the agent, and again in the same box for each remark that it could not take as it worked.
func (it *iteration) takeTurns(ctx context.Context, turn agent.Turn, takeTurn func(agent.Turn) error) error {
	it.heard = it.Work.Heard
	defer func() { it.Result.Heard = it.heard }()
	turn = turn.With(it.takeUnheard(it.Remarks))
	if !it.resident && turn.FollowUp != "" {
		turn.Session = it.restoreSession(ctx)
	}
	for {
		err := takeTurn(turn)
		if it.unsaid == "" || err != nil && !errors.Is(err, errInterrupted) {
			return err
		}
		if err := it.box.KillAll(ctx); err != nil { // The commands that it started may have outlived it.
			return err
		}
		turn = it.turnAfter(turn)
		it.session, it.unsaid, it.began = run.Session{}, "", false
	}
}

// turnAfter resumes an interrupted conversation only if the agent had begun. Otherwise that may lack the prompt.
func (it *iteration) turnAfter(interrupted agent.Turn) agent.Turn {
	next := interrupted.With(it.unsaid)
	if it.began && it.plan.CanResume(it.session.ID) {
		next.Session, next.FollowUp = it.session, it.unsaid
		it.Log.Printf("%s was stopped for that, and goes on with its conversation and its files", it.plan.Name)
	} else {
		it.Log.Printf("the agent was stopped for that, and starts again with its files kept")
	}
	return next
}
