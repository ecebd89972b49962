package run

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
)

const (
	maxChildren = 100
	maxQuestion = 4 << 10
)

// Follow makes a new run start from a finished one's snapshot and change. With a request, its agent
// goes on from there; without one, the change is only checked again.
func (s *State) Follow(parent State, request string) {
	s.Run.Parent, s.Prepared, s.Questions = parent.Run.ID, parent.Prepared, parent.Questions
	s.Requests = slices.Concat(parent.Requests, parent.Run.Remarks()) // An agent that has lost its conversation needs them too.
	s.Missed, s.Prepared.Baseline = parent.unheard(), digest.Ref{}
	if s.Rules.VerifyOnly = request == ""; s.Rules.VerifyOnly {
		s.Attempts, s.Rules.Afresh = s.Attempts[:1], true
		s.Rules.WantsChange = parent.Rules.WantsChange // A verdict holds or not by the rules that it was given under.
	} else {
		s.addRequest(parent.Run, request)
	}
	for i := range s.Attempts {
		s.Attempts[i].Work = Work{Change: parent.Work().Change, Session: parent.Work().Session, Transcripts: parent.Work().Transcripts}
	}
	s.Rules.Untrusted = parent.Rules.Untrusted
	if s.Rules.VerifyOnly {
		return
	}
	s.Onto, s.Run.PRURL, s.Run.PRBranch = parent.Run.PRBranch, parent.Run.PRURL, parent.Run.PRBranch
	if parent.OnBranch() {
		s.Prepared = Prepared{}
		for i := range s.Attempts {
			s.Attempts[i].Change = Change{}
		}
	}
}

// unheard returns the remarks that a finished run's conversation lacks.
func (s State) unheard() []string {
	if s.Run.Iterations == 0 {
		return slices.Concat(s.Missed, s.Run.Remarks())
	}
	remarks := s.Run.Remarks()
	return remarks[min(s.Work().Heard, len(remarks)):]
}

// addRequest notes what the agent is to do next. Only a request for more work gives the run a title of its own.
func (s *State) addRequest(parent Run, request string) {
	question := parent.question()
	if question != "" {
		s.Questions = append(slices.Clone(s.Questions), Question{Request: len(s.Requests), Text: question})
	}
	s.Requests = append(slices.Clone(s.Requests), request)
	s.Run.Feedback, s.Run.Title = request, order.Order{TaskPrompt: request}.Title()
	if question != "" || request == RebaseRequest {
		s.Run.Title = parent.Title
	}
}

// Question is what an agent said in place of making a change. It is kept for an agent that has lost its
// conversation, to which the reply alone would mean nothing.
type Question struct {
	Request int    `json:"request"` // The index of the request that replies to it.
	Text    string `json:"text"`
}

// question returns the end of the answer of a run that changed nothing.
func (r Run) question() string {
	if r.ChangedFileCount > 0 {
		return ""
	}
	return strings.ToValidUTF8(r.Answer[max(len(r.Answer)-maxQuestion, 0):], "")
}

// QuestionBefore returns what the request with this index replies to, or "" if it is about a change.
func (t Task) QuestionBefore(request int) string {
	i := slices.IndexFunc(t.Questions, func(q Question) bool { return q.Request == request })
	if i < 0 {
		return ""
	}
	return t.Questions[i].Text
}

// AddChild notes a run that follows this one.
func (s *State) AddChild(id string) {
	kept := s.Run.Children[max(len(s.Run.Children)+1-maxChildren, 0):]
	s.Run.Children = append(slices.Clone(kept), id)
}
