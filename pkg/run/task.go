package run

import (
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/template"

	"github.com/drydock/drydock/pkg/order"
)

// Stage is a kind of task.
type Stage string

// The stages. Baseline runs the checks on the untouched snapshot, beside the agent.
const (
	Materialize Stage = "materialize"
	Execute     Stage = "execute"
	Baseline    Stage = "baseline"
	Verify      Stage = "verify"
	Collect     Stage = "collect"
)

// LogFile is the artifact that holds the stage's output.
func (s Stage) LogFile() string {
	if s == Execute {
		return "agent.log"
	}
	return string(s) + ".log"
}

// Ticket names one try of one task. It is all that waits in a queue: a worker trades it for the
// Task, and only the first worker to ask gets one.
type Ticket struct {
	Run       string `json:"run"`
	Stage     Stage  `json:"stage"`
	Attempt   int    `json:"attempt"` // Which of the agents that work side by side, from 0.
	Iteration int    `json:"iteration"`
	Try       int    `json:"try"`
}

func (t Ticket) String() string {
	return fmt.Sprintf("%s-%s-%d-%d-%d", t.Run, t.Stage, t.Attempt, t.Iteration, t.Try)
}

// Size is what a task's sandbox may use.
type Size struct {
	CPU    float64 `json:"cpu"`
	Memory int64   `json:"memory"`
}

// Offer is a ticket as it waits in a queue, with what a worker must know before it takes it.
type Offer struct {
	Ticket
	Size Size `json:"size,omitzero"`
}

// Claim is a worker's hold on a ticket. Holder is a random token that the worker chose.
type Claim struct {
	Ticket
	Holder string `json:"holder"`
}

// Task is everything a worker needs for one stage.
type Task struct {
	Claim
	Project  string      `json:"project"`
	Order    order.Order `json:"order"`
	Deadline time.Time   `json:"deadline"`
	Stop     *Outcome    `json:"stop,omitempty"` // Do no new work; report what can be saved.
	// RetryCause is what ended the try before this one, if there was one.
	RetryCause string `json:"retryCause,omitempty"`
	// VerifyOnly says that the run's change is given, so it needs no agent.
	VerifyOnly bool `json:"verifyOnly,omitempty"`
	Untrusted  bool `json:"untrusted,omitempty"` // The source is a stranger's.
	Afresh     bool `json:"afresh,omitempty"`    // As in Rules.

	// Ceilings bound the limits that the repository asks for. With none, it has no say.
	Ceilings order.Limits `json:"ceilings,omitzero"`

	Prepared  Prepared   `json:"prepared,omitzero"` // Zero until the source is resolved.
	Baseline  digest.Ref `json:"baseline,omitzero"`
	Measuring Measuring  `json:"measuring,omitempty"` // If set, the verifier has yet to get the baseline.
	Requests  []string   `json:"requests,omitempty"`  // What people asked for after the order, oldest first.
	Missed    []string   `json:"missed,omitempty"`    // The remarks among those that the agent's conversation lacks.
	Questions []Question `json:"questions,omitempty"`
	Rebasing  *Rebase    `json:"rebasing,omitempty"`
	Work      Work       `json:"work,omitzero"`

	// Remarks are what people have said to the run. When there are more, NewRemarks has them all again.
	Remarks    []string        `json:"remarks,omitempty"`
	NewRemarks <-chan []string `json:"-"`

	// ReportSpending, if set, takes a function that the heartbeats then ask what the task has spent.
	ReportSpending func(func() Usage) `json:"-"`

	// Onto is the branch of the pull request that the run adds to, if it follows one that has one.
	Onto string `json:"onto,omitempty"`

	// For Collect: the run as it will end, and its artifacts. Parts with one name are joined.
	Draft *Run       `json:"draft,omitempty"`
	Parts []Artifact `json:"parts,omitempty"`
}

// Prepared is the materializer's result.
type Prepared struct {
	Snapshot   string             `json:"snapshot"`
	Source     order.Source       `json:"source"` // Pinned, so that an evicted snapshot can be built again.
	Branch     string             `json:"branch,omitempty"`
	BaseCommit string             `json:"baseCommit"`
	Template   *template.Template `json:"template,omitempty"` // The one that the repository's drydock.yaml names.
	Services   []order.Service    `json:"services,omitzero"`  // Those found in the repository's CI that could be started.
	Limits     order.Limits       `json:"limits,omitzero"`    // Those of the repository's drydock.yaml, within the ceilings.
	HasChecks  bool               `json:"hasChecks"`
	Baseline   digest.Ref         `json:"baseline,omitzero"` // Set if the baseline is already known.
	// JudgesTranscript says that the checks ask for what the agent does or says, which needs no change.
	JudgesTranscript bool `json:"judgesTranscript,omitempty"`
}

// Work is what one agent has done so far.
type Work struct {
	Change   Change  `json:"change,omitzero"`
	Session  Session `json:"session,omitzero"`
	Usage    Usage   `json:"usage,omitzero"`
	Feedback string  `json:"feedback,omitempty"` // Why the checks refused Change.
	Heard    int     `json:"heard,omitempty"`    // How many of the run's remarks the agent had been given.
	// Transcripts are those of the iterations that led to Change, for the checks that are about them.
	Transcripts []digest.Ref `json:"transcripts,omitempty"`
}

// Change is a patch against the snapshot's base.
type Change struct {
	Patch digest.Ref `json:"patch"`
	Files []string   `json:"files"` // Cut short when Count is larger.
	Count int        `json:"count"`

	LeftOut      []LeftOut  `json:"leftOut,omitempty"` // Cut short when LeftOutCount is larger.
	LeftOutCount int        `json:"leftOutCount,omitempty"`
	Conflicts    []Conflict `json:"conflicts,omitempty"` // With its base, which it was merged into.
}

// Session is an agent's own conversation, saved so that it can resume.
type Session struct {
	ID    string     `json:"id"`
	Files digest.Ref `json:"files"` // Zero if it could not be saved.
	// Totals is what the agent last said that the whole conversation had spent, if it counts that way.
	Totals Usage `json:"totals,omitzero"`
}

// Result is a worker's answer. A result with a Fault still carries all that could be saved.
type Result struct {
	Claim
	Fault     *Fault `json:"fault,omitempty"`
	Released  bool   `json:"released,omitempty"` // The worker is shutting down; give the task to another.
	ElapsedMs int64  `json:"elapsedMs"`
	// Paid says that the agent finished its turn. Whatever failed after that, it is not run again.
	Paid bool `json:"paid,omitempty"`

	Logs    []Artifact        `json:"logs,omitempty"`  // Added to those of earlier iterations.
	Files   []Artifact        `json:"files,omitempty"` // Replace those of this stage's last iteration.
	Network []NetworkDecision `json:"network,omitempty"`
	Reused  []string          `json:"reused,omitempty"`
	// Personal is what the agent was given of its user's own.
	Personal []string `json:"personal,omitempty"`

	Prepared *Prepared  `json:"prepared,omitempty"`
	Change   *Change    `json:"change,omitempty"`
	Answer   string     `json:"answer,omitempty"`
	Session  Session    `json:"session,omitzero"`
	Heard    int        `json:"heard,omitempty"`
	Usage    Usage      `json:"usage,omitzero"`
	Baseline digest.Ref `json:"baseline,omitzero"`
	Verdict  *Verdict   `json:"verdict,omitempty"`

	Publication Publication `json:"publication,omitzero"`
}
