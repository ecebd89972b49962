package meter

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/klauspost/compress/zstd"

	"github.com/drydock/drydock/pkg/run"
)

var testPrices = Table{Replace: true, Models: map[string]Price{
	"m": {Input: new(10.0), Output: new(100.0), CacheRead: new(1.0), CacheWrite: new(12.5), Tiers: map[string]float64{"fast": 2}},
}}

const asksM = `{"model": "m", "max_tokens": 100}`

func post(ctx context.Context, path, body string) Request {
	return Request{Request: httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body)), ForModel: true}
}

func events(data ...string) string {
	return "data: " + strings.Join(data, "\r\n\r\nevent: next\r\ndata: ") + "\r\n\r\n"
}

// answer plays the proxy's part, and returns what the model was sent and what the client got.
func answer(x *Exchange, status int, reply io.Reader) (sent, got string) {
	defer x.End()
	request, _ := io.ReadAll(x.Request.Body)
	response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(reply)}
	x.Watch(response)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(request), string(body)
}

func begin(t *testing.T, m *Meter, r Request) *Exchange {
	t.Helper()
	x, err := m.Begin(r)
	if x == nil {
		t.Fatalf("not admitted: %v", err)
	}
	return x
}

func spend(x *Exchange) {
	answer(x, http.StatusOK, strings.NewReader(`{"usage": {"input_tokens": 90, "output_tokens": 10}}`))
}

// replies has each maker's way of saying that 1000 tokens went in, 400 of them from the cache, and 50 came out.
var replies = map[string]struct {
	path, reply string
	cost        float64 // In millionths of a dollar, if it is not 11400.
}{
	"Anthropic": {"/v1/messages", `{"type": "message", "content": [{"input": {"usage": {"input_tokens": 7777}}}],
		"usage": {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 50}}`, 0},
	"Anthropic, streamed": {"/v1/messages", events(
		`{"type": "message_start", "message": {"usage": {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 1}}}`,
		`{"type": "content_block_delta", "delta": {"text": "\"usage\": {\"input_tokens\": 7777}} \\"}}`,
		`{"type": "message_delta", "usage": {"input_tokens": null, "output_tokens": 50}}`), 0},
	"Anthropic, fast, writing both caches": {"/v1/messages", `{"usage": {"input_tokens": 300, "cache_read_input_tokens": 400, "output_tokens": 50,
		"cache_creation_input_tokens": 300, "cache_creation": {"ephemeral_1h_input_tokens": 100}, "speed": "fast"}}`, 2 * (3000 + 400 + 2500 + 2000 + 5000)},
	"Anthropic, compacting": {"/v1/messages", `{"usage": {"input_tokens": 100, "output_tokens": 10, "iterations": [
		{"input_tokens": 500, "cache_read_input_tokens": 400, "output_tokens": 40}, {"input_tokens": 100, "output_tokens": 10}]}}`, 0},
	"Responses, priority": {"/v1/responses", `{"error": null, "service_tier": "priority",
		"usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 400}, "output_tokens": 50}}`, 22800},
	"ChatGPT, streamed": {"/backend-api/codex/responses", events(`{"type": "response.created", "response": {"usage": null}}`,
		`{"type": "response.incomplete", "response": {"output": ["`+strings.Repeat("long ", 20000)+`"],
		"usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 400, "cache_write_tokens": 200}, "output_tokens": 50}}}`), 11900},
	"Chat Completions, streamed": {"/v1/chat/completions", events(`{"choices": [{"delta": {"content": "Hi"}}], "usage": null}`,
		`{"choices": [], "usage": {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 400}, "completion_tokens": 50}}`, "[DONE]"), 0},
	"Gemini, as a list": {"/v1beta/models/m:streamGenerateContent", `[{"usageMetadata": {"promptTokenCount": 900}}, {"usageMetadata":
		{"promptTokenCount": 900, "toolUsePromptTokenCount": 100, "cachedContentTokenCount": 400, "candidatesTokenCount": 20, "thoughtsTokenCount": 30}}]`, 0},
	"Code Assist": {"/v1internal:streamGenerateContent", events(
		`{"response": {"usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 400, "totalTokenCount": 1050}}}`), 0},
}

