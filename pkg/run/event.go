package run

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// The events that are not named for a status.
const (
	// Finished is the event for any final status.
	Finished = "finished"
	// Retrying says that a task starts again. The run's retries end with it.
	Retrying = "retrying"
)

const eventPrefix = "drydock.run."

// Announcement is a run's lifecycle event, as a CloudEvent in structured JSON mode.
type Announcement struct {
	SpecVersion     string    `json:"specversion" enum:"1.0"`
	ID              string    `json:"id" doc:"The same when an event is delivered again."`
	Source          string    `json:"source"`
	Type            string    `json:"type" doc:"drydock.run. and then queued, materializing, executing, verifying, collecting, retrying or finished."`
	Subject         string    `json:"subject" doc:"The run's id."`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Sequence        string    `json:"sequence" doc:"Sorts a run's events."`
	TraceParent     string    `json:"traceparent,omitempty"`
	Data            Run       `json:"data"`
}

// EventName is the last token of the subject that announces this status.
func (s Status) EventName() string {
	if s.Final() {
		return Finished
	}
	return string(s)
}

// Name is the last token of the event's type and of its subject.
func (a Announcement) Name() string { return strings.TrimPrefix(a.Type, eventPrefix) }

// Announce returns the event with a name. sequence grows with each of the run's events.
func (s State) Announce(name string, sequence int64, now time.Time) Announcement {
	return Announcement{
		SpecVersion: "1.0", ID: fmt.Sprintf("%s-%d", s.Run.ID, sequence), Source: "/drydock/projects/" + s.Project,
		Type: eventPrefix + name, Subject: s.Run.ID, Time: now, DataContentType: "application/json",
		Sequence: fmt.Sprintf("%010d", sequence), TraceParent: s.Trace["traceparent"], Data: s.Run,
	}
}

// Output is a piece of what a stage printed.
type Output struct {
	Stage     Stage  `json:"stage"`
	Attempt   int    `json:"attempt,omitempty" doc:"From 1, when several agents work side by side."`
	Iteration int    `json:"iteration,omitempty"`
	Text      string `json:"text" doc:"Empty when the stage starts."`
}

// WholeRunes returns the length of text without a character that its end cuts in two.
func WholeRunes(text []byte) int {
	for start := len(text) - 1; start >= max(len(text)-utf8.UTFMax, 0); start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}
