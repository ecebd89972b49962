// Package bitbucket is Bitbucket Cloud.
package bitbucket

import (
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Type is its name in integrations and triggers.
const Type = "bitbucket"

// apiTokenPrefix tells an account's API token from a repository's or a workspace's access token.
const apiTokenPrefix = "ATAT"

// Forge describes it.
var Forge = driver.Forge{
	Name:       driver.Name{Type: Type, Title: "Bitbucket Cloud", Home: "https://bitbucket.org"},
	API:        func(string) string { return "https://api.bitbucket.org/2.0" },
	OnlyAtHome: "only Bitbucket Cloud opens pull requests; for Data Center, use the type git",
	Open: func(r rest.API, g driver.Grant) driver.Client {
		// An API token goes with its owner's address. Any other stands alone, whatever name git gives with it.
		if isAddress(g.Username) {
			r = r.Basic(g.Username, g.Token)
		}
		return &client{r, "/repositories/" + g.Repository, g.Repository, g.Username}
	},
	GitUser: func(username string) string {
		if isAddress(username) { // The API takes an address, and git does not.
			return "x-bitbucket-api-token-auth"
		}
		return "x-token-auth"
	},
	CheckLogin: func(username, token string) string {
		if strings.HasPrefix(token, apiTokenPrefix) && !isAddress(username) {
			return "an API token needs the email address of its Atlassian account, and not the name that git signs in with"
		}
		return ""
	},

	Boxes:        boxes,
	EventHeaders: []string{"X-Event-Key"},
	Signed: func(header http.Header, body []byte, secret string) bool {
		return driver.ValidHMAC(header.Get("X-Hub-Signature"), body, secret)
	},
	Event: readEvent,

	Sites:            []driver.Site{{Default: "bitbucket.org", Tokens: []string{"BITBUCKET_TOKEN"}}},
	UsernameVariable: "BITBUCKET_USERNAME",
}

func isAddress(username string) bool { return strings.Contains(username, "@") }
