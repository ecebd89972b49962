// Package run holds what a run is, and the state machine that moves it.
//
// Run is what users see. State adds what the scheduler remembers. Step is the only thing that
// changes a State: a pure function from a state and an event to the next state and the messages to
// send. Workers see a run as a Task, and answer with a Result.
package run

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/drydock/drydock/internal/base/digest"
)

// Status is where a run is, or how it ended.
type Status string

// A run goes through the first five, and ends in one of the others.
const (
	Queued        Status = "queued"
	Materializing Status = "materializing"
	Executing     Status = "executing"
	Verifying     Status = "verifying"
	Collecting    Status = "collecting"

	Passed      Status = "passed"
	Unverified  Status = "unverified"
	NeedsReview Status = "needsReview"
	Unchanged   Status = "unchanged"
	Failed      Status = "failed"
	Error       Status = "error"
	Canceled    Status = "canceled"
)

// Statuses lists every status: those on the way, then the final ones from best to worst.
var Statuses = []Status{Queued, Materializing, Executing, Verifying, Collecting, Passed, Unverified, NeedsReview, Unchanged, Failed, Error, Canceled}

// Final reports whether the run has ended.
func (s Status) Final() bool { return s.rank() >= Passed.rank() }

func (s Status) rank() int { return slices.Index(Statuses, s) }

// ExitCode is what a command that waited for the run exits with.
func (s Status) ExitCode() int {
	return map[Status]int{Failed: 1, Error: 3, NeedsReview: 4, Unchanged: 5, Canceled: 130}[s]
}

// The artifacts that Drydock itself makes.
const (
	PatchFile      = "changes.patch"
	TranscriptFile = "transcript.jsonl"
	TestsFile      = "tests.json"
	ReceiptFile    = "receipt.json"
	OverflowFile   = "more-artifacts.tar"
)

// LeftOut is a file, or a whole directory, that is not part of a change.
type LeftOut struct {
	Path   string `json:"path" doc:"A directory's ends in a slash."`
	Reason string `json:"reason"`
}

// Run is one work order being carried out.
type Run struct {
	ID string `json:"id"`
	Outcome
	Title  string            `json:"title" doc:"The start of the task's prompt."`
	Agent  string            `json:"agent"`
	Source string            `json:"source"`
	Labels map[string]string `json:"labels,omitempty"`
	Parent string            `json:"parent,omitempty" doc:"The run that this one continues or verifies again."`

	Children []string `json:"children,omitempty" doc:"The runs that continue this one or verify it again, oldest first. Only the latest 100."`
	Feedback string   `json:"feedback,omitempty" doc:"What the agent was told, in a run that continues another."`
	Said     []Remark `json:"said,omitempty" doc:"What people said to the agent while the run was under way."`

	Answer string `json:"answer" doc:"The agent's last message; for a command, the end of its output. A long one is cut short."`

	Iterations       int        `json:"iterations"`
	BaseCommit       string     `json:"baseCommit"`
	ChangedFiles     []string   `json:"changedFiles" doc:"Cut short for a very large change; changes.patch never is."`
	ChangedFileCount int        `json:"changedFileCount"`
	LeftOut          []LeftOut  `json:"leftOut,omitempty" doc:"What the agent wrote, no rule ignores, and the change lacks. Cut short when leftOutCount is larger."`
	LeftOutCount     int        `json:"leftOutCount,omitempty"`
	Conflicts        []Conflict `json:"conflicts,omitempty" doc:"Where the change still conflicts with the new base that it was merged into. Only the first 100."`
	Checks           []Check    `json:"checks"`
	Proof            *Proof     `json:"proof,omitempty" doc:"Whether the tests need the change. Every run with a change and passing checks has one."`
	ReviewFiles      []string   `json:"reviewFiles,omitempty" doc:"needsReview: the tests and test settings that the verdict depends on."`
	Artifacts        []Artifact `json:"artifacts"`
	Usage            Usage      `json:"usage,omitzero"`
	Attempts         []Summary  `json:"attempts,omitempty" doc:"How each agent did, when several worked side by side."`
	Reused           []string   `json:"reused,omitempty" doc:"The work that did not have to be done again."`
	Personal         []string   `json:"personal,omitempty" doc:"The user's own instructions, skills and MCP servers that the agent was given. Cut short if they are many."`
	Kept             bool       `json:"kept" doc:"Whether the workspace can be reopened."`
	Retries          []Retry    `json:"retries,omitempty" doc:"The tasks that had to start again, oldest first. Only the latest when retryCount is larger."`
	RetryCount       int        `json:"retryCount,omitempty"`

	Publication
	Callback *Delivery         `json:"callback,omitempty" doc:"How the order's callback went."`
	Network  []NetworkDecision `json:"network,omitempty" doc:"The hosts that sandboxes asked for. A refused one has the line that would allow it."`

	CreatedAt  time.Time        `json:"createdAt"`
	FinishedAt time.Time        `json:"finishedAt,omitzero"`
	TimingsMs  map[string]int64 `json:"timingsMs" doc:"By stage. Once it has ended, also queue, and total, which includes that."`
}

