package gitea

import (
	"context"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Obstacles reads the branch rules, which only a repository's admin may.
func (g *client) Obstacles(ctx context.Context, p driver.Push) (found []string, _ error) {
	rules, err := g.Optional(ctx, g.Repo+"/branch_protections")
	onBranch := ruleFor(rules, p.Branch)
	// With unprotected files, it depends on the change.
	if onBranch.Has("enable_push") && !onBranch.Is("enable_push") && onBranch.Text("unprotected_file_patterns") == "" {
		found = append(found, "a rule forbids pushing to "+p.Branch+"; "+driver.FixBranch)
	}
	for _, branch := range []string{p.Branch, p.Base} {
		if ruleFor(rules, branch).Is("require_signed_commits") && !p.Signed {
			return append(found, driver.Unsigned(branch)), nil
		}
	}
	return found, err
}

// ruleFor returns the one rule that applies to a branch. They are listed by priority.
func ruleFor(rules rest.Value, branch string) rest.Value {
	all := rules.Items()
	first := slices.IndexFunc(all, func(rule rest.Value) bool {
		name := rule.Text("rule_name")
		// Gitea's ** crosses slashes wherever it stands, and the library's only as a whole part.
		return doublestar.MatchUnvalidated(name, branch) || doublestar.MatchUnvalidated(strings.ReplaceAll(name, "**", "*/**/*"), branch)
	})
	if first < 0 || branch == "" {
		return rest.Value{}
	}
	return all[first]
}
