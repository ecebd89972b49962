// Package problem is the one form in which a refusal reaches a caller, over HTTP and over the bus:
// the problem details of RFC 9457.
package problem

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/drydock/drydock/internal/base/input"
)

// Details is an error that a caller can act on.
type Details struct {
	Title  string         `json:"title"`
	Status int            `json:"status"`
	Detail string         `json:"detail"`
	Errors input.Problems `json:"errors,omitempty" doc:"For bad input: each field, and its fix."`
}

// New returns a problem with an HTTP status.
func New(status int, format string, args ...any) *Details {
	return &Details{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// NotFound is also the answer for something that belongs to another project.
func NotFound(kind, name string) *Details {
	return New(http.StatusNotFound, "there is no %s %q", kind, input.Clip(name))
}

// Conflict refuses a request that does not fit the state of things.
func Conflict(format string, args ...any) *Details { return New(http.StatusConflict, format, args...) }

// From returns the problem in err. Bad input is a 422, and any other error a 500.
func From(err error) *Details {
	if d, ok := errors.AsType[*Details](err); ok {
		return d
	}
	if ps, ok := errors.AsType[input.Problems](err); ok {
		d := New(http.StatusUnprocessableEntity, "%v", ps)
		d.Errors = ps
		return d
	}
	return New(http.StatusInternalServerError, "%v", err)
}

// Is reports whether err is a problem with this status.
func Is(err error, status int) bool { return err != nil && From(err).Status == status }

// Refused reports whether err is the caller's fault, so that asking again would not help.
func Refused(err error) bool { return err != nil && From(err).Status < http.StatusInternalServerError }

func (d *Details) Error() string { return d.Detail }

// GetStatus gives the HTTP framework the response's status.
func (d *Details) GetStatus() int { return d.Status }

// ContentType gives the HTTP framework the response's media type.
func (d *Details) ContentType(string) string { return "application/problem+json" }
