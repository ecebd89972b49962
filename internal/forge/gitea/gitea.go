// Package gitea is Gitea and Forgejo.
package gitea

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/github"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Type is its name in integrations and triggers.
const Type = "gitea"

// Forge describes it.
var Forge = driver.Forge{
	Name:    driver.Name{Type: Type, Title: "Gitea", Home: "https://gitea.com"},
	Aliases: []driver.Name{{Type: "forgejo", Title: "Forgejo", Home: "https://codeberg.org"}},
	API:     func(site string) string { return site + "/api/v1" },
	Open: func(r rest.API, g driver.Grant) driver.Client {
		if g.Username != "" { // Then it may be a password as well as a token.
			r = r.Basic(g.Username, g.Token)
		}
		return &client{github.NewClient(r, g)}
	},

	Boxes:        boxes,
	EventHeaders: []string{"X-Gitea-Event", "X-Forgejo-Event"},
	Signed: func(header http.Header, body []byte, secret string) bool {
		return driver.ValidHMAC(cmp.Or(header.Get("X-Gitea-Signature"), header.Get("X-Forgejo-Signature")), body, secret)
	},
	Event: readEvent,

	Sites: []driver.Site{
		{Variables: []string{"GITEA_URL"}, Default: "gitea.com", Tokens: []string{"GITEA_TOKEN"}},
		{Variables: []string{"FORGEJO_URL"}, Default: "codeberg.org", Tokens: []string{"FORGEJO_TOKEN"}},
	},
	SelfHosted: "GITEA_URL=%s and GITEA_TOKEN",
	ProbePath:  "/version",
	Recognizes: func(_ http.Header, answer rest.Value) bool {
		return answer.Has("version") || strings.Contains(answer.Text("message"), "Only signed in user")
	},
}

func readEvent(name string, p rest.Value) driver.Event {
	e := github.ReadEvent(Type, name, p)
	switch action := p.Text("action"); {
	case name == "issues" && action == "label_updated":
		e.Type, e.Added = driver.IssueLabeled, p.Texts("changes.added_labels", "name")
	case name == "workflow_run" && action == "completed":
		e.Fork = e.Fork && p.Has("workflow_run.head_repository") // It may be left out.
		// A pull request's run has no branch. Only its path, such as ci.yml@refs/pull/4/head, says what it is for.
		workflow, ref, _ := strings.Cut(p.Text("workflow_run.path"), "@refs/")
		e.Title = cmp.Or(p.Text("workflow.name"), workflow, e.Title)
		if _, err := fmt.Sscanf(ref, "pull/%d/", &e.Number); err == nil {
			e.IsPull, e.Branch = true, ""
		}
	case action == "reviewed":
		states := map[string]string{"pull_request_review_approved": "approved", "pull_request_review_rejected": "changes_requested"}
		e.Type, e.Comment, e.Review = driver.Reviewed, p.Text("review.content"), cmp.Or(states[p.Text("review.type")], "commented")
	}
	return e
}
