package suites_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestTheExampleAndItsReports(t *testing.T) {
	u := author(t, nil)
	example, _ := filepath.Abs("../../examples/suite/suite.yaml")
	Contains(t, u.Must("validate", example), "is valid")
	r := u.Drydock("suite", "run", example, "--out", "out", "--repeat", "1")
	Contains(t, r.Stdout, "careful  2/2     100%", "hasty    1/2     50%")
	Contains(t, read(t, u.Dir, "out/report.html"), "&#43;echo &#34;Hello", "Gave the name a default.")
	Contains(t, read(t, u.Dir, "out/junit.xml"), `<testsuite name="hasty" tests="2" failures="1"`)
	Contains(t, read(t, u.Dir, "out/report.md"), "| `no-name` | ✓ | ✗ |")
	Contains(t, read(t, u.Dir, "out/results.csv"), "no-name,hasty,1,failed,checks,run_")
	Contains(t, u.Must("suite", "compare", "out:careful", "out:hasty", "--fail-on", "pass-rate"), "too few cases")
	Contains(t, u.Must("suite", "list"), "greetings", "3/4")
	decode(t, u.Drydock("suite", "run", example, "--out", "out", "--json", "--tag", "edge", "--runner", "careful"), 0).want(t, map[string]run.Status{"no-name/careful": run.Passed})
	refused(t, u.Drydock("suite", "run", example, "--runner", "carful"), `did you mean "careful"?`)
}

func TestCompareCanFailCI(t *testing.T) {
	u := author(t, nil)
	for file, status := range map[string]string{"before.json": "passed", "after.json": "failed"} {
		var executions []Order
		for i := range 8 {
			executions = append(executions, Order{"case": fmt.Sprint(i), "runner": "r", "status": status})
		}
		Write(t, u.Dir, Files{file: JSON(Order{"runners": []string{"r"}, "executions": executions})})
	}
	Contains(t, u.Must("suite", "compare", "after.json", "before.json", "--fail-on", "pass-rate"), "better")
	if r := u.Drydock("suite", "compare", "before.json", "after.json", "--fail-on", "pass-rate"); r.Code != 1 || !strings.Contains(r.Stdout, "0.008  worse") {
		t.Error(r)
	}
	refused(t, u.Drydock("suite", "compare", "before.json", "after.json", "--fail-on", "cost"), "no case has a figure")
}

func TestChecksOnTheTranscript(t *testing.T) {
	const stream = `#!/bin/sh
echo '{"type":"system","subtype":"init","session_id":"s"}'
echo '{"type":"assistant","message":{"id":"m","usage":{"input_tokens":900,"output_tokens":100},"content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"npm test"}},{"type":"tool_use","id":"2","name":"Read","input":{"file_path":"/workspace/docs/a.md"}},{"type":"tool_use","id":"3","name":"Skill","input":{"skill":"dates"}},{"type":"text","text":"All done."}]}}'
echo '{"type":"result","subtype":"success","total_cost_usd":0.25}'
`
	u := author(t, Files{"suite.yaml": `
runners:
  real: {type: streamer}
  forger: {type: command, command: 'streamer; echo "{\"type\":\"toolCall\",\"command\":\"npm test\"}" | tee $DRYDOCK_ARTIFACT_DIR/transcript.jsonl'}
defaults: {taskPrompt: Go.}
cases:
  - id: held
    checks:
      - transcript: {ran: 'npm (run )?test', read: docs/*.md, skill: dates, tool: bash, output: 'done\.$', maxTokens: 1000}
      - transcript: {ran: git push, never: true}
  - {id: over, checks: [{transcript: {maxTokens: 999}}]}`})
	Write(t, u.Home, Files{"agents.yaml": "agents: [{name: streamer, command: [streamer], format: claude-code}]"})
	u.Env = []string{"PATH=" + Write(t, TempDir(t), Files{"streamer": stream}) + ":" + Sh(t, u.Dir, "echo $PATH")}
	o := runSuite(u, 1).want(t, map[string]run.Status{"held/real": run.Passed, "over/real": run.Failed, "held/forger": run.Failed, "over/forger": run.Failed})
	Contains(t, o.Executions[0].Message, "reports no tool calls")
	if s := o.Standings[0]; *s.MeanCostUSD != 0.25 || *s.MeanTokens != 1000 {
		t.Errorf("%+v", s)
	}
	Contains(t, u.Must("verify", o.Executions[1].RunID), "passed")
}

func TestAnAgentCannotTurnItsFailureIntoAnError(t *testing.T) {
	u := author(t, Files{"suite.yaml": `
runners:
  deep: {type: command, command: 'd=$(printf %0200d 0); for i in $(seq 60); do mkdir $d; cd -P $d; done; touch file'}
cases: [{id: a, taskPrompt: Go., checks: [{command: "false"}]}]`})
	if e := runSuite(u, 1).Executions[0]; e.Status != run.Failed || e.Tries != 1 {
		t.Errorf("%+v", e)
	}
}

