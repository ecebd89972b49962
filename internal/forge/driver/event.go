package driver

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// The types of event that mean the same on every forge. Any other has the forge's own name for it.
const (
	IssueOpened  = "issue.opened"
	IssueLabeled = "issue.labeled"
	PullOpened   = "pull.opened"
	PullUpdated  = "pull.updated"
	Commented    = "comment"
	Reviewed     = "review"
	Pushed       = "push"
	CIFailed     = "ci.failed"
)

// CommonEvents lists those.
var CommonEvents = []string{IssueOpened, IssueLabeled, PullOpened, PullUpdated, Commented, Reviewed, Pushed, CIFailed}

// Event is a webhook, in the same words for every forge.
type Event struct {
	Type          string `json:"type"`
	Repository    string `json:"repository" doc:"Such as org/repo."`
	DefaultBranch string `json:"defaultBranch"`
	Sender        string `json:"sender" doc:"Who did it, who may not be the issue's author."`
	SenderID      string `json:"senderId"`

	Number  int      `json:"number" doc:"Of the issue or pull request."`
	IsPull  bool     `json:"isPull"`
	Title   string   `json:"title" doc:"Of the issue, pull request or CI job."`
	Body    string   `json:"body"`
	URL     string   `json:"url"`
	Labels  []string `json:"labels"`
	Added   []string `json:"added" doc:"The labels that this event added."`
	Comment string   `json:"comment" doc:"A comment, or a review with its comments on lines."`
	Review  string   `json:"review" doc:"commented, changes_requested or approved."`

	Branch string `json:"branch" doc:"What to work on: a pull request's head, the branch of a push or of CI, or else the default branch."`
	Commit string `json:"commit"`
	Fork   bool   `json:"fork" doc:"The code is another repository's."`

	Confidential bool `json:"-"` // Not everyone who can read the repository may read it.
	// Occurrence is the same for webhooks that differ and yet tell of one thing. It is "" for most.
	Occurrence string `json:"-"`
	// ReviewID is for Client.Complete, which asks for the review's comments.
	ReviewID string `json:"-"`
	// BuildID is for Client.FailedJobs. It is "" for a build whose logs the forge does not have.
	BuildID string `json:"-"`
	// Superseded says that a newer build has taken the place of the one that failed.
	Superseded bool `json:"-"`
}

// Account returns the event's sender.
func (e Event) Account() Account { return Account{ID: e.SenderID, Login: e.Sender} }

// ValidHMAC reports whether signature is the HMAC-SHA256 of body in hex, with or without sha256= before it.
func ValidHMAC(signature string, body []byte, secret string) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	given, err := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
	return err == nil && hmac.Equal(given, mac.Sum(nil))
}

// NativeType names an event that has no common type.
func NativeType(forge, name, action string) string {
	return strings.TrimSuffix(forge+"."+name+"."+action, ".")
}

// OnLine puts a review's comment after the place that it is about.
func OnLine(path string, line int, text string) string {
	switch {
	case path == "":
		return text
	case line == 0:
		return path + ": " + text
	}
	return fmt.Sprintf("%s:%d: %s", path, line, text)
}

// SetPush fills in a push to a branch. A deleted branch and a tag are no such thing.
func (e *Event) SetPush(ref, commit string) {
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok && strings.Trim(commit, "0") != "" {
		e.Type, e.Branch, e.Commit = Pushed, branch, commit
	}
}
