package run

import (
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
)

// State is a run as the scheduler stores it. Its JSON is a stored format: add fields, never change them.
type State struct {
	Run       Run               `json:"run"`
	Project   string            `json:"project"`
	Trace     map[string]string `json:"trace,omitempty"` // The context that every stage's span continues.
	Rules     Rules             `json:"rules"`
	Documents []string          `json:"documents,omitempty"` // The order's, which last as long as the run.
	Upload    string            `json:"upload,omitempty"`    // The order's uploaded source, which lasts as long as the run.

	Onto      string        `json:"onto,omitempty"` // The branch of the pull request that it adds to.
	StartedAt time.Time     `json:"startedAt,omitzero"`
	Outage    time.Duration `json:"outage,omitempty"` // How long its server has been down since then.
	Requests  []string      `json:"requests,omitempty"`
	Missed    []string      `json:"missed,omitempty"` // The remarks among those that an earlier run ended without giving to its agent.
	Questions []Question    `json:"questions,omitempty"`
	Rebasing  *Rebase       `json:"rebasing,omitempty"` // Set until it is merged, and for good if that only found conflicts.
	Prepared  Prepared      `json:"prepared,omitzero"`
	Baseline  digest.Ref    `json:"baseline,omitzero"`

	Logs     []Artifact `json:"logs,omitempty"` // Of the stages that belong to no one attempt.
	Attempts []Attempt  `json:"attempts"`
	Chosen   int        `json:"chosen"`
	Rivals   []Work     `json:"rivals,omitempty"` // Once a run of several attempts has ended, what each made.
	Pending  []Pending  `json:"pending,omitempty"`
	Stop     *Outcome   `json:"stop,omitempty"`    // Set once the run must end early.
	Decided  *Outcome   `json:"decided,omitempty"` // Set once only collecting is left.
}

// Rules are the parts of the order that steer the state machine.
type Rules struct {
	MaxIterations int            `json:"maxIterations"`
	Duration      order.Duration `json:"duration"`
	Keep          string         `json:"keep"`
	Size          Size           `json:"size,omitzero"`
	Ceilings      order.Limits   `json:"ceilings,omitzero"` // On the limits that the repository asks for.
	Callback      bool           `json:"callback,omitempty"`
	Untrusted     bool           `json:"untrusted,omitempty"`  // Its source is a stranger's, so it gets no secret and no other repository.
	VerifyOnly    bool           `json:"verifyOnly,omitempty"` // The change is given; no agent runs.
	Afresh        bool           `json:"afresh,omitempty"`     // A verdict is being tested, so only its snapshot is used again.
	Rebased       bool           `json:"rebased,omitempty"`    // Its base is not its parent's.
	// WantsChange says that passing takes a change. It does not in a suite, where an idle agent is
	// scored like any other, nor with checks in place, which see more than the patch.
	WantsChange bool `json:"wantsChange,omitempty"`
}

// Attempt is one agent's line of work.
type Attempt struct {
	Work
	Iteration  int        `json:"iteration"`
	Answer     string     `json:"answer,omitempty"`
	Verdict    Verdict    `json:"verdict,omitzero"`
	Unverified bool       `json:"unverified,omitempty"` // Its change waits for the baseline to start.
	Outcome    *Outcome   `json:"outcome,omitempty"`
	Faulted    bool       `json:"faulted,omitempty"` // Its outcome is a fault, and no verdict.
	Spare      int        `json:"spare,omitempty"`   // The iterations that remarks called for, which are not tries.
	Logs       []Artifact `json:"logs,omitempty"`
	AgentFiles []Artifact `json:"agentFiles,omitempty"`
	CheckFiles []Artifact `json:"checkFiles,omitempty"`
	Timeline   []Span     `json:"timeline,omitempty"`
}

// Pending is a task that has no result yet.
type Pending struct {
	Claim            // Holder is empty until a worker claims it.
	Due    time.Time `json:"due"`            // When to send it again, or to give up on its holder.
	Since  time.Time `json:"since,omitzero"` // When it was last claimed.
	Errors int       `json:"errors,omitempty"`
	Deaths int       `json:"deaths,omitempty"` // Of its holders.
	Cause  string    `json:"cause,omitempty"`  // What ended the last try.
	Spent  Usage     `json:"spent,omitzero"`   // By this try, as of its last heartbeat.
}

// New returns the state of an order that was just admitted.
func New(id, project string, o order.Order, now time.Time) State {
	return State{
		Project: project, Upload: o.WorkspaceSource.Upload, Documents: o.Documents(),
		Rules: Rules{
			MaxIterations: o.MaxIterations, Duration: o.Limits.Duration, Keep: o.Keep, Callback: o.Callback != nil,
			Size: Size{float64(o.Limits.CPU), int64(o.Limits.Memory)}, WantsChange: o.Execution == nil && o.InPlace == nil,
		},
		Attempts: make([]Attempt, o.Attempts),
		Run: Run{
			ID: id, Outcome: Outcome{Status: Queued}, CreatedAt: now,
			Title: o.Title(), Agent: o.Agent.Type, Source: o.WorkspaceSource.String(), Labels: o.Labels,
			ChangedFiles: []string{}, Checks: []Check{}, Artifacts: []Artifact{}, TimingsMs: map[string]int64{},
		},
	}
}

