package forges_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
)

// fakeGitLab has its project in nested groups.
func fakeGitLab(t *testing.T) (*fake, dialect) {
	f := newFake(t, "acme/web/shop", "x-access-token")
	f.limit = func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "0")
		http.Error(w, "Retry later", http.StatusTooManyRequests)
	}
	const project = " /api/v4/projects/acme%2Fweb%2Fshop"
	show := func(p fakePull) Order {
		return Order{
			"iid": p.number, "state": "opened", "draft": p.draft, "title": p.title, "web_url": fmt.Sprint(f.url, "/pull/", p.number),
			"source_branch": p.head, "source_project_id": map[bool]int{true: 2, false: 1}[p.fork], "target_project_id": 1,
		}
	}
	f.fixed("GET /api/v4/user", Order{"id": ids["bot"], "username": "bot", "name": "bot", "commit_email": "bot@example.com"})
	f.fixed("GET"+project, Order{"permissions": Order{"project_access": nil, "group_access": Order{"access_level": 30}}})
	f.route("GET"+project+"/members/all/{n}", func(c call) (int, any) {
		return 200, Order{"access_level": map[bool]int{true: 20, false: 30}[c.number() == ids["eve"]]}
	})
	f.route("GET"+project+"/merge_requests", func(c call) (int, any) { return linked(c, f.from(c.URL.Query().Get("source_branch")), show) })
	sawPush := false
	f.route("POST"+project+"/merge_requests", func(c call) (int, any) {
		if c.text("source_branch") == c.text("target_branch") {
			return 422, Order{"message": []string{"You can't use same project/branch for source and target"}}
		}
		if !sawPush {
			sawPush = true
			return 400, Order{"message": Order{"source_branch": []string{"does not exist"}}}
		}
		f.create(fakePull{head: c.text("source_branch"), base: c.text("target_branch"), title: c.text("title"), body: c.text("description"), draft: strings.HasPrefix(c.text("title"), "Draft:")})
		return 409, Order{"message": []string{"Another open merge request already exists for this source branch: !1"}}
	})
	f.route("PUT"+project+"/merge_requests/1", func(c call) (int, any) {
		f.pulls[0].draft = strings.HasPrefix(c.text("title"), "Draft:")
		return 200, show(f.pulls[0])
	})
	for _, thread := range []string{"/issues/{n}/notes", "/merge_requests/{n}/notes"} {
		f.route("GET"+project+thread, func(c call) (int, any) {
			return linked(c, f.thread(c.number()), func(text string) Order { return Order{"body": text} })
		})
		f.route("POST"+project+thread, func(c call) (int, any) { return f.comment(c.number(), c.text("body")) })
	}
	f.fixed("GET"+project+"/push_rule", nil)
	f.serveHooks(project+"/hooks", "PUT", func(c call, hooks []map[string]any) (int, any) {
		return linked(c, hooks, func(h map[string]any) Order { return Order{"id": 1, "url": h["url"]} })
	})
	f.fixed("GET"+project+"/pipelines", []Order{{"id": 7, "ref": "refs/merge-requests/1/head"}})
	f.route("POST"+project+"/statuses/{commit}", func(c call) (int, any) {
		if c.body["pipeline_id"] != 7.0 {
			t.Errorf("a status would make a pipeline of its own: %v", c.body)
		}
		return f.status(c, "name")
	})
	f.fixed("GET"+project+"/pipelines/7/jobs", []Order{{"id": 2, "name": "unit"}, {"id": 1, "name": "lint", "allow_failure": true}})
	f.serveLog("GET"+project+"/jobs/2/trace", http.StatusFound, "section_end:1700000000:step_script\r\x1b[0K\x1b[31;1mthe log's end\x1b[0;m\n")
	event := func(kind, sender string, attributes, fields Order) Order {
		fields["object_kind"], fields["object_attributes"] = kind, attributes
		fields["project"], fields["user"] = Order{"path_with_namespace": f.name, "default_branch": "main"}, Order{"id": ids[sender], "username": sender}
		return fields
	}
	return f, dialect{
		flags: []string{"--type", "gitlab"},
		headers: func(event, secret, _ string) []string {
			return []string{"X-Gitlab-Event", event, "X-Gitlab-Token", secret}
		},
		command: func(sender, text string) (string, Order) {
			return "Note Hook", event("note", sender, Order{"note": text, "action": "create"}, Order{"issue": Order{"iid": 50, "title": "Title", "description": "first"}})
		},
		review: func(sender, branch, text string) (string, Order) {
			return "Note Hook", event("note", sender, Order{"note": text, "position": Order{"new_path": "notes", "new_line": 2}}, Order{"merge_request": show(fakePull{number: 1, head: branch})})
		},
		fork: func(text string) (string, Order) {
			return "Note Hook", event("note", "ada", Order{"note": text}, Order{"merge_request": show(fakePull{number: 999, head: "main", fork: true})})
		},
		failure: func(job, branch, commit string) (string, Order) {
			return "Pipeline Hook", event("pipeline", "ada", Order{"id": 7, "status": "failed", "ref": branch, "sha": commit}, Order{"merge_request": nil, "builds": []Order{{"name": job, "status": "failed"}}})
		},
	}
}
