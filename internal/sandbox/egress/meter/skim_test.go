package meter

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestAMalformedEventSpoilsNoOther(t *testing.T) {
	var models []string
	s := skimmer{inEvents: true, emit: func(o *object) { models = append(models, o.text("model")) }}
	_, _ = s.Write([]byte(": a comment with {\"\n\n" + events(`{"model": "a"}`, `{"model": "b`, `{"response": {"model": "c"}, "other": {"model": "d"}}`)))
	if !slices.Equal(models, []string{"a", "c"}) {
		t.Error(models)
	}
}

// FuzzSkim checks that a request which is let through means to a JSON parser what it meant here, also once it has been edited.
func FuzzSkim(f *testing.F) {
	f.Add([]byte(`{"mod\u0065l": "a\"}", "stream": true, "stream_options": {"x": [1, {}]}, "input": [{"model": "b"}]}`))
	f.Add([]byte(` {"stream": 1, "model": ["a"]} `))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, ok := skimRequest(body)
		var want map[string]json.RawMessage
		if len(body) > maxKept || json.Unmarshal(body, &want) != nil || want == nil || !isCountable(&request) {
			return
		}
		if got := bytes.TrimSpace(request.members["model"].raw); !ok || want["model"] != nil && !bytes.Equal(got, want["model"]) {
			t.Fatalf("the model is %s, not %s", want["model"], got)
		}
		if edited, added := askForUsage(body, &request); added {
			var got map[string]json.RawMessage
			if err := json.Unmarshal(edited, &got); err != nil || !bytes.Contains(got["stream_options"], []byte(`"include_usage":true`)) || !bytes.Equal(got["model"], want["model"]) {
				t.Fatalf("it became %s", edited)
			}
		}
	})
}

// FuzzFrames checks that where a stream is split makes no difference.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x01\x82abcd\x09\x0b\x89\x01p\x80\x7e\x00\x02!!\x81\x7f\x00\x00\x00\x00\x00\x00\x00\x01?\x81\x00"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		read := func(size int) string {
			var messages strings.Builder
			reader := frames{messages: &messages}
			for part := range slices.Chunk(stream, size) {
				for len(part) > 0 {
					n, ended := reader.next(part)
					if part = part[n:]; ended {
						messages.WriteString("|")
					}
				}
			}
			return messages.String()
		}
		if whole, split := read(len(stream)+1), read(1); whole != split {
			t.Errorf("%q, and byte by byte %q", whole, split)
		}
	})
}

func BenchmarkSkim(b *testing.B) {
	body := []byte(`{"model": "m", "messages": [` + strings.Repeat(`{"role": "user", "content": "`+strings.Repeat("some words of code\\n", 100)+`"},`, 400) + `{}]}`)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		skimRequest(body)
	}
}