// Work returns the work that a finished run kept.
func (s State) Work() Work { return s.Attempts[s.Chosen].Work }

// Judge makes a new run check a change that was made in a workspace.
func (s *State) Judge(workspace string, prepared Prepared, change Change) {
	s.Run.Parent, s.Run.Agent, s.Prepared, s.Rules.VerifyOnly = workspace, "workspace", prepared, true
	s.Attempts = []Attempt{{Work: Work{Change: change}}}
}

// adoptLimits lets the repository's limits steer the run, once it is prepared.
func (s *State) adoptLimits() {
	own := order.Limits{CPU: order.Cores(s.Rules.Size.CPU), Memory: order.Size(s.Rules.Size.Memory), Duration: s.Rules.Duration}
	l := own.Over(s.Prepared.Limits)
	s.Rules.Duration, s.Rules.Size = l.Duration, Size{float64(l.CPU), int64(l.Memory)}
}

// Deadline is when the run's time is up. Time in the queue does not count, nor does an outage.
func (s State) Deadline() time.Time {
	return s.StartedAt.Add(time.Duration(s.Rules.Duration) + s.Outage)
}

// Due is when the state next needs a Tick. It is zero for never.
func (s State) Due() time.Time {
	var due time.Time
	for _, p := range s.Pending {
		if due.IsZero() || p.Due.Before(due) {
			due = p.Due
		}
	}
	return due
}

// Holds reports whether c is the current claim on its task.
func (s State) Holds(c Claim) bool { return c.Holder != "" && s.find(c) >= 0 }

func (s State) find(c Claim) int {
	return slices.IndexFunc(s.Pending, func(p Pending) bool { return p.Claim == c })
}

// Measuring says how far a baseline is that is yet to come. It is empty once the run has all that it will get.
type Measuring string

// A baseline is queued, also after its worker has died, and then under way.
const (
	BaselineQueued   Measuring = "queued"
	BaselineUnderWay Measuring = "underWay"
)

// Measuring returns how far the run's baseline is.
func (s State) Measuring() Measuring {
	switch i := slices.IndexFunc(s.Pending, func(p Pending) bool { return p.Stage == Baseline }); {
	case i < 0:
		return ""
	case s.Pending[i].Holder == "":
		return BaselineQueued
	}
	return BaselineUnderWay
}

// Task returns the work for a claim that the state holds.
func (s State) Task(c Claim, o order.Order) Task {
	t := Task{
		Claim: c, Project: s.Project, Order: o, Deadline: s.Deadline(), Stop: s.Stop, VerifyOnly: s.Rules.VerifyOnly, Untrusted: s.Rules.Untrusted,
		Ceilings: s.Rules.Ceilings, Afresh: s.Rules.Afresh, Measuring: s.Measuring(),
		Prepared: s.Prepared, Baseline: s.Baseline, Requests: s.Requests, Remarks: s.Run.Remarks(), Onto: s.Onto, Work: s.Attempts[c.Attempt].Work,
	}
	t.Missed, t.Questions, t.Rebasing = s.Missed, s.Questions, s.Rebasing
	if i := s.find(c); i >= 0 {
		t.RetryCause = s.Pending[i].Cause
	}
	if c.Stage == Collect {
		draft, chosen := s.Run, s.Attempts[s.Chosen]
		draft.Outcome = *s.Decided
		t.Draft, t.Work = &draft, chosen.Work
		t.Parts = slices.Concat(s.Logs, chosen.Logs, chosen.CheckFiles)
		for _, file := range chosen.AgentFiles { // Where both made a file, the verifier's is believed.
			if !slices.ContainsFunc(chosen.CheckFiles, func(a Artifact) bool { return a.Name == file.Name }) {
				t.Parts = append(t.Parts, file)
			}
		}
		t.Parts = append(t.Parts, s.attemptParts()...)
	}
	return t
}

// Blobs lists the digests that the run still needs.
func (s State) Blobs() []string {
	digests := append([]string{s.Baseline.SHA256}, s.Documents...)
	if t := s.Prepared.Template; t != nil {
		digests = append(digests, t.AsOrder().Documents()...)
	}
	if s.Rebasing != nil {
		digests = append(digests, s.Rebasing.Change.Patch.SHA256)
	}
	parts := slices.Concat(s.Run.Artifacts, s.Logs)
	for _, a := range s.Attempts {
		digests = append(digests, a.Change.Patch.SHA256, a.Session.Files.SHA256)
		for _, transcript := range a.Transcripts {
			digests = append(digests, transcript.SHA256)
		}
		parts = slices.Concat(parts, a.Logs, a.AgentFiles, a.CheckFiles)
	}
	for _, rival := range s.Rivals { // Their patches are artifacts.
		for _, transcript := range rival.Transcripts {
			digests = append(digests, transcript.SHA256)
		}
	}
	for _, part := range parts {
		digests = append(digests, part.SHA256)
	}
	return slices.DeleteFunc(digests, func(digest string) bool { return digest == "" })
}

// clone copies what Step changes in place. Lists that only grow are joined into new ones.
func (s State) clone() State {
	s.Attempts, s.Pending = slices.Clone(s.Attempts), slices.Clone(s.Pending)
	s.Run.Network, s.Run.TimingsMs = slices.Clone(s.Run.Network), maps.Clone(s.Run.TimingsMs)
	return s
}
