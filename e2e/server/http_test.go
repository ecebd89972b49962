package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/run"
)

func idOf(r Response) string {
	var created run.Run
	_ = json.Unmarshal([]byte(r.Body), &created)
	return created.ID
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	post := func(token, script string) Response {
		return s.Do(token, "POST /v1/work-orders", JSON(s.order(script)), "Idempotency-Key", "ticket-481")
	}
	first := want(t, post(AdminToken, "true"), 202)
	if again := want(t, post(AdminToken, "true"), 202); idOf(again) != idOf(first) || first.Header.Get("Location") != "/v1/runs/"+idOf(first) {
		t.Errorf("%v, then %v", first, again)
	}
	want(t, post(AdminToken, "false"), 409, idOf(first), `"detail":"idempotencyKey:`) // By that the console knows to take a new key.
	want(t, post(s.Token("other", "submit"), "false"), 202)
}

func TestPagesAndFilters(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var odd []string
	for i := range 7 {
		r := s.Submit(AdminToken, s.order(fmt.Sprint("echo two >>file; exit ", i%2), Order{"labels": Order{"n": fmt.Sprint(i % 2), "it's": "100%"}}))
		if s.Ended(AdminToken, r.ID, []run.Status{run.Passed, run.Failed}[i%2]); i%2 == 1 {
			odd = slices.Insert(odd, 0, r.ID)
		}
	}
	for _, query := range []client.Query{{Status: run.Failed, Limit: 2}, {Labels: []string{"n=1", "it's=100%"}, Agent: "command", Limit: 1}} {
		var got []string
		for more := true; more; more = query.Cursor != "" {
			page, err := s.Client(AdminToken).Runs(t.Context(), query)
			if query.Cursor = page.Next; err != nil {
				t.Fatal(err)
			}
			for _, r := range page.Runs {
				got = append(got, r.ID)
			}
		}
		if !slices.Equal(got, odd) {
			t.Errorf("%+v gave %q, want %q", query, got, odd)
		}
	}
}

func TestStreamsResumeAndArtifactsHaveRanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	path := "GET /v1/runs/" + s.Ended(AdminToken, s.Submit(AdminToken, s.order(`yes é | head -50000; echo '<script>' >"$DRYDOCK_ARTIFACT_DIR/a b.html"`)).ID, run.Unchanged).ID
	for _, stream := range []string{"/events", "/logs"} {
		whole := want(t, s.Do(AdminToken, path+stream, ""), 200, "event: end").Body
		ids := regexp.MustCompile(`(?m)^id: (.*)$`).FindAllStringSubmatchIndex(whole, -1)
		rest := s.Do(AdminToken, path+stream, "", "Last-Event-ID", whole[ids[2][2]:ids[2][3]]).Body
		if rest != whole[ids[3][0]:] || strings.Contains(whole, `\ufffd`) {
			t.Errorf("%s resumed with:\n%.500s", stream, rest)
		}
	}
	events := regexp.MustCompile(`(?m)^event: (.*)$`).FindAllString(s.Do(AdminToken, path+"/events", "").Body, -1)
	if got := strings.ReplaceAll(strings.Join(events, ""), "event:", ""); got != " queued materializing executing verifying collecting finished end" {
		t.Errorf("events:%s", got)
	}
	part := want(t, s.Do(AdminToken, path+"/artifacts/a%20b.html", "", "Range", "bytes=1-6"), 206)
	if part.Body != "script" || part.Header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("%+v", part)
	}
	want(t, s.Do(AdminToken, path+"/artifacts/a%20b.html", "", "Range", "bytes=999-"), 416)
}

func TestCommandsTalkToAServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	u := s.Remote(s.Token("team", "submit"))
	u.Dir = Write(t, Repo(t, Files{"file": "committed\n"}), Files{"file": "edited\n"})
	Contains(t, u.Must("run", "Add a line.", "--agent", "echo more >>file", "--check", "grep edited file"), "passed", "+more")
	Contains(t, u.Must("continue", "last", "Again."), "+more\n+more")
	Contains(t, u.Must("verify", "last"), "holds")
	if u.Must("apply", "last"); ReadTree(t, u.Dir)["file"] != "edited\nmore\nmore\n" {
		t.Errorf("applied as %q", ReadTree(t, u.Dir)["file"])
	}

	p := u.StartRun(s.held("a"))
	p.Await("at the gate")
	_ = p.Process.Signal(syscall.SIGINT)
	Contains(t, p.Wait().Want(run.Canceled, "").Files()[run.PatchFile], "+a")

	// On the server's own machine, commands reach its runs with no token.
	id := s.Submit(AdminToken, s.held("b")).ID
	s.Host.Start("", "logs", "-f", id).Await("at the gate")
	Contains(t, s.Host.Must("cancel", id), "canceled")
	if r := s.Remote("wrong").Drydock("runs"); r.Code != 2 || !strings.Contains(r.Stderr, "DRYDOCK_TOKEN") {
		t.Error(r)
	}
}

func TestCallbacksAreSignedAndRetried(t *testing.T) {
	t.Parallel()
	const secret = "whsec_c2lnbiB0aGUgY2FsbGJhY2tzIHdpdGggdGhpcw=="
	var tries atomic.Int64
	delivered := make(chan string, 10)
	receive := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		verifier, _ := webhooks.NewWebhook(secret)
		if delivered <- fmt.Sprint(verifier.Verify(body, r.Header), " ", r.Header.Get("webhook-id"), " ", string(body)); tries.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}
	allowed, unlisted := listen(t, receive), listen(t, receive)
	u, s := newHost(t, allowed)
	u.Pipe(secret, "secret", "set", "HOOK")
	s.Server = u.Serve()
	order := func(address string) Order {
		return s.order("echo two >>file", Order{"callback": Order{"url": "http://" + address + "/?key=hush", "secret": "HOOK"}})
	}
	r := s.Submit(AdminToken, order(allowed))
	first, second := <-delivered, <-delivered
	if Contains(t, first, "<nil> "+r.ID, `"type":"drydock.run.finished"`, `"status":"passed"`); first != second {
		t.Errorf("tried with\n%s\nand then with\n%s", first, second)
	}
	s.Submit(AdminToken, order(unlisted))
	Lacks(t, s.Await("DRYDOCK_ALLOW_PRIVATE="+unlisted), "hush")
	s.Stop(syscall.SIGTERM)

	// A command makes its one try before it exits.
	local := u.Run(order(allowed)).Want(run.Passed, "")
	if len(delivered) != 1 || !u.Drydock("show", local.ID, "--json").Callback.Delivered {
		t.Errorf("%d deliveries", len(delivered))
	}
}
