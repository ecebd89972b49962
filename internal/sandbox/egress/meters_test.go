package egress

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/pkg/run"
)

const usedHundred = `{"type": "response.completed", "response": {"usage": {"input_tokens": 90, "output_tokens": 10}}}`

// meteredBox may reach a model with a key of its own, so the proxy has no other cause to read its requests.
func meteredBox(t *testing.T, limit int64, model http.HandlerFunc) (_ box, _ *meter.Meter, host string) {
	host, meters := origin(t, model), new(Meters)
	m := meter.New(meter.Limit{Tokens: limit}, run.Usage{}, meter.Table{})
	meters.Add("", m)
	return newBox(t, Policy{Allow: []string{host}, Models: []string{host}, Meters: meters}, host), m, host
}

func callModel(c *http.Client, host, key string) string {
	r := must(http.NewRequest(http.MethodPost, "https://"+host+"/v1/responses", strings.NewReader(`{"model": "gpt-5"}`)))
	r.Header.Set("Authorization", "Bearer "+key)
	response, err := c.Do(r)
	check(err)
	defer response.Body.Close()
	return response.Status + string(must(io.ReadAll(response.Body)))
}

func TestCountsCompressedRepliesAndThenRefuses(t *testing.T) {
	b, m, host := meteredBox(t, 150, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		fmt.Fprint(zipped, usedHundred)
	})
	contains(t, callModel(b.proxied(), host, "own"), "200", usedHundred)
	contains(t, callModel(b.direct(host), host, "own"), "200", usedHundred)
	contains(t, callModel(b.direct(host), host, "own"), "403", "limits.tokens is used up")
	contains(t, ask(b.direct(host), http.MethodGet, "https://"+host+"/v1/models"), "200")
	if r := m.Close(); r.Usage.Tokens() != 200 {
		t.Errorf("%+v", r)
	}
}

func TestAClientThatHangsUpBeforeTheUsagePaysForIt(t *testing.T) {
	hungUp := make(chan struct{})
	b, m, host := meteredBox(t, 50, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "data: {\"delta\": \"the answer\"}\n\n")
		check(http.NewResponseController(w).Flush())
		<-hungUp
		fmt.Fprint(w, "data: "+usedHundred+"\n\n")
	})
	response, err := b.proxied().Post("https://"+host+"/v1/responses", "", strings.NewReader(`{"model": "gpt-5"}`))
	check(err)
	contains(t, must(bufio.NewReader(response.Body).ReadString('\n')), "the answer")
	response.Body.Close()
	close(hungUp)
	contains(t, callModel(b.proxied(), host, "own"), "403") // It waits for the first call to be settled.
	if r := m.Close(); r.Usage.Tokens() != 100 || r.Guessed > 0 {
		t.Errorf("%+v", r)
	}
}

func TestCountsCallsOnAWebSocket(t *testing.T) {
	var calls atomic.Int32
	b, m, host := meteredBox(t, 150, func(w http.ResponseWriter, r *http.Request) {
		conn := must(websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover}))
		defer conn.CloseNow()
		conn.SetReadLimit(-1)
		for _, _, err := conn.Read(r.Context()); err == nil; _, _, err = conn.Read(r.Context()) {
			calls.Add(1)
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(usedHundred))
		}
	})
	options := &websocket.DialOptions{HTTPClient: b.proxied(), CompressionMode: websocket.CompressionContextTakeover}
	conn, _, err := websocket.Dial(t.Context(), "wss://"+host+"/v1/responses", options) //nolint:bodyclose // Dial closes it.
	check(err)
	defer conn.CloseNow()
	answers := 0
	for _, length := range []int{0, 100_000, 200} {
		check(conn.Write(t.Context(), websocket.MessageText, []byte(`{"input": "`+strings.Repeat("x", length)+`", "type": "response.create", "model": "gpt-5"}`)))
		if _, got, _ := conn.Read(t.Context()); string(got) == usedHundred {
			answers++
		}
	}
	if r := m.Close(); answers != 2 || calls.Load() != 2 || r.Usage.Tokens() != 200 || r.Usage.CostUSD == nil || r.Stopped != meter.ErrTokens {
		t.Errorf("%d answers to %d calls: %+v", answers, calls.Load(), r)
	}
}

func TestEachAgentInABoxHasItsOwnCount(t *testing.T) {
	host, meters := origin(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, usedHundred) }), new(Meters)
	policy := Policy{Meters: meters}
	for _, placeholder := range []string{"first", "second", "orders"} {
		policy.Credentials = append(policy.Credentials, Credential{Host: host, Placeholder: placeholder, Value: "made-up-key"})
	}
	first, second := meter.New(meter.Limit{Tokens: 1000}, run.Usage{}, meter.Table{}), meter.New(meter.Limit{Tokens: 1000}, run.Usage{}, meter.Table{})
	releaseFirst, releaseSecond := meters.Add("first", first), meters.Add("second", second)
	client := newBox(t, policy, host).proxied()
	for _, key := range []string{"first", "second", "orders"} {
		contains(t, callModel(client, host, key), "200")
	}
	if a, b := first.Close().Usage.Tokens(), second.Close().Usage.Tokens(); a != 100 || b != 200 {
		t.Errorf("they used %d and %d tokens", a, b)
	}
	releaseFirst()
	releaseSecond()
	contains(t, callModel(client, host, "first"), "403", "turn is over")
	contains(t, callModel(client, host, "orders"), "200")
}
