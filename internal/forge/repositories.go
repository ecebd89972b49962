package forge

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/sandbox/egress"
)

// Reachable yields the paths of the repositories that a complete integration's credential can see,
// whatever its patterns are. A remote with no API has none.
func (i Integration) Reachable(ctx context.Context, guard *egress.Guard) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		// each reports whether to go on.
		each := func(items iter.Seq2[value, error], field string) bool {
			for item, err := range items {
				if !yield(item.text(field), err) || err != nil {
					return false
				}
			}
			return true
		}
		if i.AppID != "" {
			if err := i.installed(ctx, guard, func(path string) bool { return yield(path, nil) }); err != nil {
				yield("", err)
			}
			return
		}
		switch c := (Grant{Type: i.Type, API: i.API, Username: i.Username, Token: i.Token}).Open(guard).(type) {
		case *github:
			each(c.list(ctx, "/user/repos?per_page=100"), "full_name")
		case *gitea:
			each(c.list(ctx, "/user/repos?limit=50"), "full_name")
		case *gitlab:
			each(c.list(ctx, "/projects?membership=true&simple=true&per_page=100"), "path_with_namespace")
		case *bitbucket: // It lists repositories only by workspace.
			for membership, err := range c.list(ctx, "/user/workspaces?pagelen=100") {
				if err != nil {
					yield("", err)
					return
				}
				if !each(c.list(ctx, "/repositories/"+url.PathEscape(membership.text("workspace.slug"))+"?role=member&pagelen=100"), "full_name") {
					return
				}
			}
		}
	}
}

// installed visits the repositories of a GitHub App's installations, until visit returns false.
func (i Integration) installed(ctx context.Context, guard *egress.Guard, visit func(path string) bool) error {
	app, err := i.asApp(guard)
	if err != nil {
		return err
	}
	for installation, err := range app.list(ctx, "/app/installations?per_page=100") {
		if err != nil {
			return err
		}
		if installation.has("suspended_at") {
			continue
		}
		made, err := app.call(ctx, http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", installation.number("id")), object{"permissions": object{"metadata": "read"}})
		if err != nil {
			return err
		}
		as := newRest(guard, i.API, "Bearer "+made.text("token"))
		for number, full := 1, true; full && number <= maxPages; number++ {
			page, err := as.get(ctx, fmt.Sprintf("/installation/repositories?per_page=100&page=%d", number))
			if err != nil {
				return err
			}
			paths := page.texts("repositories", "full_name")
			for _, path := range paths {
				if !visit(path) {
					return nil
				}
			}
			full = len(paths) == 100
		}
	}
	return nil
}