func TestCountsEachFormat(t *testing.T) {
	for name, test := range replies {
		m := New(Limit{Cost: 1}, run.Usage{}, testPrices)
		_, got := answer(begin(t, m, post(t.Context(), test.path, asksM)), http.StatusOK, iotest.OneByteReader(strings.NewReader(test.reply)))
		if test.cost == 0 {
			test.cost = 11400
		}
		r := m.Close()
		want := run.Usage{InputTokens: 1000, CachedTokens: 400, OutputTokens: 50, CostUSD: r.Usage.CostUSD, CostEstimated: true}
		if got != test.reply || r.Usage != want || math.Abs(r.Usage.Cost()*1e6-test.cost) > 1e-6 || r.Guessed > 0 {
			t.Errorf("%s: counted %+v, costing %v", name, r, r.Usage.Cost())
		}
	}
}

func TestGuessesWhatAReplyDoesNotTell(t *testing.T) {
	words := strings.Repeat("word", 99) + " ok."
	request := `{"model": "m", "input": "` + words + words + `", "image": "` + strings.Repeat("QUJD", 1<<18) + `"}`
	const guessedInput = (len("modelminputimage")+800+maxEncoded)/bytesPerToken + 1
	for name, test := range map[string]struct {
		status        int
		reply         string
		input, output int
	}{
		"cut after the input": {200, events(`{"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 1}}}`, `{"delta": {"text": "`+words+`"}}`), 7, 100},
		"cut before any usage": {200, events(`{"type": "response.output_text.delta", "delta": "`+words+`"}`, `{"type": "response.output_text.done", "text": "`+words+`"}`) +
			`data: {"type": "response.comp`, guessedInput, 100},
		"a running sum, cut": {200, events(`{"candidates": [{"text": "` + words + `"}], "usageMetadata": {"promptTokenCount": 7}}`), 7, 100},
		"an error event":     {200, events(`{"type": "error", "error": {"message": "overloaded"}}`), 0, 0},
		"a warm-up":          {200, events(`{"type": "response.completed", "response": {"usage": {"input_tokens": 0}}}`), 0, 0},
		"an error status":    {429, `{"error": {}}`, 0, 0},
	} {
		m := New(Limit{}, run.Usage{}, testPrices)
		answer(begin(t, m, post(t.Context(), "/v1/responses", request)), test.status, io.MultiReader(strings.NewReader(test.reply), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if r := m.Close(); r.Usage.InputTokens != int64(test.input) || r.Usage.OutputTokens != int64(test.output) || (r.Guessed == 1) != (test.input > 0) {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestClosingCountsAndCutsACallUnderWay(t *testing.T) {
	m := New(Limit{Tokens: 1000}, run.Usage{}, testPrices)
	x := begin(t, m, post(t.Context(), "/v1/messages", asksM))
	r := m.Close()
	<-x.Request.Context().Done()
	spend(x)
	if again := m.Close(); r.Guessed != 1 || r.Usage.InputTokens == 0 || again.Usage.Tokens() != r.Usage.Tokens() {
		t.Errorf("first %+v, then %+v", r, again)
	}
	if _, err := m.Begin(post(t.Context(), "/v1/messages", asksM)); !errors.Is(err, errClosed) {
		t.Errorf("a later call: %v", err)
	}
}

func TestWithNoLimitACallOutlastsTheMeter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New(Limit{}, run.Usage{}, testPrices)
		client, hangUp := context.WithCancel(t.Context())
		x := begin(t, m, post(client, "/v1/messages", asksM))
		defer x.End()
		m.Close()
		if synctest.Wait(); x.Request.Context().Err() != nil {
			t.Error("the call was cut off")
		}
		if _, err := m.admit(client, question{}); err != nil {
			t.Errorf("a socket's next call: %v", err)
		}
		hangUp()
		if synctest.Wait(); x.Request.Context().Err() == nil {
			t.Error("the call outlasts its client")
		}
	})
}

func TestRefusesTheCallAfterTheLimit(t *testing.T) {
	before := run.Usage{InputTokens: 100, CostUSD: new(0.002)}
	for want, limit := range map[*Refusal]Limit{ErrTokens: {Tokens: 250}, ErrCost: {Cost: 0.005}} {
		m := New(limit, before, testPrices)
		spend(begin(t, m, post(t.Context(), "/v1/messages", asksM)))
		spend(begin(t, m, post(t.Context(), "/v1/messages", asksM)))
		if _, err := m.Begin(post(t.Context(), "/v1/messages", asksM)); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		<-m.Stopped()
		if r := m.Close(); r.Stopped != want || r.Usage.Tokens() != 200 {
			t.Errorf("%+v", r)
		}
	}
}

func TestCallsInParallelWaitOnlyNearTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New(Limit{Tokens: 250}, run.Usage{}, testPrices)
		admitted := make(chan *Exchange, 10)
		for range cap(admitted) {
			go func() {
				if x, _ := m.Begin(post(t.Context(), "/v1/messages", asksM)); x != nil {
					admitted <- x
				}
			}()
		}
		if synctest.Wait(); len(admitted) != 3 {
			t.Errorf("%d calls started at once", len(admitted))
		}
		for len(admitted) > 0 {
			spend(<-admitted)
			synctest.Wait()
		}
		if r := m.Close(); r.Usage.Tokens() != 300 || r.Stopped != ErrTokens {
			t.Errorf("%+v", r)
		}
	})
}

