// Package github is GitHub and GitHub Enterprise.
package github

import (
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Type is its name in integrations and triggers.
const Type = "github"

// Forge describes it.
var Forge = driver.Forge{
	Name: driver.Name{Type: Type, Title: "GitHub", Home: "https://github.com"},
	API: func(site string) string {
		if host := strings.TrimPrefix(site, "https://"); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
			return "https://api." + host
		}
		return site + "/api/v3"
	},
	Open:       func(r rest.API, g driver.Grant) driver.Client { return NewClient(r, g) },
	TokenAlone: true,
	App:        &driver.App{ValidKey: validAppKey, Token: appToken, Account: appAccount, Repositories: appRepositories},

	Boxes:        boxes,
	EventHeaders: []string{"X-GitHub-Event"},
	Signed: func(header http.Header, body []byte, secret string) bool {
		return driver.ValidHMAC(header.Get("X-Hub-Signature-256"), body, secret)
	},
	Event: func(name string, p rest.Value) driver.Event { return ReadEvent(Type, name, p) },

	Sites: []driver.Site{
		{Variables: []string{"GITHUB_SERVER_URL"}, Default: "github.com", Tokens: []string{"GH_TOKEN", "GITHUB_TOKEN"}},
		{Variables: []string{"GH_HOST"}, Tokens: []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}},
	},
	SelfHosted: "GH_HOST=%s and GH_ENTERPRISE_TOKEN",
	ProbePath:  "/meta",
	Recognizes: func(header http.Header, _ rest.Value) bool {
		return header.Get("X-GitHub-Enterprise-Version") != "" || header.Get("X-GitHub-Request-Id") != ""
	},
}
