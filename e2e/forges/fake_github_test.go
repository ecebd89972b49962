package forges_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	. "github.com/drydock/drydock/e2e/harness"
)

// fakeGitHub is GitHub Enterprise Server, used through an App.
func fakeGitHub(t *testing.T) (*fake, dialect) {
	f := newFake(t, "acme/shop", "x-access-token")
	f.limit = func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "0")
		http.Error(w, `{"message": "You have exceeded a secondary rate limit."}`, http.StatusForbidden)
	}
	const repo = " /api/v3/repos/acme/shop"
	show := func(p fakePull) Order {
		return Order{
			"number": p.number, "node_id": fmt.Sprint("PR_", p.number), "state": "open", "draft": p.draft, "title": p.title, "html_url": fmt.Sprint(f.url, "/pull/", p.number),
			"head": Order{"ref": p.head, "repo": Order{"id": map[bool]int{true: 2, false: 1}[p.fork]}}, "base": Order{"repo": Order{"id": 1}},
		}
	}
	f.fixed("GET"+repo, Order{"permissions": Order{"admin": false, "push": false, "pull": false}})
	f.route("GET"+repo+"/collaborators/{who}/permission", func(c call) (int, any) {
		return 200, Order{"permission": map[bool]string{true: "write", false: "read"}[c.PathValue("who") == "ada"]}
	})
	f.route("GET"+repo+"/pulls", func(c call) (int, any) {
		return linked(c, f.from(wordAfter(c.URL.Query().Get("head"), "acme:", " ")), show)
	})
	f.fixed("GET"+repo+"/pulls/999", show(fakePull{number: 999, head: "main", fork: true}))
	f.route("POST"+repo+"/pulls", func(c call) (int, any) {
		if f.noPulls {
			return 403, Order{"message": "Resource not accessible by integration"}
		}
		if c.text("head") == c.text("base") {
			return 422, Order{"message": "Validation Failed", "errors": []Order{{"resource": "PullRequest", "code": "custom", "message": "No commits between main and main"}}}
		}
		f.create(fakePull{head: c.text("head"), base: c.text("base"), title: c.text("title"), body: c.text("body"), draft: c.body["draft"] == true})
		return 422, Order{"message": "Validation Failed", "errors": []Order{{"resource": "PullRequest", "code": "custom", "message": "A pull request already exists for acme:" + c.text("head") + "."}}}
	})
	f.route("POST /api/graphql", func(c call) (int, any) {
		f.pulls[0].draft = c.text("variables", "id") == "PR_1" && strings.Contains(c.text("query"), "convertPullRequestToDraft")
		return 200, Order{"data": Order{}}
	})
	f.route("GET"+repo+"/issues/{n}/comments", func(c call) (int, any) {
		return linked(c, f.thread(c.number()), func(text string) Order { return Order{"body": text} })
	})
	f.route("POST"+repo+"/issues/{n}/comments", func(c call) (int, any) { return f.comment(c.number(), c.text("body")) })
	serveGitHubRules(f, repo)
	f.serveHooks(repo+"/hooks", "PATCH", func(c call, hooks []map[string]any) (int, any) {
		return linked(c, hooks, func(h map[string]any) Order { return Order{"id": 1, "config": h["config"]} })
	})
	f.route("POST"+repo+"/statuses/{commit}", func(c call) (int, any) { return f.status(c, "context") })
	f.fixed("GET"+repo+"/actions/runs/7/jobs", Order{"total_count": 2, "jobs": []Order{{"id": 1, "name": "lint", "conclusion": "success"}, {"id": 2, "name": "unit", "conclusion": "failure"}}})
	f.serveLog("GET"+repo+"/actions/jobs/2/logs", http.StatusFound, "2026-01-01T00:00:00.0000000Z ##[error]the log's end\n2026-01-01T00:00:01.0000000Z Post job cleanup.\n")
	reviews := []string{"of another review"} // A review's id is the place of its one comment here.
	f.route("GET"+repo+"/pulls/1/comments", func(c call) (int, any) {
		return linked(c, reviews, func(text string) Order {
			return Order{"pull_request_review_id": 1 + slices.Index(reviews, text), "path": "notes", "line": 2, "body": text}
		})
	})
	event := func(sender string, fields Order) Order {
		fields["repository"], fields["sender"] = Order{"id": 1, "full_name": f.name, "default_branch": "main"}, Order{"login": strings.Replace(sender, "bot", "drydock[bot]", 1), "id": ids[sender]}
		return fields
	}
	return f, dialect{
		flags: []string{"--type", "github", "--app-id", "7", "--app-key", serveApp(f)},
		headers: func(event, secret, body string) []string {
			return []string{"X-GitHub-Event", event, "X-GitHub-Delivery", rand.Text(), "X-Hub-Signature-256", sign(secret, body)}
		},
		command: func(sender, text string) (string, Order) {
			return "issue_comment", event(sender, Order{"action": "created", "issue": Order{"number": 50, "title": "Title", "body": "first"}, "comment": Order{"body": text}})
		},
		review: func(sender, branch, text string) (string, Order) {
			f.locked(func() { reviews = append(reviews, text) })
			return "pull_request_review", event(sender, Order{"action": "submitted", "pull_request": show(fakePull{number: 1, head: branch}), "review": Order{"id": 1 + slices.Index(reviews, text), "body": nil, "state": "commented"}})
		},
		fork: func(text string) (string, Order) {
			return "issue_comment", event("ada", Order{"action": "created", "issue": Order{"number": 999, "pull_request": Order{}}, "comment": Order{"body": text}})
		},
		failure: func(job, branch, commit string) (string, Order) {
			return "workflow_run", event("ada", Order{"action": "completed", "workflow_run": Order{"id": 7, "name": job, "conclusion": "failure", "head_branch": branch, "head_sha": commit, "head_repository": Order{"id": 1}}})
		},
	}
}

