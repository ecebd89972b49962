// Package bitbucket is Bitbucket Cloud.
package bitbucket

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Type is its name in integrations and triggers.
const Type = "bitbucket"

// Forge describes it.
var Forge = driver.Forge{
	Name:       driver.Name{Type: Type, Title: "Bitbucket Cloud", Home: "https://bitbucket.org"},
	API:        func(string) string { return "https://api.bitbucket.org/2.0" },
	OnlyAtHome: "only Bitbucket Cloud opens pull requests; for Data Center, use the type git",
	Open: func(r rest.API, g driver.Grant) driver.Client {
		// An API token goes with its owner's address. An access token stands alone.
		if g.Username != "" && g.Username != "x-token-auth" {
			r = r.Basic(g.Username, g.Token)
		}
		return &client{r, "/repositories/" + g.Repository, g.Repository}
	},
	GitUser: func(username string) string {
		if strings.Contains(username, "@") { // The API takes an address, and git does not.
			return "x-bitbucket-api-token-auth"
		}
		return cmp.Or(username, "x-token-auth")
	},

	EventHeaders: []string{"X-Event-Key"},
	Signed: func(header http.Header, body []byte, secret string) bool {
		return driver.ValidHMAC(header.Get("X-Hub-Signature"), body, secret)
	},
	Event: readEvent,

	Sites:            []driver.Site{{Default: "bitbucket.org", Tokens: []string{"BITBUCKET_TOKEN"}}},
	UsernameVariable: "BITBUCKET_USERNAME",
}
