package gitlab

import (
	"context"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Obstacles reads the project's push rules, which only the paid tiers have.
func (g *client) Obstacles(ctx context.Context, p driver.Push) (found []string, _ error) {
	rules, err := g.Optional(ctx, g.project+"/push_rule")
	if err != nil {
		return nil, err
	}
	if rules.Is("reject_unsigned_commits") && !p.Signed {
		found = append(found, driver.Unsigned("the project"))
	}
	if rules.Is("reject_non_dco_commits") {
		found = append(found, "a rule asks for Signed-off-by, which only a person can give; take the change with drydock apply, and not as a pull request")
	}
	if p.Creates {
		found = append(found, driver.Mismatch("the branch's name", p.Branch, rules.Text("branch_name_regex"), false, "let that rule allow drydock/.*")...)
	}
	addresses := rules.Text("author_email_regex")
	found = append(found, driver.Mismatch("the author's address", p.Author.Email, addresses, false, driver.FixAddress)...)
	if p.Committer.Email != p.Author.Email {
		found = append(found, driver.Mismatch("the committer's address", p.Committer.Email, addresses, false, driver.FixAddress)...)
	}
	if !rules.Is("commit_committer_check") {
		return found, nil
	}
	own, err := g.ownsAddress(ctx, p.Committer.Email)
	if err == nil && !own {
		found = append(found, "a rule says that the committer's address, "+p.Committer.Email+", must be one of the account's own; "+driver.FixAddress)
	}
	return found, err
}

func (g *client) ownsAddress(ctx context.Context, address string) (bool, error) {
	user, err := g.Get(ctx, "/user")
	if err != nil {
		return false, err
	}
	private := strings.HasPrefix(address, user.Text("id")+"-") && strings.Contains(address, "noreply")
	if private || strings.EqualFold(address, user.Text("email")) || strings.EqualFold(address, user.Text("commit_email")) {
		return true, nil
	}
	other, err := g.First(ctx, "/user/emails?per_page=100", func(v rest.Value) bool { return strings.EqualFold(v.Text("email"), address) })
	return other.Has("confirmed_at"), err
}
