package github

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/git"
)

// Author implements driver.Client. An account that shows no address has one that GitHub makes for it.
func (g *Client) Author(ctx context.Context) (git.Person, error) {
	user, err := g.profile(ctx)
	if err != nil || !user.Has("login") {
		return git.Person{}, err
	}
	private := user.Text("id") + "+" + user.Text("login") + "@users.noreply." + HostOf(user)
	return git.Person{Name: cmp.Or(user.Text("name"), user.Text("login")), Email: cmp.Or(user.Text("email"), private)}, nil
}

// HostOf returns the name of the site that a user's profile is on.
func HostOf(user rest.Value) string {
	page, err := url.Parse(user.Text("html_url"))
	if err != nil {
		return ""
	}
	return page.Hostname()
}

func (g *Client) profile(ctx context.Context) (rest.Value, error) {
	bot := g.grant.Bot
	if bot == "" {
		user, err := g.Get(ctx, "/user")
		if !rest.Answered(err, http.StatusForbidden) {
			return user, err
		}
		// An installation's token, such as that of Actions, may ask who it is only this way.
		answer, err := g.graph(ctx, `{ viewer { login } }`, rest.Object{})
		if bot = answer.Text("data.viewer.login"); bot == "" {
			return rest.Value{}, err
		}
	}
	return g.Optional(ctx, "/users/"+url.PathEscape(bot))
}
