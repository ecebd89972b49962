package server_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	collectortrace "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestPrioritiesAndFairShares(t *testing.T) {
	t.Parallel()
	s := newSite(t, "DRYDOCK_CONCURRENCY=2")
	a, b := s.Token("a", "submit"), s.Token("b", "submit")
	s.Submit(a, s.held("a"))
	s.Submit(a, s.held("a"))
	stays, leaving := <-s.gate.arrived, <-s.gate.arrived
	defer stays.release()
	s.Submit(a, s.held("a-low", Order{"priority": -1}))
	s.Submit(a, s.held("a-normal"))
	dropped := s.Submit(a, s.held("a-canceled"))
	s.Submit(a, s.held("a-high", Order{"priority": 5}))
	s.Submit(b, s.held("b"))
	want(t, s.Do(a, "POST /v1/runs/"+dropped.ID+"/cancel", ""), 200, `"canceled"`)
	var got []string
	for range 4 {
		leaving.release()
		leaving = <-s.gate.arrived
		got = append(got, leaving.name)
	}
	if leaving.release(); fmt.Sprint(got) != "[b a-high a-normal a-low]" {
		t.Errorf("runs started as %v", got)
	}
}

func TestQuotas(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	team := s.Token("team", "submit")
	quota := func(text string) { s.Remote(AdminToken).Pipe(text, "project", "set", "team", "-") }
	quota("{concurrency: 1, queue: 1, workspaces: 1, limits: {memory: 1GB}}")
	want(t, s.Do(team, "POST /v1/work-orders", JSON(s.order("true", Order{"limits": Order{"memory": "2GB"}}))), 422, "limits.memory", "1GB")
	for _, status := range []int{201, 409} {
		want(t, s.Do(team, "POST /v1/workspaces", JSON(Order{"workspaceSource": s.source})), status)
	}
	first, second := s.Submit(team, s.held("first")), s.Submit(team, s.held("second"))
	want(t, s.Do(team, "GET /v1/runs/"+first.ID+"/order", ""), 200, `"memory":"1GB"`)
	want(t, s.Do(team, "GET /v1/runs/"+second.ID, ""), 200, `"queued"`)
	if full := want(t, s.Do(team, "POST /v1/work-orders", JSON(s.order("true"))), 429); full.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	other := s.Ended(AdminToken, s.Submit(AdminToken, s.order("echo two >>file")).ID, run.Passed)
	want(t, s.Do(AdminToken, "GET /metrics", ""), 200, `drydock_runs{phase="queued",project="team"} 1`,
		`drydock_run_duration_seconds_count{project="default",reason="",status="passed"} 1`, `drydock_task_duration_seconds_count{stage="verify"} 1`)

	quota("{concurrency: 2, retention: 1ms}")
	for _, v := range []visitor{<-s.gate.arrived, <-s.gate.arrived} {
		v.release()
	}
	s.Ended(team, first.ID, run.Passed)
	s.Ended(team, second.ID, run.Passed)
	s.Stop(syscall.SIGTERM)
	s.Server = s.Restart()
	s.Await("freed disk space")
	want(t, s.Do(team, "GET /v1/runs/"+first.ID, ""), 404)
	want(t, s.Do(AdminToken, "GET /v1/runs/"+other.ID+"/artifacts/agent.log", ""), 200)
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	u, s := newHost(t)
	s.Server = u.Serve("--drain=10m")
	id := s.Submit(AdminToken, s.held("once")).ID
	agent := <-s.gate.arrived
	_ = s.Process.Process.Signal(syscall.SIGTERM)
	s.Await("draining")
	want(t, s.Do("", "GET /healthz", ""), 200)
	if agent.release(); s.Wait().Code != 0 {
		t.Fatal(s.Wait())
	}

	// The agent is not paid twice. One that outlasts the drain is handed back, and starts again.
	s.Server = s.Restart()
	s.Ended(AdminToken, id, run.Passed)
	id = s.Submit(AdminToken, s.held("twice")).ID
	first := <-s.gate.arrived
	follower := s.Remote(AdminToken).Start("", "logs", "-f", id)
	follower.Await("at the gate")
	s.Stop(syscall.SIGTERM)
	s.Server = s.Restart()
	second := <-s.gate.arrived
	second.release()
	s.Ended(AdminToken, id, run.Passed)
	patch := s.Remote(AdminToken).Must("diff", id)
	if first.name != "twice" || second.name != "twice" || strings.Count(patch, "+twice") != 1 || follower.Wait().Code != 0 {
		t.Errorf("%s and %s came to the gate, and left:\n%s\n%v", first.name, second.name, patch, follower.Wait())
	}
}

func TestKillLosesNoAcceptedOrder(t *testing.T) {
	s := newSite(t, "DRYDOCK_CONCURRENCY=4")
	var ids, blockers []string
	for range 4 { // They keep the queue still until it is full.
		blockers = append(blockers, s.Submit(AdminToken, s.order("sleep 1000")).ID)
	}
	for i := range 200 {
		ids = append(ids, s.Submit(AdminToken, s.order(fmt.Sprint("echo ", i, " >>file"))).ID)
	}
	for _, id := range blockers {
		want(t, s.Do(AdminToken, "POST /v1/runs/"+id+"/cancel", ""), 200)
	}
	for _, survivor := range []int{20, 100} {
		s.Ended(AdminToken, ids[survivor], run.Passed)
		want(t, s.Do(AdminToken, "GET /v1/runs?status=queued", ""), 200, ids[199])
		s.Stop(syscall.SIGKILL)
		s.Server = s.Restart()
	}
	for i, id := range ids {
		s.Ended(AdminToken, id, run.Passed)
		if events := s.Do(AdminToken, "GET /v1/runs/"+id+"/events", "").Body; strings.Count(events, "event: finished") != 1 {
			t.Errorf("%s:\n%s", id, events)
		}
		if patch := s.Do(AdminToken, "GET /v1/runs/"+id+"/artifacts/changes.patch", "").Body; !strings.HasSuffix(patch, fmt.Sprintf(" one\n+%d\n", i)) {
			t.Errorf("%s:\n%s", id, patch)
		}
	}
	s.Stop(syscall.SIGTERM)
	s.Host.Must("runs")
	if left, _ := os.ReadDir(s.Host.Data("processes")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestOneTraceContinuesTheCallers(t *testing.T) {
	t.Parallel()
	var spans sync.Map
	collector := listen(t, func(_ http.ResponseWriter, r *http.Request) {
		var export collectortrace.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		_ = proto.Unmarshal(body, &export)
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					spans.Store(span.Name, fmt.Sprintf("%x", span.TraceId))
				}
			}
		}
	})
	const trace = "0af7651916cd43dd8448eb211c80319c"
	s := newSite(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+collector)
	id := idOf(s.Do(AdminToken, "POST /v1/work-orders", JSON(s.order("true")), "traceparent", "00-"+trace+"-b7ad6b7169203331-01"))
	s.Ended(AdminToken, id, run.Unchanged)
	Contains(t, s.Stop(syscall.SIGTERM).Stderr, `"msg":"run ended"`, `"trace_id":"`+trace)
	for _, name := range []string{"admit", "materialize", "baseline", "execute", "verify", "collect"} {
		if got, _ := spans.Load(name); got != trace {
			t.Errorf("the span %s is in the trace %v", name, got)
		}
	}
}
