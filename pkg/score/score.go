// Package score is what a suite found: its matrix of executions, and the statistics on them.
//
// A server stores a suite's shape. Each execution is the latest run that carries its labels, so the
// command line and the console read the same matrix from the same runs. The server keeps an execution
// whose run it deletes. Repeats of one case are not
// independent, so every interval and test here takes the case as its unit.
package score

import (
	"strconv"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/pkg/run"
)

// The labels of an execution's run.
const (
	SuiteLabel  = "drydock.suite"
	CaseLabel   = "drydock.case"
	RunnerLabel = "drydock.runner"
	RepeatLabel = "drydock.repeat"
	TryLabel    = "drydock.try"
	// DigestLabel names all that was asked, so that a resumed suite runs again what has been edited.
	DigestLabel = "drydock.digest"
	// StrikesLabel counts the tries just before this one that broke once their agent had started.
	StrikesLabel = "drydock.strikes"
)

const (
	// Tries is how often an execution is started before its error stands.
	Tries = 3
	// MaxExecutions bounds a suite's matrix.
	MaxExecutions = 100_000
)

// Suite is the shape of one matrix.
type Suite struct {
	ID         string    `json:"id"`
	Name       string    `json:"name" maxLength:"200"`
	Cases      []string  `json:"cases" minItems:"1"`
	Runners    []string  `json:"runners" minItems:"1"`
	Repeat     int       `json:"repeat" minimum:"1" maximum:"1000"`
	CreatedAt  time.Time `json:"createdAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero" doc:"Absent while it runs, and if it was interrupted."`
	Passed     int       `json:"passed,omitempty" doc:"Executions that passed, once it has finished."`
	Judged     int       `json:"judged,omitempty" doc:"Executions that count towards a pass rate, once it has finished. An error does not."`
	// Interrupted is sent by a command that stops early. A server also sets it if that command seems to have died.
	Interrupted bool `json:"interrupted,omitempty" doc:"It has not finished, and nothing is carrying it on."`
}

// Size is the number of executions.
func (s Suite) Size() int { return len(s.Cases) * len(s.Runners) * s.Repeat }

// Cell is an execution's place in the matrix.
type Cell struct {
	Case   string `json:"case"`
	Runner string `json:"runner"`
	Repeat int    `json:"repeat" doc:"From 1."`
}

// Execution is one runner's work on one case.
type Execution struct {
	Cell
	run.Outcome
	RunID      string    `json:"runId" doc:"Empty if it has not started."`
	RunDeleted bool      `json:"runDeleted,omitempty" doc:"Its run has been deleted, and this is what is left of it."`
	Tries      int       `json:"tries"`
	DurationMs int64     `json:"durationMs"`
	Usage      run.Usage `json:"usage,omitzero"`
	Proven     bool      `json:"proven,omitempty" doc:"It passed, and a test or a check needs its change."`
	Reward     *float64  `json:"reward,omitempty"`
	Digest     string    `json:"digest,omitempty"`
	Artifacts  string    `json:"artifacts,omitempty" doc:"From the command line: the directory of its run's artifacts."`
	Workspace  string    `json:"workspace,omitempty" doc:"From the command line: its workspace, if that was kept."`
	Withheld   []string  `json:"withheld,omitempty" doc:"What it wrote that was not put in the shared directory, since someone edited the same there meanwhile."`
	Unsafe     []string  `json:"unsafe,omitempty" doc:"What it wrote that was not put in the shared directory or its kept workspace, since git could run it."`
}

// Judged reports whether the execution counts towards a pass rate.
func (e Execution) Judged() bool {
	return e.Status == run.Passed || e.Status == run.Failed || e.Status == run.NeedsReview
}

// Settled reports whether the execution needs no other try.
func (e Execution) Settled() bool { return e.Judged() || e.Status == run.Unverified }

// BrokeAfterStart reports whether a run broke once its agent had started, which the agent may have brought about.
func BrokeAfterStart(r run.Run) bool {
	_, started := r.Artifact(run.TranscriptFile)
	return started && r.Status == run.Error && (r.Reason == run.ReasonInternal || r.Reason == run.ReasonProvider)
}

// Of returns the execution that a run stands for.
func Of(r run.Run) Execution {
	number := func(label string) int {
		n, _ := strconv.Atoi(r.Labels[label])
		return n
	}
	e := Execution{
		Cell: Cell{r.Labels[CaseLabel], r.Labels[RunnerLabel], number(RepeatLabel)}, Outcome: r.Outcome, RunID: r.ID,
		Tries: number(TryLabel), DurationMs: r.WorkedMs(), Usage: r.Usage, Digest: r.Labels[DigestLabel],
	}
	e.Proven = r.Status == run.Passed && r.Proof.IsProven()
	e.Message = clip.After(e.Message, 2<<10)
	switch {
	case r.Status == run.Failed && r.Iterations == 0: // Setup hit a limit.
		e.Status, e.Reason = run.Error, run.ReasonSetup
	case BrokeAfterStart(r) && number(StrikesLabel) == Tries-1:
		e.Status, e.Reason, e.Message = run.Failed, run.ReasonAgent, "every try broke once the agent had started: "+e.Message
	}
	for _, c := range r.Checks {
		if c.Reward != nil {
			e.Reward = c.Reward
		}
	}
	return e
}

// Results is a suite with its executions, by case, then runner, then repeat.
type Results struct {
	Suite
	Executions []Execution `json:"executions"`
	Standings  []Standing  `json:"standings" doc:"One for each runner, the best first."`
}

// Tally lays executions out in a suite's matrix. One that is missing is queued.
func Tally(s Suite, known map[Cell]Execution) Results {
	r := Results{Suite: s, Executions: make([]Execution, 0, s.Size())}
	for _, id := range s.Cases {
		for _, runner := range s.Runners {
			for repeat := 1; repeat <= s.Repeat; repeat++ {
				e, ok := known[Cell{id, runner, repeat}]
				if !ok {
					e = Execution{Cell: Cell{id, runner, repeat}, Outcome: run.Outcome{Status: run.Queued}}
				}
				r.Executions = append(r.Executions, e)
			}
		}
	}
	r.Rank()
	return r
}

// Row returns the executions of the case and the runner with these indexes.
func (r Results) Row(c, runner int) []Execution {
	start := (c*len(r.Runners) + runner) * r.Repeat
	return r.Executions[start : start+r.Repeat]
}

// ExitCode is that of a run with the status that most needs attention.
func (r Results) ExitCode() int {
	seen := map[run.Status]bool{}
	for _, e := range r.Executions {
		seen[e.Status], seen[run.Canceled] = true, seen[run.Canceled] || e.Status == run.Canceled || !e.Status.Final()
	}
	for _, status := range []run.Status{run.Canceled, run.Failed, run.Error, run.NeedsReview} {
		if seen[status] {
			return status.ExitCode()
		}
	}
	return 0
}
