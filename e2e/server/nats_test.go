package server_test

import (
	"encoding/json"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

const (
	submit   = "drydock.orders.submit"
	patience = time.Minute // Only so that a broken test ends.
)

func join(t *testing.T, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(url, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func request(t *testing.T, conn *nats.Conn, body string, headers ...string) (id, reply string) {
	msg := nats.NewMsg(submit)
	for msg.Data = []byte(body); len(headers) > 0; headers = headers[2:] {
		msg.Header.Set(headers[0], headers[1])
	}
	answer, err := conn.RequestMsg(msg, patience)
	if err != nil {
		t.Error(err)
		return "", ""
	}
	return idOf(Response{Body: string(answer.Data)}), string(answer.Data)
}

// finished returns the next run that is announced as ended.
func finished(t *testing.T, sub *nats.Subscription) (r run.Run) {
	t.Helper()
	for {
		msg, err := sub.NextMsg(patience)
		if err != nil {
			t.Fatal(err)
		}
		var event cloudevents.Event
		if err := json.Unmarshal(msg.Data, &event); err != nil || event.Validate() != nil || event.DataAs(&r) != nil {
			t.Fatalf("not a CloudEvent: %s", msg.Data)
		}
		if msg.Subject == "drydock.runs."+r.ID+".finished" {
			return r
		}
	}
}

func TestOrdersByNATS(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	conn := join(t, s.NATSURL, nats.Token(AdminToken))
	events, _ := conn.SubscribeSync("drydock.runs.>")
	o := JSON(s.order("echo two >>file"))
	_ = conn.Publish(submit, []byte(o))
	if r := finished(t, events); r.Status != run.Passed {
		t.Fatalf("%+v", r)
	}

	structured := `{"specversion": "1.0", "type": "t", "source": "/ci", "id": "1", "data": ` + o + `}`
	first, _ := request(t, conn, structured)
	binary, _ := request(t, conn, o, "ce-specversion", "1.0", "ce-source", "/ci", "ce-id", "1")
	byID, _ := request(t, conn, o, "Nats-Msg-Id", "m")
	if first == "" || binary != first || byID == first {
		t.Errorf("one event gave the runs %q and %q; another message, %q", first, binary, byID)
	}
	if again, _ := request(t, conn, o, "Nats-Msg-Id", "m"); again != byID {
		t.Errorf("one message id gave %q and %q", byID, again)
	}

	var mu sync.Mutex
	var requests sync.WaitGroup
	ids := map[string]bool{}
	for range 20 {
		requests.Go(func() {
			id, _ := request(t, conn, JSON(s.order("true", Order{"labels": Order{"twin": "yes"}})))
			mu.Lock()
			defer mu.Unlock()
			ids[id] = true
		})
	}
	requests.Wait()
	if listed := strings.Count(s.Do(AdminToken, "GET /v1/runs?label=twin=yes", "").Body, `"id"`); len(ids) != 20 || listed != 20 {
		t.Errorf("20 like requests were told of %d runs, and started %d", len(ids), listed)
	}
}

func TestRefusedOrdersBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	team := s.Token("team", "admin")
	conn := join(t, s.NATSURL, nats.UserInfo("anyone", AdminToken))
	_ = conn.Publish(submit, []byte("taskPromt: typo"))
	_, reply := request(t, conn, JSON(s.order("true", Order{"secrets": []Order{{"name": "LATER"}}})), "Drydock-Project", "team")
	Contains(t, reply, `"status":422`, "secrets[0].name")

	s.Stop(syscall.SIGKILL)
	s.Server = s.Restart()
	operator := s.Remote(AdminToken)
	Contains(t, operator.Must("dead", "list"), `did you mean "taskPrompt"`, "LATER")
	Contains(t, operator.Must("dead", "show", "1"), "taskPromt: typo")
	if r := operator.Drydock("dead", "replay", "2"); r.Code != 2 {
		t.Error(r)
	}
	s.Remote(team).Pipe("its value", "secret", "set", "LATER")
	s.Ended(team, strings.TrimSpace(operator.Must("dead", "replay", "2")), run.Unchanged)
	operator.Must("dead", "delete", "1")
	Contains(t, operator.Must("dead", "list", "--json"), "[]")
}

func TestNATSIsForOperatorsAndHidesTheServices(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, token := range []string{"", "wrong", s.Token("default", "submit"), s.Token("team", "admin")} {
		if conn, err := nats.Connect(s.NATSURL, nats.Token(token)); err == nil {
			conn.Close()
			t.Errorf("the token %q was let in", token)
		}
	}
	violations, closed := make(chan error, 10), make(chan struct{})
	var made struct{ ID, Token string }
	_ = json.Unmarshal([]byte(s.Host.Must("token", "create", "nats", "--scope", "admin", "--json")), &made)
	conn := join(t, s.NATSURL, nats.Token(made.Token), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(closed) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { violations <- err }))
	for _, subject := range []string{"_DRYDOCK.>", "drydock.worker.secrets"} {
		_, _ = conn.SubscribeSync(subject)
		Contains(t, (<-violations).Error(), subject)
	}
	_ = conn.Publish("drydock.results.stage", []byte("{}"))
	Contains(t, (<-violations).Error(), "drydock.results.stage")
	s.Host.Must("token", "revoke", made.ID)
	<-closed
}

func TestServicesInSeparateProcesses(t *testing.T) {
	t.Parallel()
	external, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	external.Start()
	t.Cleanup(external.Shutdown)
	u, s := newHost(t)
	u.Env = append(u.Env, "DRYDOCK_NATS_URL="+external.ClientURL())
	u.Serve("scheduler").Stop(syscall.SIGTERM)

	// An order that is published while nothing runs waits for the scheduler.
	conn := join(t, external.ClientURL())
	events, _ := conn.SubscribeSync("drydock.runs.>")
	_ = conn.Publish(submit, []byte(JSON(s.order("echo two >>file"))))
	_ = conn.Flush()
	for _, service := range []string{"scheduler", "materializer", "executor", "verifier", "collector", "gateway"} {
		s.Server = u.Serve(service)
	}
	r := finished(t, events)
	Contains(t, s.Remote(AdminToken).Must("diff", r.ID), "+two")
	if r.Status != run.Passed {
		t.Error(r.Outcome)
	}
}
