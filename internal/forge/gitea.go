package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
)

var giteaDialect = dialect{
	home: "https://gitea.com",
	api:  func(site string) string { return site + "/api/v1" },
	open: func(r rest, g Grant) Client {
		if g.Username != "" { // Then it may be a password as well as a token.
			r = r.basic(g.Username, g.Token)
		}
		return &gitea{github{r, "/repos/" + g.Repository, g}}
	},
	signed: func(header http.Header, body []byte, secret string) bool {
		return validHMAC(cmp.Or(header.Get("X-Gitea-Signature"), header.Get("X-Forgejo-Signature")), body, secret)
	},
	event: giteaEvent,
}

// gitea is also Forgejo. Its API is GitHub's, but for what is here.
type gitea struct{ github }

// draftPrefix is what makes a pull request a draft, in the default configuration.
const draftPrefix = "WIP: "

func (g *gitea) MayWrite(ctx context.Context, who Account) (bool, error) {
	may, err := g.github.MayWrite(ctx, who)
	if answered(err, http.StatusForbidden) {
		err = fmt.Errorf("only a repository's admin may ask who can write to it; make the integration's account one: %w", err)
	}
	return may, err
}

func (g *gitea) Find(ctx context.Context, head, base string) (Pull, error) {
	ours := func(v value) bool {
		return (v.text("head.ref") == head || v.text("head.label") == head) && !fromFork(v)
	}
	v, err := g.get(ctx, g.repo+"/pulls/"+url.PathEscape(base)+"/"+url.PathEscape(head))
	if err != nil && !answered(err, http.StatusNotFound) || ours(v) {
		return githubPull(v), err
	}
	// Someone may have given it another base. The list has no filter by branch, so only what is open is read.
	v, err = g.first(ctx, g.repo+"/pulls?state=open&limit=50", ours)
	return githubPull(v), err
}

func (g *gitea) Create(ctx context.Context, p Proposal) (Pull, error) {
	if p.Draft {
		p.Title = draftPrefix + p.Title
	}
	v, err := g.call(ctx, http.MethodPost, g.repo+"/pulls", object{"head": p.Head, "base": p.Base, "title": p.Title, "body": p.Body})
	return githubPull(v), err
}

func (g *gitea) MarkDraft(ctx context.Context, p Pull) error {
	if strings.HasPrefix(p.Title, draftPrefix) {
		return nil
	}
	return g.send(ctx, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", g.repo, p.Number), object{"title": clip.To(draftPrefix+p.Title, MaxTitle)})
}

func (g *gitea) Complete(ctx context.Context, e *Event) (err error) {
	switch {
	case e.Type == Reviewed:
		err = g.findReview(ctx, e)
	case e.Type == IssueLabeled && len(e.Added) == 0:
		err = g.findAdded(ctx, e)
	}
	if err != nil {
		return err
	}
	return g.github.Complete(ctx, e)
}

// findReview finds the sender's last review with the event's text, since the payload has no id for it.
func (g *gitea) findReview(ctx context.Context, e *Event) error {
	for review, err := range g.list(ctx, fmt.Sprintf("%s/pulls/%d/reviews?limit=50", g.repo, e.Number)) {
		if err != nil {
			return err
		}
		if review.text("user.id") == e.SenderID && review.text("body") == e.Comment && review.text("state") != "PENDING" {
			e.reviewID = review.text("id")
		}
	}
	return nil
}

// findAdded reads the labels of the sender's last edit from the timeline, since the payload only says
// that labels changed. Otherwise any later edit would count as adding them all again.
func (g *gitea) findAdded(ctx context.Context, e *Event) error {
	for page := 1; page <= maxPages; page++ { // This list has no links to its pages.
		entries, err := g.get(ctx, fmt.Sprintf("%s/issues/%d/timeline?limit=50&page=%d", g.repo, e.Number, page))
		if err != nil || len(entries.items()) == 0 {
			return err
		}
		for _, entry := range entries.items() {
			name, isAdd := entry.text("label.name"), entry.text("body") == "1"
			// A label that the payload lacks was added after it was sent.
			if entry.text("type") != "label" || entry.text("user.id") != e.SenderID || isAdd && !slices.Contains(e.Labels, name) {
				continue
			}
			// Edits in one second cannot be told apart, so their events are one occurrence.
			if at := fmt.Sprint(e.Repository, "#", e.Number, " ", entry.text("created_at")); at != e.occurrence {
				e.occurrence, e.Added = at, nil
			}
			if isAdd {
				e.Added = append(e.Added, name)
			}
		}
	}
	return nil
}

func giteaEvent(header http.Header, p value) Event {
	name := cmp.Or(header.Get("X-Gitea-Event"), header.Get("X-Forgejo-Event"))
	e := githubEvent(Gitea, name, p)
	switch action := p.text("action"); {
	case name == "issues" && action == "label_updated":
		e.Type, e.Added = IssueLabeled, p.texts("changes.added_labels", "name")
	case action == "reviewed":
		states := map[string]string{"pull_request_review_approved": "approved", "pull_request_review_rejected": "changes_requested"}
		e.Type, e.Comment, e.Review = Reviewed, p.text("review.content"), cmp.Or(states[p.text("review.type")], "commented")
	}
	return e
}
