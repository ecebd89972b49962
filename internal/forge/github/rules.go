package github

import (
	"context"
	"net/http"
	"net/url"
	"regexp"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Obstacles implements driver.Client. It reads rulesets, which anyone may, and what only an admin may: the older
// kind of branch protection.
func (g *Client) Obstacles(ctx context.Context, p driver.Push) ([]string, error) {
	found, err := g.broken(ctx, p.Branch, func(rule rest.Value) []string { return againstPush(rule, p) })
	if err != nil || p.Signed || p.Base == "" {
		return found, err
	}
	onBase, err := g.broken(ctx, p.Base, func(rule rest.Value) []string {
		if rule.Text("type") != "required_signatures" {
			return nil
		}
		return []string{driver.Unsigned(p.Base)}
	})
	if err != nil || len(onBase) > 0 {
		return append(found, onBase...), err
	}
	protection, err := g.Optional(ctx, g.Repo+"/branches/"+url.PathEscape(p.Base)+"/protection/required_signatures")
	if protection.Is("enabled") {
		found = append(found, driver.Unsigned(p.Base))
	}
	return found, err
}

// broken gathers what judge says of each rule on a branch that the credential cannot bypass.
func (g *Client) broken(ctx context.Context, branch string, judge func(rule rest.Value) []string) (found []string, _ error) {
	for rule, err := range g.List(ctx, g.Repo+"/rules/branches/"+url.PathEscape(branch)+"?per_page=100") {
		if rest.Answered(err, http.StatusForbidden, http.StatusNotFound) { // Not every plan and version has rulesets.
			break
		} else if err != nil {
			return nil, err
		}
		obstacles := judge(rule)
		if len(obstacles) == 0 {
			continue
		}
		set, err := g.Optional(ctx, g.Repo+"/rulesets/"+url.PathEscape(rule.Text("ruleset_id")))
		if err != nil {
			return nil, err
		}
		if bypass := set.Text("current_user_can_bypass"); bypass != "always" && bypass != "exempt" {
			found = append(found, obstacles...)
		}
	}
	return found, nil
}

func againstPush(rule rest.Value, p driver.Push) []string {
	mismatch := func(what, value, fix string) []string {
		return driver.Mismatch(what, value, expression(rule.At("parameters")), rule.Is("parameters.negate"), fix)
	}
	switch kind := rule.Text("type"); {
	case kind == "required_signatures" && !p.Signed:
		return []string{driver.Unsigned(p.Branch)}
	case kind == "creation" && p.Creates:
		return []string{"a rule forbids creating " + p.Branch + "; " + driver.FixBranch}
	case (kind == "update" || kind == "pull_request") && !p.Creates:
		return []string{"a rule forbids pushing to " + p.Branch + "; " + driver.FixBranch}
	case kind == "branch_name_pattern" && p.Creates:
		return mismatch("the branch's name", p.Branch, driver.FixBranch)
	case kind == "commit_author_email_pattern":
		return mismatch("the author's address", p.Author.Email, driver.FixAddress)
	case kind == "committer_email_pattern":
		return mismatch("the committer's address", p.Committer.Email, driver.FixAddress)
	}
	return nil
}

// expression returns a rule's pattern as a regular expression.
func expression(parameters rest.Value) string {
	pattern := parameters.Text("pattern")
	switch parameters.Text("operator") {
	case "starts_with":
		return "^" + regexp.QuoteMeta(pattern)
	case "ends_with":
		return regexp.QuoteMeta(pattern) + "$"
	case "contains":
		return regexp.QuoteMeta(pattern)
	}
	return pattern
}