func TestAModelWithNoPrice(t *testing.T) {
	m := New(Limit{Cost: 1}, run.Usage{}, testPrices)
	if _, err := m.Begin(post(t.Context(), "/v1beta/models/new:generateContent", asksM)); !errors.Is(err, ErrUnpriced) {
		t.Errorf("under a cost limit: %v", err)
	}
	if _, err := m.Begin(post(t.Context(), "/v1/messages", asksM)); !errors.Is(err, ErrUnpriced) || m.Close().Unpriced != "new" {
		t.Errorf("the call after that: %v", err)
	}
	m = New(Limit{Tokens: 1000}, run.Usage{}, testPrices)
	answer(begin(t, m, post(t.Context(), "/v1/messages", `{"model": "alias"}`)), http.StatusOK, strings.NewReader(`{"model": "m", "usage": {"input_tokens": 1}}`))
	if m.partial {
		t.Error("the model that the reply names was not priced")
	}
	spend(begin(t, m, post(t.Context(), "/v1/messages", `{"model": "new"}`)))
	if r := m.Close(); r.Usage.Tokens() != 101 || r.Usage.CostUSD != nil {
		t.Errorf("a part of the cost passes for the whole: %+v", r)
	}
}

func TestWhatCannotBeCountedIsRefusedUnderALimit(t *testing.T) {
	for _, test := range []struct {
		path, body, header string
		forModel, refused  bool
	}{
		{"/v1/messages/batches", asksM, "", true, true},
		{"/v1/images/generations", asksM, "", true, true},
		{"/v1/realtime", "", "Upgrade: websocket", true, true},
		{"/v1/responses", `{"model": "m", "b\u0061ckground": true}`, "", true, true},
		{"/v1/responses", `{"model": "m", "model": "dear"}`, "", true, true},
		{"/v1/responses", asksM + asksM, "", true, true},
		{"/v1/responses", asksM, "Content-Encoding: br", false, true},
		{"/v1/responses", `{"model": "m", "background": false, "metadata": {"background": true}}`, "", true, false},
		{"/v1/messages/count_tokens", asksM, "", true, false},
		{"/v1internal:loadCodeAssist", "{}", "", true, false},
		{"/repos/issues", "{}", "", false, false},
		{"/channels/1/messages", "hello", "", false, false},
	} {
		for _, limit := range []Limit{{}, {Cost: 1}} {
			r := post(t.Context(), test.path, test.body)
			if name, value, found := strings.Cut(test.header, ": "); found {
				r.Header.Set(name, value)
			}
			r.ForModel = test.forModel
			m := New(limit, run.Usage{}, testPrices)
			x, err := m.Begin(r)
			if (err != nil) != (test.refused && limit.Cost > 0) {
				t.Errorf("%+v under %+v: %v", test, limit, err)
			}
			if x != nil {
				if sent, _ := answer(x, http.StatusNotFound, strings.NewReader("")); sent != test.body {
					t.Errorf("%+v: the host got %q", test, sent)
				}
			}
			if stopped := m.Close().Stopped; stopped != nil {
				t.Errorf("%+v stopped the agent: %v", test, stopped)
			}
		}
	}
}

