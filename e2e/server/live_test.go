package server_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func decode(t *testing.T, r Response, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(want(t, r, 200).Body), into); err != nil {
		t.Fatal(err)
	}
}

func TestASocketCarriesOnlyTheStreamsThatItsTokenMayRead(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	reader := s.Token("shop", "read")
	submitter := s.Token("shop", "submit")
	others := s.Submit(AdminToken, s.order("true"))
	conn, _, err := websocket.Dial(t.Context(), s.URL+"/v1/live", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + reader}}}) //nolint:bodyclose // Dial does.
	if err != nil {
		t.Fatal(err)
	}
	defer conn.CloseNow()
	conn.SetReadLimit(1 << 20)
	texts, statuses := map[int]string{}, map[int]int{}
	readUntil := func(done func() bool) {
		t.Helper()
		for !done() {
			var answer struct {
				ID, Status int
				Text       string
			}
			if err := wsjson.Read(t.Context(), conn, &answer); err != nil {
				t.Fatal(err)
			}
			texts[answer.ID], statuses[answer.ID] = texts[answer.ID]+answer.Text, answer.Status
		}
	}
	ask := func(message Order) {
		t.Helper()
		if err := wsjson.Write(t.Context(), conn, message); err != nil {
			t.Fatal(err)
		}
	}

	ask(Order{"id": 1, "path": "/v1/runs/live?status=passed"})
	readUntil(func() bool { return strings.Contains(texts[1], `"runs":[]`) })
	own := s.Ended(submitter, s.Submit(submitter, s.order("echo two >>file")).ID, run.Passed)
	readUntil(func() bool { return strings.Contains(texts[1], own.ID) })
	Lacks(t, texts[1], others.ID)
	ask(Order{"id": 1})
	readUntil(func() bool { return statuses[1] != 0 })

	ask(Order{"id": 2, "path": "/v1/runs/" + own.ID + "/events", "after": "1"})
	readUntil(func() bool { return statuses[2] != 0 })
	Contains(t, texts[2], "event: finished", "event: end")
	Lacks(t, texts[2], "event: queued")

	for i, path := range []string{"/v1/runs/" + others.ID + "/events", "/v1/runs", "/v1/live", "%zz"} {
		ask(Order{"id": 3 + i, "path": path})
		if readUntil(func() bool { return statuses[3+i] != 0 }); statuses[3+i] != 404 {
			t.Errorf("%s: %d %s", path, statuses[3+i], texts[3+i])
		}
	}
}