// WorkedMs is how long a run that has ended took, without its wait in the queue.
func (r Run) WorkedMs() int64 { return r.TimingsMs["total"] - r.TimingsMs["queue"] }

// Delivery is how a callback has gone so far.
type Delivery struct {
	Delivered bool      `json:"delivered"`
	Tries     int       `json:"tries"`
	Error     string    `json:"error,omitempty"`
	NextTry   time.Time `json:"nextTry,omitzero"`
}

// Artifact is a file that a run leaves.
type Artifact struct {
	Name string `json:"name"`
	digest.Ref
}

// Artifact finds an artifact by name.
func (r Run) Artifact(name string) (Artifact, bool) {
	i := slices.IndexFunc(r.Artifacts, func(a Artifact) bool { return a.Name == name })
	if i < 0 {
		return Artifact{}, false
	}
	return r.Artifacts[i], true
}

// Usage is what an agent spent, as the proxy counted it or the agent reported it.
type Usage struct {
	InputTokens  int64    `json:"inputTokens" doc:"Cached ones included."`
	CachedTokens int64    `json:"cachedTokens"`
	OutputTokens int64    `json:"outputTokens"`
	Steps        int64    `json:"steps" doc:"Tool calls."`
	CostUSD      *float64 `json:"costUsd,omitempty" doc:"The agent's own figure, or else an estimate. Absent if it gave none, and a model has no price."`
	// CostEstimated is for people to see wherever CostUSD is shown.
	CostEstimated bool `json:"costEstimated,omitempty" doc:"Some or all of costUsd is Drydock's estimate, from its table of prices."`
}

// Tokens is what limits.tokens counts.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Cost is what limits.cost counts: CostUSD, or zero if there is none.
func (u Usage) Cost() float64 {
	if u.CostUSD == nil {
		return 0
	}
	return *u.CostUSD
}

// Plus adds two usages. The sum has a cost only if one of them has.
func (u Usage) Plus(v Usage) Usage {
	u.InputTokens += v.InputTokens
	u.CachedTokens += v.CachedTokens
	u.OutputTokens += v.OutputTokens
	u.Steps += v.Steps
	u.CostEstimated = u.CostEstimated || v.CostEstimated
	if u.CostUSD == nil {
		u.CostUSD = v.CostUSD
	} else if v.CostUSD != nil {
		u.CostUSD = new(*u.CostUSD + *v.CostUSD)
	}
	return u
}

var idPattern = regexp.MustCompile(`^run_[0-9a-z]{26}$`)

// NewID returns a run id. Ids sort by the millisecond they were made in.
func NewID() string {
	return "run_" + strings.ToLower(ulid.MustNew(ulid.Now(), rand.Reader).String())
}

// DerivedID returns the id for something that may be seen twice, and must start only one run.
func DerivedID(at time.Time, identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return "run_" + strings.ToLower(ulid.MustNew(ulid.Timestamp(at), bytes.NewReader(sum[:])).String())
}

// IsID reports whether id has the form of a run's, and so is safe in a subject or a path.
func IsID(id string) bool { return idPattern.MatchString(id) }