func TestAsksAChatStreamForItsUsage(t *testing.T) {
	const text, told = `{"choices": [{"delta": {"content": "Hi"}}]}`, `{"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}`
	for options, clientAsked := range map[string]bool{
		``: false, `, "stream_options": null`: false, `, "stream_options": {"include_usage": false, "other": 1} `: false, `, "stream_options": {"include_usage": true}`: true,
	} {
		m := New(Limit{Tokens: 1000}, run.Usage{}, testPrices)
		x := begin(t, m, post(t.Context(), "/v1/chat/completions", ` {"model": "m", "stream": true`+options+`}`))
		sent, got := answer(x, http.StatusOK, strings.NewReader(events(text, told, "[DONE]")))
		var request struct {
			Options map[string]any `json:"stream_options"`
		}
		if err := json.Unmarshal([]byte(sent), &request); err != nil || request.Options["include_usage"] != true || strings.Contains(options, "other") != (len(request.Options) == 2) {
			t.Errorf("%s: the model got %s", options, sent)
		}
		if x.Request.ContentLength != int64(len(sent)) || strings.Contains(got, "usage") != clientAsked || !strings.Contains(got, text) || m.Close().Usage.Tokens() != 10 {
			t.Errorf("%s: the client got %s", options, got)
		}
	}
}

func TestReadsCompressedRequests(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, asksM)
	w.Close()
	for encoding, body := range map[string][]byte{"gzip": zipped.Bytes(), "zstd": zstd.EncodeTo(nil, []byte(asksM))} {
		r := post(t.Context(), "/v1/responses?$fields=text&alt=sse", string(body))
		r.Header.Set("Content-Encoding", encoding)
		x := begin(t, New(Limit{Cost: 1}, run.Usage{}, testPrices), r)
		if sent, _ := answer(x, http.StatusOK, strings.NewReader("")); sent != asksM || x.Request.Header.Get("Content-Encoding") != "" || x.Request.URL.RawQuery != "alt=sse" {
			t.Errorf("%s: the model got %q at %s", encoding, sent, x.Request.URL)
		}

		r = post(t.Context(), "/v1/responses", string(body))
		r.Header.Set("Content-Encoding", encoding)
		x = begin(t, New(Limit{}, run.Usage{}, testPrices), r)
		if sent, _ := answer(x, http.StatusOK, strings.NewReader("")); sent != string(body) || x.Request.Header.Get("Content-Encoding") != encoding || x.call.model != "m" {
			t.Errorf("%s: with no limit, the model got %q", encoding, sent)
		}
	}
}

// FuzzReply checks that no reply takes back what was spent, and that the client gets it as it came.
func FuzzReply(f *testing.F) {
	for _, test := range replies {
		f.Add(test.reply[:min(len(test.reply), 1000)])
	}
	f.Add(`{"usage": {"input_tokens": -5, "output_tokens": 1e300, "total_tokens": "x"}}`)
	f.Fuzz(func(t *testing.T, reply string) {
		m := New(Limit{}, run.Usage{}, testPrices)
		_, got := answer(begin(t, m, post(t.Context(), "/v1/messages", asksM)), http.StatusOK, strings.NewReader(reply))
		if u := m.Close().Usage; got != reply || min(u.InputTokens, u.CachedTokens, u.OutputTokens) < 0 || u.Cost() < -1e-6 || math.IsNaN(u.Cost()) {
			t.Errorf("counted %+v", u)
		}
	})
}
