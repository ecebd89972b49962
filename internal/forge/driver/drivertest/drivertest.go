// Package drivertest tries a forge on its webhooks' payloads.
package drivertest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

// Read returns the event of a webhook. A payload that is not JSON reads as empty.
func Read(f driver.Forge, name, payload string) driver.Event {
	var decoded any
	_ = json.Unmarshal([]byte(payload), &decoded)
	return f.ReadEvent(name, decoded)
}

// Events checks rows of an event's name, its payload, and what is wanted: the type, sender, branch,
// added labels and whether it is from a fork, with a space between them.
func Events(t *testing.T, f driver.Forge, rows [][3]string) {
	t.Helper()
	for _, row := range rows {
		e := Read(f, row[0], row[1])
		if got := fmt.Sprint(e.Type, " ", e.Sender, " ", e.Branch, " ", strings.Join(e.Added, ","), " ", e.Fork); got != row[2] {
			t.Errorf("%s: got %q, want %q", row[1], got, row[2])
		}
	}
}

// Complete completes an event of the repository a/b, against an API that gives these answers by path.
func Complete(t *testing.T, f driver.Forge, e driver.Event, answers map[string]string) driver.Event {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, answers[r.URL.Path]) }))
	defer server.Close()
	guard, err := egress.NewGuard([]string{server.Listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	if err := f.Open(rest.New(guard, server.URL, ""), driver.Grant{Repository: "a/b"}).Complete(t.Context(), &e); err != nil {
		t.Fatal(err)
	}
	return e
}
