package forges_test

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
)

// fakeBitbucket is Bitbucket Cloud, used with an access token.
func fakeBitbucket(t *testing.T) (*fake, dialect) {
	f := newFake(t, "acme/shop", "x-token-auth")
	f.limit = func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "0")
		http.Error(w, "Rate limit for this resource has been exceeded", http.StatusTooManyRequests)
	}
	const repo = " /2.0/repositories/acme/shop"
	show := func(p fakePull) Order {
		return Order{
			"id": p.number, "state": "OPEN", "draft": p.draft, "title": p.title, "description": p.body, "links": Order{"html": Order{"href": fmt.Sprint(f.url, "/pull/", p.number)}},
			"source":      Order{"branch": Order{"name": p.head}, "repository": Order{"full_name": map[bool]string{true: "eve/shop", false: f.name}[p.fork]}},
			"destination": Order{"repository": Order{"full_name": f.name}},
		}
	}
	paged := func(values []Order, next string) (int, any) {
		if next == "" {
			return 200, Order{"values": values}
		}
		return 200, Order{"values": values, "next": next}
	}
	f.route("GET /2.0/user", func(call) (int, any) {
		return 403, Order{"type": "error", "error": Order{"message": "This API is not accessible by this authentication mechanism"}}
	})
	f.fixed("GET"+repo, Order{"mainbranch": Order{"name": "main"}})
	f.route("GET /2.0/workspaces/acme/permissions/repositories/shop", func(c call) (int, any) {
		return paged(page(c, [][2]string{{"{eve}", "read"}, {"{ada}", "write"}}, func(row [2]string) Order { return Order{"user": Order{"uuid": row[0]}, "permission": row[1]} }))
	})
	f.route("GET"+repo+"/pullrequests", func(c call) (int, any) {
		return paged(page(c, f.from(wordAfter(c.URL.Query().Get("q"), `source.branch.name="`, `"`)), show))
	})
	f.route("POST"+repo+"/pullrequests", func(c call) (int, any) {
		if c.text("source", "branch", "name") == c.text("destination", "branch", "name") {
			return 400, Order{"type": "error", "error": Order{"message": "There are no changes to be pulled"}}
		}
		f.create(fakePull{head: c.text("source", "branch", "name"), base: c.text("destination", "branch", "name"), title: c.text("title"), body: c.text("description"), draft: c.body["draft"] == true})
		return 504, nil // It has no refusal for a second, so here the answer is lost.
	})
	f.route("GET"+repo+"/pullrequests/1", func(call) (int, any) { return 200, show(f.pulls[0]) })
	f.route("PUT"+repo+"/pullrequests/1", func(c call) (int, any) {
		f.pulls[0].draft = c.body["draft"] == true
		return 200, show(f.pulls[0])
	})
	f.route("GET"+repo+"/pullrequests/{n}/comments", func(c call) (int, any) {
		return paged(page(c, f.thread(c.number()), func(text string) Order { return Order{"content": Order{"raw": text}} }))
	})
	f.route("POST"+repo+"/pullrequests/{n}/comments", func(c call) (int, any) { return f.comment(c.number(), c.text("content", "raw")) })
	f.serveHooks(repo+"/hooks", "PUT", func(c call, hooks []map[string]any) (int, any) {
		return paged(page(c, hooks, func(h map[string]any) Order { return Order{"uuid": "{1}", "url": h["url"]} }))
	})
	f.route("POST"+repo+"/commit/{commit}/statuses/build", func(c call) (int, any) { return f.status(c, "key") })
	f.fixed("GET"+repo+"/pipelines/7/steps", Order{"values": []Order{{"uuid": "{2}", "name": "unit", "state": Order{"result": Order{"name": "FAILED"}}}}})
	f.serveLog("GET"+repo+"/pipelines/7/steps/{step}/log", http.StatusTemporaryRedirect, "the log's end\n")
	event := func(sender string, fields Order) Order {
		fields["repository"], fields["actor"] = Order{"full_name": f.name}, Order{"uuid": "{" + sender + "}", "nickname": sender}
		return fields
	}
	return f, dialect{
		flags: []string{"--type", "bitbucket", "--api", f.url + "/2.0"},
		headers: func(event, secret, body string) []string {
			return []string{"X-Event-Key", event, "X-Hub-Signature", sign(secret, body)}
		},
		command: func(sender, text string) (string, Order) {
			return "pullrequest:comment_created", event(sender, Order{"pullrequest": show(fakePull{number: 50, head: "main", title: "Title", body: "first"}), "comment": Order{"content": Order{"raw": text}}})
		},
		review: func(sender, branch, text string) (string, Order) {
			comment := Order{"content": Order{"raw": text}, "inline": Order{"path": "notes", "to": 2}}
			return "pullrequest:comment_created", event(sender, Order{"pullrequest": show(fakePull{number: 1, head: branch}), "comment": comment})
		},
		fork: func(text string) (string, Order) {
			return "pullrequest:comment_created", event("ada", Order{"pullrequest": show(fakePull{number: 999, head: "main", fork: true}), "comment": Order{"content": Order{"raw": text}}})
		},
		failure: func(job, branch, commit string) (string, Order) {
			return "repo:commit_status_updated", event("ada", Order{"commit_status": Order{"name": job, "state": "FAILED", "refname": branch, "url": "https://bitbucket.org/acme/shop/pipelines/results/7", "commit": Order{"hash": commit}}})
		},
	}
}