// refuseWorkflows is what GitHub does for a token without the workflow permission: it compares a new branch with
// the default one, and not with its own base.
const refuseWorkflows = `#!/bin/sh
case $1 in refs/heads/drydock/*) ;; *) exit 0 ;; esac
git diff --quiet main "$3" -- .github/workflows && exit 0
echo 'refusing to allow a GitHub App to create or update workflow .github/workflows/ci.yml without workflows permission'
exit 1
`

// serveGitHubRules adds what decides whether a commit is taken.
func serveGitHubRules(f *fake, repo string) {
	Write(f.t, f.dir, Files{"hooks/update": refuseWorkflows})
	f.fixed("GET /api/v3/users/drydock[bot]", Order{"id": ids["bot"], "login": "drydock[bot]", "name": nil, "email": nil, "html_url": f.url + "/apps/drydock"})
	f.route("GET"+repo+"/rules/branches/{branch}", func(c call) (int, any) { return linked(c, f.rules, func(rule Order) Order { return rule }) })
	f.fixed("GET"+repo+"/rulesets/1", Order{"id": 1, "current_user_can_bypass": "never"})
	f.route("GET"+repo+"/branches/{branch}/protection/required_signatures", func(call) (int, any) { return 404, Order{"message": "Branch not protected"} })
}

// serveApp adds the routes that take an App's own signature, and returns the file with its key.
func serveApp(f *fake) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		f.t.Fatal(err)
	}
	for pattern, reply := range map[string]Order{
		"GET /api/v3/app": {"slug": "drydock"}, "GET /api/v3/repos/acme/shop/installation": {"id": 12345678, "app_slug": "drydock"},
		"POST /api/v3/app/installations/12345678/access_tokens": {"token": f.token, "expires_at": time.Now().Add(time.Hour)},
	} {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			_, err := jwt.Parse(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
				jwt.WithIssuer("7"), jwt.WithValidMethods([]string{"RS256"}), jwt.WithExpirationRequired())
			if body, _ := io.ReadAll(r.Body); err != nil || r.Method == http.MethodPost && string(body) != `{"repositories":["shop"]}` {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusCreated)
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return filepath.Join(Write(f.t, f.t.TempDir(), Files{"app.pem": string(text)}), "app.pem")
}
