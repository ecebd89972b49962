// Package gitlab is GitLab, whose merge requests are the pull requests here.
package gitlab

import (
	"crypto/subtle"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Type is its name in integrations and triggers.
const Type = "gitlab"

// Forge describes it.
var Forge = driver.Forge{
	Name: driver.Name{Type: Type, Title: "GitLab", Home: "https://gitlab.com"},
	API:  func(site string) string { return site + "/api/v4" },
	Open: func(r rest.API, g driver.Grant) driver.Client {
		return &client{r, "/projects/" + url.PathEscape(g.Repository)}
	},
	NestedGroups: true,
	TokenAlone:   true,

	Boxes:        boxes,
	EventHeaders: []string{"X-Gitlab-Event"},
	// A hook with a signing token is a Standard Webhook. Older ones can only send the secret itself.
	StandardWebhooks: true,
	Signed: func(header http.Header, _ []byte, secret string) bool {
		return subtle.ConstantTimeCompare([]byte(header.Get("X-Gitlab-Token")), []byte(secret)) == 1
	},
	Event:          readEvent,
	EventInPayload: true,

	Sites:      []driver.Site{{Variables: []string{"GITLAB_HOST", "CI_SERVER_URL"}, Default: "gitlab.com", Tokens: []string{"GITLAB_TOKEN"}}},
	SelfHosted: "GITLAB_HOST=%s and GITLAB_TOKEN",
	ProbePath:  "/version",
	Recognizes: func(header http.Header, answer rest.Value) bool {
		return header.Get("X-Gitlab-Meta") != "" || answer.Text("message") == "401 Unauthorized"
	},
}
