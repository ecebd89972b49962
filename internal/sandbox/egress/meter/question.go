package meter

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxRequest bounds a request that is read, and maxBuffered all of a Meter's together.
	maxRequest, maxBuffered = 32 << 20, 40 << 20
	// usualMaxOutput is reserved for a question that sets no bound on its answer.
	usualMaxOutput = 32 << 10
	maxModel       = 200
)

// question is what a request asks of a model.
type question struct {
	model     string
	input     int64 // A guess, from its length.
	maxOutput int64
}

func questionOf(request *object) question {
	var bound count
	for _, key := range []string{"max_tokens", "max_output_tokens", "max_completion_tokens"} {
		request.decode(key, &bound)
	}
	model := request.text("model")
	return question{model: model[:min(len(model), maxModel)], input: request.textBytes/bytesPerToken + 1, maxOutput: int64(cmp.Or(bound, usualMaxOutput))}
}

// isCountable is false of a request whose usage comes in no reply, or that a server may read otherwise than it was read here.
func isCountable(request *object) bool { return !request.isSet("background") && !request.repeats }

// skimRequest reports false unless the body is one JSON object.
func skimRequest(body []byte) (request object, ok bool) {
	objects := 0
	s := skimmer{emit: func(o *object) { request, objects = *o, objects+1 }}
	_, _ = s.Write(body) // It takes every write.
	return request, objects == 1 && s.depth == 0
}

// bufferFor returns how much memory reading a request may take.
func bufferFor(r *http.Request) int64 {
	if r.ContentLength < 0 || r.Header.Get("Content-Encoding") != "" {
		return maxRequest
	}
	return min(r.ContentLength, maxRequest)
}

// decompress returns a request's body as plain text. It reports false if it cannot, or if that is too long.
func decompress(body []byte, h http.Header) (plain []byte, ok bool) {
	var from io.Reader
	var err error
	switch strings.ToLower(strings.Join(h.Values("Content-Encoding"), ",")) {
	case "", "identity":
		return body, true
	case "gzip":
		from, err = gzip.NewReader(bytes.NewReader(body))
	case "zstd": // With no concurrency it starts no goroutine, and needs no closing.
		from, err = zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxRequest))
	default:
		return nil, false
	}
	if err != nil {
		return nil, false
	}
	plain, err = io.ReadAll(io.LimitReader(from, maxRequest+1))
	if err != nil || len(plain) > maxRequest {
		return nil, false
	}
	return plain, true
}

// readBody returns a request's body. If it cannot, the request is left able to go on unread.
func readBody(r *http.Request) (body []byte, ok bool) {
	if r.ContentLength > maxRequest {
		return nil, false
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequest+1))
	if err != nil || len(body) > maxRequest {
		r.Body = readCloser{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}
		return nil, false
	}
	return body, true
}

// askForUsage returns the body of a Chat Completions request with include_usage set, without which its stream
// tells none. It reports false if there was no need.
func askForUsage(body []byte, request *object) ([]byte, bool) {
	options := map[string]any{}
	request.decode("stream_options", &options)
	if !request.isSet("stream") || options["include_usage"] == true {
		return body, false
	}
	if options == nil {
		options = map[string]any{}
	}
	options["include_usage"] = true
	value, _ := json.Marshal(options) // It came from JSON.
	if given, found := request.members["stream_options"]; found {
		return slices.Concat(body[:given.start], value, body[given.end:]), true
	}
	inside := request.start + 1
	return slices.Concat(body[:inside], []byte(`"stream_options":`), value, []byte(","), body[inside:]), true
}

// dropFieldMask removes what would have Google leave the usage out of a reply.
func dropFieldMask(r *http.Request) {
	r.Header.Del("X-Goog-Fieldmask")
	if query := r.URL.Query(); query.Has("fields") || query.Has("$fields") {
		query.Del("fields")
		query.Del("$fields")
		r.URL.RawQuery = query.Encode()
	}
}

type readCloser struct {
	io.Reader
	io.Closer
}
