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
	"github.com/drydock/drydock/internal/git"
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

// Open returns the client of the repository a/b, in an API that gives these answers by path.
func Open(t *testing.T, f driver.Forge, answers map[string]string) driver.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, answers[r.URL.Path]) }))
	t.Cleanup(server.Close)
	guard, err := egress.NewGuard([]string{server.Listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	return f.Open(rest.New(guard, server.URL, ""), driver.Grant{Repository: "a/b"})
}

// Complete completes an event against such an API.
func Complete(t *testing.T, f driver.Forge, e driver.Event, answers map[string]string) driver.Event {
	t.Helper()
	if err := Open(t, f, answers).Complete(t.Context(), &e); err != nil {
		t.Fatal(err)
	}
	return e
}

// Obstacles checks what such an API has against an unsigned commit of bot@example.com's, on a new branch drydock/1
// for main. want is a part of the one obstacle, or "" for none.
func Obstacles(t *testing.T, f driver.Forge, answers map[string]string, want string) {
	t.Helper()
	bot := git.Person{Name: "Bot", Email: "bot@example.com"}
	got, err := Open(t, f, answers).Obstacles(t.Context(), driver.Push{Branch: "drydock/1", Base: "main", Creates: true, Author: bot, Committer: bot})
	if err != nil || len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
		t.Errorf("%v: got %q, %v; want %q", answers, got, err, want)
	}
}
