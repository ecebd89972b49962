package forges_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
)

// runner takes a repository's jobs from Gitea Actions, by the runners' own protocol, and runs nothing.
type runner struct {
	p           *project
	UUID, Token string
}

func (p *project) newRunner() *runner {
	var registration struct{ Token string }
	p.as("ada", "POST /actions/runners/registration-token", nil, &registration)
	r := &runner{p: p}
	r.call("Register", Order{"name": "test", "token": registration.Token, "labels": []string{"any"}}, &struct{ Runner *runner }{r})
	return r
}

func (r *runner) call(method string, body Order, reply any) {
	t := r.p.t
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, r.p.URL+"/api/actions/runner.v1.RunnerService/"+method, strings.NewReader(JSON(body)))
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Runner-Uuid": {r.UUID}, "X-Runner-Token": {r.Token}}
	response, err := http.DefaultClient.Do(request)
	equal(t, method, err, nil)
	defer response.Body.Close()
	equal(t, method, response.StatusCode, http.StatusOK)
	equal(t, method, json.NewDecoder(response.Body).Decode(&reply), nil)
}

// failNext waits for a job, and fails it with this line as its log.
func (r *runner) failNext(line string) {
	var fetched struct{ Task struct{ ID string } }
	Eventually(r.p.t, "a job", func() bool {
		r.call("FetchTask", Order{}, &fetched)
		return fetched.Task.ID != ""
	})
	r.call("UpdateLog", Order{"taskId": fetched.Task.ID, "rows": []Order{{"time": time.Now(), "content": line}}, "noMore": true}, nil)
	r.call("UpdateTask", Order{"state": Order{"id": fetched.Task.ID, "result": "RESULT_FAILURE", "stoppedAt": time.Now()}}, nil)
}