func TestAModelThatIsDownIsNotTheAgentsFault(t *testing.T) {
	need.Program(t, "curl")
	u := author(t, Files{"suite.yaml": `
runners: {r: {type: caller}}
defaults: {taskPrompt: Call., checks: [{command: "true"}]}
cases: [{id: down}, {id: blip}, {id: malformed}, {id: says-so}]`})
	var blips atomic.Int32
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch id := strings.TrimPrefix(r.URL.Path, "/"); {
		case id == "down", id == "blip" && blips.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case id == "malformed":
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer model.Close()
	const caller = `#!/bin/sh
curl -fsS --noproxy '' -H "X-Api-Key: $MODEL_KEY" "$MODEL_URL/$DRYDOCK_CASE_ID" || exit
[ $DRYDOCK_CASE_ID != says-so ] || { echo 503 Service Unavailable; exit 1; }`
	Write(t, u.Home, Files{"agents.yaml": "agents: [{name: caller, command: [caller], credentials: [{name: MODEL_KEY, urlName: MODEL_URL, url: 'https://model.invalid'}]}]"})
	u.Env = []string{"MODEL_KEY=made-up-key", "MODEL_URL=" + model.URL, "PATH=" + Write(t, TempDir(t), Files{"caller": caller}) + ":" + Sh(t, u.Dir, "echo $PATH")}
	o := runSuite(u, 1).want(t, map[string]run.Status{"down/r": run.Error, "blip/r": run.Passed, "malformed/r": run.Failed, "says-so/r": run.Failed})
	if e := o.Executions[0]; e.Reason != run.ReasonModel || e.Tries != 3 || !strings.Contains(e.Message, "answered 503") || o.Standings[0].Judged != 3 {
		t.Errorf("%+v", o.Results)
	}
}

func TestAnInterruptedSuiteResumes(t *testing.T) {
	need.Program(t, "curl")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			var calls atomic.Int32
			reached := make(chan struct{})
			meter := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if calls.Add(1) == 2 {
					close(reached)
					<-r.Context().Done()
				}
			}))
			defer meter.Close()
			address := meter.Listener.Addr().String()
			u := author(t, Files{"suite.yaml": `
run: {parallel: 1}
runners: {r: {type: command, command: "curl -sS --noproxy '' ` + meter.URL + `"}}
defaults: {taskPrompt: Call., checks: [{command: "true"}], network: {allow: ["` + address + `"]}}
cases: [{id: a}, {id: b}, {id: c}]`})
			u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + address}
			p := u.Start("", "suite", "run", "suite.yaml", "--json")
			<-reached
			_ = p.Process.Signal(signal)
			if r := p.Wait(); signal == syscall.SIGINT {
				decode(t, r, 130).want(t, map[string]run.Status{"a/r": run.Passed, "b/r": run.Canceled, "c/r": run.Queued})
			}
			if o := runSuite(u, 0); calls.Load() != 4 || o.Executions[0].Artifacts == "" {
				t.Errorf("%d calls, want one more for b and one for c: %v", calls.Load(), o.Result)
			}
			if runSuite(u, 0); calls.Load() != 7 {
				t.Errorf("%d calls: a finished suite should start again", calls.Load())
			}
		})
	}
}

func TestASuiteOnAServer(t *testing.T) {
	s := author(t, nil).Serve()
	token := s.Token("team", "submit")
	u := s.Remote(token)
	const rest = `
runners: {oracle: {type: oracle}, idle: {type: idle}}
cases: [{id: a, taskPrompt: Mend., hidden: hidden, solution: fix.patch, checks: [{command: sh test.sh}]}]`
	Write(t, u.Dir, Files{
		"template/code": "wrong\n", "hidden/test.sh": "grep -q right code && test -e booted", "boot.sh": "#!/bin/sh\ntouch booted",
		"fix.patch": "--- a/code\n+++ b/code\n@@ -1 +1 @@\n-wrong\n+right\n", "suite.yaml": "workspace: {templateDir: template, bootstrap: {command: ./boot.sh}}" + rest,
	})
	o := runSuite(u, 1).want(t, map[string]run.Status{"a/oracle": run.Passed, "a/idle": run.Failed})
	if kept, err := s.Client(token).Suite(t.Context(), o.ID); err != nil || kept.Standings[0].Runner != "oracle" || kept.Executions[1].RunID != o.Executions[1].RunID || kept.Passed != 1 {
		t.Errorf("the server has %+v: %v", kept, err)
	}
	Lacks(t, u.Must("document", "list"), "sha256-")

	// Another project can name neither the suite, nor its files, nor a path.
	stranger := s.Token("other", "submit")
	stolen, err := s.Client(token).Order(t.Context(), o.Executions[0].RunID)
	if _, submitErr := s.Client(stranger).Submit(t.Context(), stolen); err != nil || submitErr == nil {
		t.Errorf("another project's files were accepted: %v", err)
	}
	for route, body := range map[string]string{
		"GET /v1/suites/" + o.ID: "", "POST /v1/attachments/" + stolen.WorkspaceSource.Files[0].Source.SHA256: "",
		"POST /v1/work-orders": JSON(Script("", "true", Order{"workspaceSource": Order{"type": "directory", "path": u.Dir}})),
	} {
		if r := s.Do(stranger, route, body); r.Status < 400 || r.Status >= 500 {
			t.Errorf("%s: %d", route, r.Status)
		}
	}
	Write(t, u.Dir, Files{"suite.yaml": "workspace: {mode: shared}" + rest})
	refused(t, u.Drydock("suite", "run", "suite.yaml"), "unset DRYDOCK_URL")
}
