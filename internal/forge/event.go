package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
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

	reviewID, occurrence string
}

// Occurrence is the same for webhooks that differ and yet tell of one thing. It is "" for most.
func (e Event) Occurrence() string { return e.occurrence }

// Account returns the event's sender.
func (e Event) Account() Account { return Account{ID: e.SenderID, Login: e.Sender} }

// Signed reports whether a webhook from a type of forge was made with the secret.
func Signed(forge string, header http.Header, body []byte, secret string) bool {
	d, ok := dialects[forge]
	return ok && secret != "" && d.signed(header, body, secret)
}

// ReadEvent reads a webhook's decoded payload. Client.Complete adds what that leaves out.
func ReadEvent(forge string, header http.Header, payload any) Event {
	e := dialects[forge].event(header, value{payload})
	if e.Branch == "" && !e.IsPull && e.Commit == "" {
		e.Branch = e.DefaultBranch
	}
	return e
}

// EventHeader is the header in which a type of forge names its event.
func EventHeader(forge string) string {
	return map[string]string{GitHub: "X-GitHub-Event", GitLab: "X-Gitlab-Event", Bitbucket: "X-Event-Key", Gitea: "X-Gitea-Event"}[forge]
}

func validHMAC(signature string, body []byte, secret string) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	given, err := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
	return err == nil && hmac.Equal(given, mac.Sum(nil))
}

// nativeType names an event that has no common type.
func nativeType(forge, name, action string) string {
	return strings.TrimSuffix(forge+"."+name+"."+action, ".")
}

// onLine puts a review's comment after the place that it is about.
func onLine(path string, line int, text string) string {
	switch {
	case path == "":
		return text
	case line == 0:
		return path + ": " + text
	}
	return fmt.Sprintf("%s:%d: %s", path, line, text)
}

// pushed fills in a push to a branch. A deleted branch and a tag are no such thing.
func (e *Event) pushed(ref, commit string) {
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok && strings.Trim(commit, "0") != "" {
		e.Type, e.Branch, e.Commit = Pushed, branch, commit
	}
}
