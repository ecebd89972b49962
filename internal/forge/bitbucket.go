package forge

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

var bitbucketDialect = dialect{
	home: "https://bitbucket.org",
	api:  func(string) string { return "https://api.bitbucket.org/2.0" },
	open: func(r rest, g Grant) Client {
		// An API token goes with its owner's address. An access token stands alone.
		if g.Username != "" && g.Username != "x-token-auth" {
			r = r.basic(g.Username, g.Token)
		}
		return &bitbucket{r, "/repositories/" + g.Repository, g.Repository}
	},
	signed: func(header http.Header, body []byte, secret string) bool {
		return validHMAC(header.Get("X-Hub-Signature"), body, secret)
	},
	event: bitbucketEvent,
}

type bitbucket struct {
	rest
	repo, name string
}

// Self is nobody for an access token, which may not ask. Its account is no member, so MayWrite turns it away.
func (b *bitbucket) Self(ctx context.Context) (Account, error) {
	v, err := b.get(ctx, "/user")
	if answered(err, http.StatusForbidden) {
		return Account{}, nil
	}
	return Account{v.text("uuid"), v.text("nickname")}, err
}

func (b *bitbucket) MayPush(ctx context.Context) (bool, error) {
	_, err := b.get(ctx, b.repo)
	return true, err
}

func (b *bitbucket) MayWrite(ctx context.Context, who Account) (bool, error) {
	if who.ID == "" {
		return false, nil
	}
	workspace, slug, _ := strings.Cut(b.name, "/")
	path := "/workspaces/" + workspace + "/permissions/repositories/" + slug + "?pagelen=100&q=" + url.QueryEscape("user.uuid="+strconv.Quote(who.ID))
	v, err := b.first(ctx, path, func(v value) bool { return v.text("user.uuid") == who.ID })
	return v.text("permission") == "write" || v.text("permission") == "admin", err
}

func bitbucketPull(v value) Pull {
	return Pull{Number: v.number("id"), URL: v.text("links.html.href"), Title: v.text("title"), Open: v.text("state") == "OPEN", Draft: v.is("draft")}
}

func bitbucketFork(pull value) bool {
	return !strings.EqualFold(pull.text("source.repository.full_name"), pull.text("destination.repository.full_name"))
}

func (b *bitbucket) Find(ctx context.Context, head, _ string) (Pull, error) {
	// With no word on the state, only open ones are listed.
	query := url.Values{"pagelen": {"50"}, "sort": {"-id"}, "q": {
		"source.branch.name=" + strconv.Quote(head) + ` AND (state="OPEN" OR state="MERGED" OR state="DECLINED" OR state="SUPERSEDED")`,
	}}
	v, err := b.first(ctx, b.repo+"/pullrequests?"+query.Encode(), func(v value) bool { return v.text("source.branch.name") == head && !bitbucketFork(v) })
	return bitbucketPull(v), err
}

func (b *bitbucket) Create(ctx context.Context, p Proposal) (Pull, error) {
	v, err := b.call(ctx, http.MethodPost, b.repo+"/pullrequests", object{
		"source": object{"branch": object{"name": p.Head}}, "destination": object{"branch": object{"name": p.Base}},
		"title": p.Title, "description": p.Body, "draft": p.Draft, "close_source_branch": true,
	})
	return bitbucketPull(v), err
}

func (b *bitbucket) path(t Thread) string {
	if t.Pull {
		return fmt.Sprintf("%s/pullrequests/%d", b.repo, t.Number)
	}
	return fmt.Sprintf("%s/issues/%d", b.repo, t.Number)
}

// MarkDraft sends back what it read, since an update may drop the reviewers that it leaves out.
func (b *bitbucket) MarkDraft(ctx context.Context, p Pull) error {
	now, err := b.get(ctx, b.path(p.Thread()))
	if err != nil {
		return err
	}
	return b.send(ctx, http.MethodPut, b.path(p.Thread()), object{
		"draft": true, "title": now.text("title"), "description": now.text("description"), "reviewers": now.at("reviewers").any,
	})
}

func (*bitbucket) Label(context.Context, Pull, []string) error {
	return errors.New("pull requests on Bitbucket have no labels")
}

func (b *bitbucket) Comments(ctx context.Context, t Thread) iter.Seq2[string, error] {
	return b.column(ctx, b.path(t)+"/comments?pagelen=100", "content.raw")
}

func (b *bitbucket) Comment(ctx context.Context, t Thread, body string) error {
	return b.send(ctx, http.MethodPost, b.path(t)+"/comments", object{"content": object{"raw": body}})
}

func (b *bitbucket) Complete(ctx context.Context, e *Event) error {
	repo, err := b.get(ctx, b.repo)
	e.DefaultBranch = repo.text("mainbranch.name")
	if e.Branch == "" && e.Commit == "" {
		e.Branch = e.DefaultBranch
	}
	return err
}

func bitbucketEvent(header http.Header, p value) Event {
	key, subject := header.Get("X-Event-Key"), p.at("issue")
	e := Event{
		Type: nativeType(Bitbucket, key, ""), Repository: p.text("repository.full_name"), Sender: p.text("actor.nickname"), SenderID: p.text("actor.uuid"),
		Body: subject.text("content.raw"), Comment: p.text("comment.content.raw"), IsPull: p.has("pullrequest"),
	}
	if e.IsPull {
		subject = p.at("pullrequest")
		e.Body, e.Branch, e.Commit = subject.text("description"), subject.text("source.branch.name"), subject.text("source.commit.hash")
		// A fork's branch has no ref here, and its name must not be taken for one of this repository's.
		if e.Fork = bitbucketFork(subject); e.Fork {
			e.Branch = fmt.Sprintf("refs/pull-requests/%d/from", subject.number("id"))
		}
	}
	e.Number, e.Title, e.URL = subject.number("id"), subject.text("title"), subject.text("links.html.href")
	switch key {
	case "issue:created":
		e.Type = IssueOpened
	case "pullrequest:created":
		e.Type = PullOpened
	case "pullrequest:updated":
		e.Type = PullUpdated
	case "issue:comment_created", "pullrequest:comment_created":
		e.Type = Commented
		if p.has("comment.inline") {
			e.Type, e.Review, e.Comment = Reviewed, "commented", onLine(p.text("comment.inline.path"), p.number("comment.inline.to"), e.Comment)
		}
	case "repo:push":
		for _, change := range p.at("push.changes").items() {
			if change.text("new.type") == "branch" {
				e.pushed("refs/heads/"+change.text("new.name"), change.text("new.target.hash"))
			}
		}
	case "repo:commit_status_created", "repo:commit_status_updated":
		status := p.at("commit_status")
		e.Title, e.URL, e.Branch, e.Commit = status.text("name"), status.text("url"), status.text("refname"), status.text("commit.hash")
		if e.Commit == "" { // As documented, it has only a link to its commit, and no branch.
			_, e.Commit, _ = strings.Cut(status.text("links.commit.href"), "/commit/")
		}
		if status.text("state") == "FAILED" {
			e.Type = CIFailed
		}
	}
	return e
}
