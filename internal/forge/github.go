package forge

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
)

var githubDialect = dialect{
	home: "https://github.com",
	api: func(site string) string {
		if host := strings.TrimPrefix(site, "https://"); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
			return "https://api." + host
		}
		return site + "/api/v3"
	},
	open: func(r rest, g Grant) Client { return &github{r, "/repos/" + g.Repository, g} },
	signed: func(header http.Header, body []byte, secret string) bool {
		return validHMAC(header.Get("X-Hub-Signature-256"), body, secret)
	},
	event: func(header http.Header, p value) Event { return githubEvent(GitHub, header.Get("X-GitHub-Event"), p) },
}

type github struct {
	rest
	repo  string
	grant Grant
}

func (g *github) Self(ctx context.Context) (Account, error) {
	if g.grant.Bot != "" {
		return Account{Login: g.grant.Bot}, nil
	}
	v, err := g.get(ctx, "/user")
	return Account{v.text("id"), v.text("login")}, err
}

func (g *github) MayPush(ctx context.Context) (bool, error) {
	v, err := g.get(ctx, g.repo)
	// An App's token is shown as having no permission at all, not even to read.
	return !v.is("archived") && (v.is("permissions.push") || !v.is("permissions.pull")), err
}

func (g *github) MayWrite(ctx context.Context, who Account) (bool, error) {
	v, err := g.get(ctx, g.repo+"/collaborators/"+url.PathEscape(who.Login)+"/permission")
	if answered(err, http.StatusNotFound) {
		return false, nil
	}
	return slices.Contains([]string{"write", "admin", "owner"}, v.text("permission")), err
}

func githubPull(v value) Pull {
	return Pull{Number: v.number("number"), URL: v.text("html_url"), Title: v.text("title"), Open: v.text("state") == "open", Draft: v.is("draft"), node: v.text("node_id")}
}

// fromFork is also true of a pull request whose fork was deleted.
func fromFork(pull value) bool { return pull.text("head.repo.id") != pull.text("base.repo.id") }

func (g *github) Find(ctx context.Context, head, _ string) (Pull, error) {
	owner, _, _ := strings.Cut(g.grant.Repository, "/")
	v, err := g.first(ctx, g.repo+"/pulls?state=all&per_page=100&head="+url.QueryEscape(owner+":"+head), func(v value) bool {
		return v.text("head.ref") == head && !fromFork(v)
	})
	return githubPull(v), err
}

func (g *github) Create(ctx context.Context, p Proposal) (Pull, error) {
	v, err := g.call(ctx, http.MethodPost, g.repo+"/pulls", object{"head": p.Head, "base": p.Base, "title": p.Title, "body": p.Body, "draft": p.Draft})
	// Not every plan has drafts in private repositories.
	if p.Draft && answered(err, http.StatusUnprocessableEntity) && strings.Contains(err.Error(), "Draft pull requests are not supported") {
		p.Draft, p.Title = false, "Draft: "+p.Title
		return g.Create(ctx, p)
	}
	return githubPull(v), err
}

