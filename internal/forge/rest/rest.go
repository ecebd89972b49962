// Package rest is the JSON client that the forges share. It holds the paging and the rate limits: the
// forges' own SDKs would slow the start of a binary that is also every sandbox's first process.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

// MaxPages is how far a list is read.
const MaxPages = 200

const (
	requestTimeout = time.Minute
	maxResponse    = 16 << 20
	// A rate limit is waited out this often, if it ends this soon.
	maxWaits = 3
	maxWait  = 90 * time.Second
)

// Error is a forge's refusal.
type Error struct {
	Request string
	Status  int
	Message string
	Limited bool // It is a rate limit, whatever the status.
}

func (e *Error) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: the forge answered %d %s: %s", e.Request, e.Status, http.StatusText(e.Status), e.Message), ": ")
}

// Answered reports whether err is a refusal with one of the statuses, and no rate limit.
func Answered(err error, statuses ...int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !e.Limited && slices.Contains(statuses, e.Status)
}

// API is a JSON API. Its credential goes to its own origin, and nowhere else.
type API struct {
	client        *http.Client
	Base          string
	authorization string
}

// New returns the API at base. authorization is the header that each request carries, if any.
func New(guard *egress.Guard, base, authorization string) API {
	client := guard.Client()
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		// After a 301 a POST would go on as a GET, and seem to have worked.
		if len(via) > 5 || next.Method != via[0].Method || !sameOrigin(next.URL, via[0].URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return API{client: client, Base: base, authorization: authorization}
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// Basic returns the API with a user and a password as its credential.
func (r API) Basic(user, password string) API {
	r.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	return r
}

// Get reads a path below the base.
func (r API) Get(ctx context.Context, path string) (Value, error) {
	return r.Call(ctx, http.MethodGet, path, nil)
}

// Optional is Get for what the credential may not see, or the forge may not have. Then the value is zero.
func (r API) Optional(ctx context.Context, path string) (Value, error) {
	v, err := r.Get(ctx, path)
	if Answered(err, http.StatusForbidden, http.StatusNotFound) {
		return Value{}, nil
	}
	return v, err
}

// Call sends body as JSON to a path below the base. It waits out a short rate limit.
func (r API) Call(ctx context.Context, method, path string, body any) (Value, error) {
	v, _, err := r.do(ctx, method, r.Base+path, body)
	return v, err
}

// Send is Call for an answer that does not matter.
func (r API) Send(ctx context.Context, method, path string, body any) error {
	_, err := r.Call(ctx, method, path, body)
	return err
}

func (r API) do(ctx context.Context, method, target string, body any) (Value, http.Header, error) {
	for waits := 0; ; waits++ {
		v, header, err := r.Try(ctx, method, target, body)
		e, ok := errors.AsType[*Error](err)
		if !ok || !e.Limited {
			return v, header, err
		}
		left := limitEnds(header, time.Now())
		if waits == maxWaits || left > maxWait {
			e.Message = fmt.Sprintf("its rate limit ends in %s", left.Round(time.Second))
			return v, header, e
		}
		if !sleep.For(ctx, left) {
			return v, header, e
		}
	}
}

// Try makes one request to a whole URL. The answer comes back even with a refusal.
func (r API) Try(ctx context.Context, method, target string, body any) (v Value, _ http.Header, err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return v, nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(data))
	if err != nil {
		return v, nil, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"drydock"}}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if r.authorization != "" {
		request.Header.Set("Authorization", r.authorization)
	}
	what := method + " " + request.URL.Host + request.URL.EscapedPath()
	response, err := r.client.Do(request)
	if err != nil {
		return v, nil, fmt.Errorf("%s: %w", what, git.Classify(err))
	}
	defer response.Body.Close()
	if data, err = io.ReadAll(io.LimitReader(response.Body, maxResponse)); err != nil {
		return v, nil, fmt.Errorf("%s: %w", what, err)
	}
	if err := bounded.CheckJSON(data, nil); err != nil {
		return v, nil, fmt.Errorf("%s: the answer cannot be read: %w", what, err)
	}
	isJSON := len(data) == 0 || json.Unmarshal(data, &v.Raw) == nil
	e := &Error{Request: what, Status: response.StatusCode, Message: complaint(v)}
	switch {
	case e.Status < http.StatusMultipleChoices && isJSON:
		return v, response.Header, nil
	case e.Status < http.StatusMultipleChoices:
		e.Message = "it is not JSON; check that this is the forge's address"
	case e.Status < http.StatusBadRequest:
		e.Message = "the repository or the forge has moved; use its new address"
	case e.Status == http.StatusTooManyRequests:
		e.Limited = true
	case e.Status == http.StatusForbidden:
		e.Limited = response.Header.Get("X-RateLimit-Remaining") == "0" || response.Header.Get("Retry-After") != "" ||
			strings.Contains(strings.ToLower(e.Message), "rate limit")
	}
	return v, response.Header, e
}

// complaint gathers what a refusal says, wherever the forge put it.
func complaint(v Value) string {
	parts := append([]string{v.Text("message"), v.Text("error"), v.Text("error.message"), v.Text("error_description")}, v.Texts("errors", "message")...)
	if detail := v.At("message").Raw; detail != nil && v.Text("message") == "" {
		parts = append(parts, fmt.Sprint(detail))
	}
	return clip.To(strings.Join(strings.Fields(strings.Join(parts, " ")), " "), 500)
}

// limitEnds says how long to wait. With no word from the forge that is a minute, as GitHub asks.
func limitEnds(header http.Header, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(at.Sub(now), 0)
	}
	exhausted := cmp.Or(header.Get("X-RateLimit-Remaining"), header.Get("RateLimit-Remaining")) == "0"
	if at, err := strconv.ParseInt(cmp.Or(header.Get("X-RateLimit-Reset"), header.Get("RateLimit-Reset")), 10, 40); err == nil && exhausted {
		return max(time.Unix(at, 0).Sub(now), time.Second)
	}
	return time.Minute
}

var nextLink = lazyregexp.New(`<([^>]+)>\s*;\s*rel="?next"?`)

// List yields the items of every page. Of the link to the next page only the query is used, since a
// forge behind a proxy often has the wrong idea of its own address.
func (r API) List(ctx context.Context, path string) iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		resource, query, _ := strings.Cut(r.Base+path, "?")
		for range MaxPages {
			page, header, err := r.do(ctx, http.MethodGet, resource+"?"+query, nil)
			if err != nil {
				yield(Value{}, err)
				return
			}
			for _, item := range append(page.Items(), page.At("values").Items()...) {
				if !yield(item, nil) {
					return
				}
			}
			next := page.Text("next")
			if link := nextLink().FindStringSubmatch(strings.Join(header.Values("Link"), ",")); link != nil {
				next = link[1]
			}
			if _, query, _ = strings.Cut(next, "?"); query == "" {
				return
			}
		}
	}
}

// First returns the first item that match accepts, or the zero value.
func (r API) First(ctx context.Context, path string, match func(Value) bool) (Value, error) {
	for item, err := range r.List(ctx, path) {
		if err != nil || match(item) {
			return item, err
		}
	}
	return Value{}, nil
}

// Column yields one field of every item.
func (r API) Column(ctx context.Context, path, field string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for item, err := range r.List(ctx, path) {
			if !yield(item.Text(field), err) {
				return
			}
		}
	}
}
