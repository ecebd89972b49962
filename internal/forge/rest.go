package forge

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
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

const (
	requestTimeout = time.Minute
	maxResponse    = 16 << 20
	maxPages       = 200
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

// Lasting reports whether a failure of a forge or of its git remote will go on until someone changes something.
func Lasting(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		return !e.Limited && e.Status < http.StatusInternalServerError && e.Status != http.StatusRequestTimeout
	}
	_, ok := errors.AsType[*git.RemoteError](err)
	return ok
}

func answered(err error, statuses ...int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !e.Limited && slices.Contains(statuses, e.Status)
}

// rest is a JSON API. Its credential goes to its own origin, and nowhere else.
type rest struct {
	client        *http.Client
	base          string
	authorization string
}

func newRest(guard *egress.Guard, base, authorization string) rest {
	client := guard.Client()
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		// After a 301 a POST would go on as a GET, and seem to have worked.
		if len(via) > 5 || next.Method != via[0].Method || !sameOrigin(next.URL, via[0].URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return rest{client: client, base: base, authorization: authorization}
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

func (r rest) basic(user, password string) rest {
	r.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	return r
}

func (r rest) get(ctx context.Context, path string) (value, error) {
	return r.call(ctx, http.MethodGet, path, nil)
}

func (r rest) call(ctx context.Context, method, path string, body any) (value, error) {
	v, _, err := r.do(ctx, method, r.base+path, body)
	return v, err
}

func (r rest) send(ctx context.Context, method, path string, body any) error {
	_, err := r.call(ctx, method, path, body)
	return err
}

func (r rest) do(ctx context.Context, method, target string, body any) (value, http.Header, error) {
	for waits := 0; ; waits++ {
		v, header, err := r.try(ctx, method, target, body)
		e, ok := errors.AsType[*Error](err)
		if !ok || !e.Limited {
			return v, header, err
		}
		wait := limitEnds(header, time.Now())
		if waits == maxWaits || wait > maxWait {
			e.Message = fmt.Sprintf("its rate limit ends in %s", wait.Round(time.Second))
			return v, header, e
		}
		select {
		case <-ctx.Done():
			return v, header, e
		case <-time.After(wait):
		}
	}
}

func (r rest) try(ctx context.Context, method, target string, body any) (v value, _ http.Header, err error) {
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
	isJSON := len(data) == 0 || json.Unmarshal(data, &v.any) == nil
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
func complaint(v value) string {
	parts := append([]string{v.text("message"), v.text("error"), v.text("error.message"), v.text("error_description")}, v.texts("errors", "message")...)
	if detail := v.at("message").any; detail != nil && v.text("message") == "" {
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

var nextLink = regexp.MustCompile(`<([^>]+)>\s*;\s*rel="?next"?`)

// list yields the items of every page. Of the link to the next page only the query is used, since a
// forge behind a proxy often has the wrong idea of its own address.
func (r rest) list(ctx context.Context, path string) iter.Seq2[value, error] {
	return func(yield func(value, error) bool) {
		resource, query, _ := strings.Cut(r.base+path, "?")
		for range maxPages {
			page, header, err := r.do(ctx, http.MethodGet, resource+"?"+query, nil)
			if err != nil {
				yield(value{}, err)
				return
			}
			for _, item := range append(page.items(), page.at("values").items()...) {
				if !yield(item, nil) {
					return
				}
			}
			next := page.text("next")
			if link := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ",")); link != nil {
				next = link[1]
			}
			if _, query, _ = strings.Cut(next, "?"); query == "" {
				return
			}
		}
	}
}

// first returns the first item that match accepts, or the zero value.
func (r rest) first(ctx context.Context, path string, match func(value) bool) (value, error) {
	for item, err := range r.list(ctx, path) {
		if err != nil || match(item) {
			return item, err
		}
	}
	return value{}, nil
}

// column yields one field of every item.
func (r rest) column(ctx context.Context, path, field string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for item, err := range r.list(ctx, path) {
			if !yield(item.text(field), err) {
				return
			}
		}
	}
}
