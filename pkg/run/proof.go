package run

import (
	"fmt"
	"slices"
	"strings"
)

// ProofStatus says whether the tests need a change.
type ProofStatus string

// The statuses of a proof, from the best.
const (
	Proven   ProofStatus = "proven"
	Unproven ProofStatus = "unproven"
	Skipped  ProofStatus = "skipped"
)

// How tests fail without a change.
const (
	// ByAssertion is a test that runs, and fails.
	ByAssertion = "assertion"
	// ByBuild is a test that cannot be compiled or imported.
	ByBuild = "build"
)

// Proof says whether passing checks show anything about a change. Its lists are cut short for a very large one.
type Proof struct {
	Status  ProofStatus `json:"status" enum:"proven,unproven,skipped"`
	Message string      `json:"message,omitempty" doc:"Why it is unproven or was skipped, or what else there is to know."`
	Tests   []string    `json:"tests" doc:"The tests, or whole checks, that fail without the change and pass with it."`
	// TestCount is how many there are.
	TestCount int      `json:"testCount,omitempty"`
	Failure   string   `json:"failure,omitempty" enum:"assertion,build" doc:"How the change's tests fail without it: build if they only fail to compile or import."`
	Unread    []string `json:"unread" doc:"Changed files that no check opened, and new tests that never ran."`

	Untested []Untested `json:"untested" doc:"thorough: the places where no check noticed that the change was taken back, or given a fault."`
	Variants Variants   `json:"variants,omitzero" doc:"thorough: how many variants of the change were tried."`

	DurationMs int64 `json:"durationMs"`
}

// Untested is a hunk or a line of a changed file.
type Untested struct {
	Path  string `json:"path"`
	Line  int    `json:"line" doc:"Its first line, in the changed file."`
	Lines int    `json:"lines" doc:"How many lines it has. Zero for lines that the change only removes."`
	Fault string `json:"fault,omitempty" doc:"What was done to the line. Absent for a hunk that was taken back."`
}

// Variants counts the versions of a change that a thorough proof makes.
type Variants struct {
	Total   int `json:"total"`
	Tried   int `json:"tried"`
	Unbuilt int `json:"unbuilt" doc:"Of those that were tried, the ones that did not build, and so count for nothing."`
}

// NewProof returns one whose lists are empty, and not null.
func NewProof(status ProofStatus, message string) *Proof {
	return &Proof{Status: status, Message: message, Tests: []string{}, Unread: []string{}, Untested: []Untested{}}
}

// IsProven reports whether there is a proof, and it holds.
func (p *Proof) IsProven() bool { return p != nil && p.Status == Proven }

// Headline is what follows a run's status: "proven by TestCenturies". It is empty for no proof.
func (p *Proof) Headline() string {
	const named = 3
	switch {
	case p == nil:
		return ""
	case p.Status == Skipped:
		return "proof skipped: " + p.Message
	case p.Status != Proven:
		return "unproven: " + p.Message
	}
	shown := p.Tests[:min(len(p.Tests), named)]
	headline := "proven by " + strings.Join(shown, ", ")
	if more := p.TestCount - len(shown); more > 0 {
		headline += fmt.Sprintf(" and %d more", more)
	}
	if p.Message != "" {
		headline += " (" + p.Message + ")"
	}
	return headline
}

// rank orders proofs from the best: one that holds, by assertions, with the least that is untested.
func (p *Proof) rank() []int64 {
	if p == nil {
		p = &Proof{Status: Skipped}
	}
	var weak, untested int64
	if p.Status == Proven {
		untested = int64(len(p.Untested)) // Among the unproven, that would favour the change that does least.
	}
	if p.Status == Proven && p.Failure == ByBuild {
		weak = 1
	}
	return []int64{int64(slices.Index([]ProofStatus{Proven, Skipped, Unproven}, p.Status)), weak, untested}
}

// String is the place as editors take it, with what went unnoticed there.
func (u Untested) String() string {
	if u.Fault == "" {
		return fmt.Sprintf("%s:%d can be taken back", u.Path, u.Line)
	}
	return fmt.Sprintf("%s:%d can have %s", u.Path, u.Line, u.Fault)
}
