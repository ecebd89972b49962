// Package etag holds a write to what its sender last read, by If-Match and If-None-Match (RFC 9110).
package etag

import (
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/problem"
)

// Quote makes a tag of a digest.
func Quote(digest string) string { return `"` + digest + `"` }

// Conditions are a request's. The zero value always holds.
type Conditions struct{ match, noneMatch string }

// ConditionsOf reads them from a request's headers.
func ConditionsOf(h http.Header) Conditions {
	return Conditions{match: strings.Join(h.Values("If-Match"), ","), noneMatch: strings.Join(h.Values("If-None-Match"), ",")}
}

// Any reports whether there is anything to check.
func (c Conditions) Any() bool { return c != Conditions{} }

// Check returns a problem with status 412 unless the conditions hold for a thing with this tag, which is "" if there is none.
func (c Conditions) Check(kind, name, tag string) error {
	refuse := func(format string) error {
		return problem.New(http.StatusPreconditionFailed, format, kind, input.Clip(name))
	}
	switch {
	case c.match != "" && tag == "":
		return refuse("the %s %q has been deleted since you read it")
	case c.match != "" && !lists(c.match, tag):
		return refuse("the %s %q has been changed since you read it")
	case tag != "" && lists(c.noneMatch, tag):
		return refuse("the %s %q exists already; choose another name")
	}
	return nil
}

// lists takes a weak tag for the strong one, since a proxy that compresses an answer weakens its tag,
// and a bare one too, since shells drop the quotes.
func lists(header, tag string) bool {
	for listed := range strings.SplitSeq(header, ",") {
		listed = strings.TrimPrefix(strings.TrimSpace(listed), "W/")
		if listed == "*" || listed == tag || Quote(listed) == tag {
			return true
		}
	}
	return false
}