func (g *github) MarkDraft(ctx context.Context, p Pull) error {
	graph := g.rest
	graph.base = strings.TrimSuffix(graph.base, "/v3")
	v, err := graph.call(ctx, http.MethodPost, "/graphql", object{
		"query": `mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }`, "variables": object{"id": p.node},
	})
	if err != nil || !v.has("errors") || strings.HasPrefix(p.Title, "Draft: ") {
		return err
	}
	return g.send(ctx, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", g.repo, p.Number), object{"title": clip.To("Draft: "+p.Title, MaxTitle)})
}

func (g *github) Label(ctx context.Context, p Pull, labels []string) error {
	return g.send(ctx, http.MethodPost, fmt.Sprintf("%s/issues/%d/labels", g.repo, p.Number), object{"labels": labels})
}

func (g *github) Comments(ctx context.Context, t Thread) iter.Seq2[string, error] {
	return g.column(ctx, fmt.Sprintf("%s/issues/%d/comments?per_page=100", g.repo, t.Number), "body")
}

func (g *github) Comment(ctx context.Context, t Thread, body string) error {
	return g.send(ctx, http.MethodPost, fmt.Sprintf("%s/issues/%d/comments", g.repo, t.Number), object{"body": body})
}

func (g *github) Complete(ctx context.Context, e *Event) error {
	if e.IsPull && e.Branch == "" {
		pull, err := g.get(ctx, fmt.Sprintf("%s/pulls/%d", g.repo, e.Number))
		if err != nil {
			return err
		}
		e.githubHead(pull)
	}
	if e.reviewID == "" {
		return nil
	}
	// On GitHub, only the list of all a pull request's comments says which lines they are on.
	comments := fmt.Sprintf("%s/pulls/%d/comments?per_page=100", g.repo, e.Number)
	if g.grant.Type == Gitea {
		comments = fmt.Sprintf("%s/pulls/%d/reviews/%s/comments", g.repo, e.Number, url.PathEscape(e.reviewID))
	}
	for c, err := range g.list(ctx, comments) {
		if err != nil {
			return err
		}
		line := cmp.Or(c.number("line"), c.number("original_line"))
		if g.grant.Type == Gitea { // Its position is a line of the file, and GitHub's of the diff.
			line = cmp.Or(c.number("position"), c.number("original_position"))
		} else if c.text("pull_request_review_id") != e.reviewID {
			continue
		}
		e.Comment = strings.TrimSpace(e.Comment + "\n\n" + onLine(c.text("path"), line, c.text("body")))
	}
	return nil
}

func (e *Event) githubHead(pull value) {
	e.Branch, e.Commit, e.Fork = pull.text("head.ref"), pull.text("head.sha"), fromFork(pull)
	if e.Fork {
		e.Branch = fmt.Sprintf("refs/pull/%d/head", e.Number)
	}
}

// githubEvent also reads most of Gitea's payloads. A comment on a line is not an event of its own:
// it comes with its review, so that a review is one request.
func githubEvent(forge, name string, p value) Event {
	action, subject := p.text("action"), p.at("issue")
	if p.has("pull_request") {
		subject = p.at("pull_request")
	}
	e := Event{
		Type: nativeType(forge, name, action), Repository: p.text("repository.full_name"), DefaultBranch: p.text("repository.default_branch"),
		Sender: p.text("sender.login"), SenderID: p.text("sender.id"), Number: subject.number("number"), IsPull: p.has("pull_request") || p.has("issue.pull_request"),
		Title: subject.text("title"), Body: subject.text("body"), URL: subject.text("html_url"), Labels: subject.texts("labels", "name"), Comment: p.text("comment.body"),
	}
	if subject.has("head") {
		e.githubHead(subject)
	}
	if action == "labeled" {
		e.Added = []string{p.text("label.name")}
	}
	switch name + "." + action {
	case "issues.opened":
		e.Type = IssueOpened
	case "issues.labeled":
		e.Type = IssueLabeled
	case "issue_comment.created":
		e.Type = Commented
	case "pull_request.opened":
		e.Type = PullOpened
	case "pull_request.synchronize", "pull_request.synchronized":
		e.Type = PullUpdated
	case "pull_request_review.submitted":
		e.Type, e.Comment, e.Review, e.reviewID = Reviewed, p.text("review.body"), strings.ToLower(p.text("review.state")), p.text("review.id")
	case "push.":
		e.pushed(p.text("ref"), p.text("after"))
	case "workflow_run.completed":
		job := p.at("workflow_run")
		e.Title, e.URL = cmp.Or(job.text("name"), p.text("workflow.name"), job.text("path")), job.text("html_url")
		e.Branch, e.Commit = job.text("head_branch"), job.text("head_sha")
		e.Fork = job.text("head_repository.id") != p.text("repository.id") && (forge == GitHub || job.has("head_repository"))
		if conclusion := job.text("conclusion"); conclusion == "failure" || conclusion == "timed_out" {
			e.Type = CIFailed
		}
	}
	return e
}
