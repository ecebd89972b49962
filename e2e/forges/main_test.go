// Package forges_test opens pull requests and sets off triggers: on a real Gitea, and on fakes of the
// other forges. All of them listen on loopback.
package forges_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/api"
)

func TestMain(m *testing.M) { Main(m) }

// patience bounds a wait, so that a test fails and does not hang.
const patience = 2 * time.Minute

func receive[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return v
}

// site is a server that may reach one forge, and its admin.
type site struct {
	*Server
	t     *testing.T
	admin *User
}

func newSite(t *testing.T, forgeURL string, env ...string) *site {
	u := NewUser(t)
	u.Env = append([]string{"DRYDOCK_ALLOW_PRIVATE=" + strings.TrimPrefix(forgeURL, "http://")}, env...)
	s := u.Serve()
	return &site{s, t, s.Remote(AdminToken)}
}

func (s *site) integrate(token string, flags ...string) {
	s.t.Helper()
	if r := s.admin.Pipe(token, append([]string{"integration", "add", "forge"}, flags...)...); r.Code != 0 {
		s.t.Fatal(r)
	}
}

func (s *site) addTrigger(name string, fields Order) (added api.Trigger) {
	s.t.Helper()
	r := s.admin.Pipe(JSON(fields), "trigger", "add", name, "-", "--json")
	if err := json.Unmarshal([]byte(r.Stdout), &added); err != nil || r.Code != 0 {
		s.t.Fatal(r)
	}
	return added
}

func (s *site) deliveries(name string) []api.Delivery {
	s.t.Helper()
	all, err := s.Client(AdminToken).Deliveries(s.t.Context(), name, 500)
	if err != nil {
		s.t.Fatal(err)
	}
	return all
}

// awaitDelivery returns the trigger's nth delivery whose JSON has all of these texts.
func (s *site) awaitDelivery(name string, nth int, texts ...string) (found api.Delivery) {
	s.t.Helper()
	Eventually(s.t, "a delivery with "+strings.Join(texts, " and "), func() bool {
		all, seen := s.deliveries(name), 0
		for i := len(all) - 1; i >= 0 && seen < nth; i-- {
			matches := true
			for _, text := range texts {
				matches = matches && strings.Contains(JSON(all[i]), text)
			}
			if matches {
				found, seen = all[i], seen+1
			} else if all[i].Outcome == api.DeliveryFailed && !strings.Contains(name, "failing") {
				s.t.Fatalf("a delivery failed: %+v", all[i])
			}
		}
		return seen == nth
	})
	return found
}

// noting is an agent that adds the last line of its prompt to a file.
const noting = `printf %s "$DRYDOCK_TASK" | tail -n 1 | tr -d '\n' >>notes; echo >>notes`

// template is the order of a trigger, which leaves the rest to its preset.
func template(script string) Order {
	return Script("", script, Order{"taskPrompt": nil, "workspaceSource": nil})
}

// proposing is an order that asks for a pull request.
func proposing(repository, script string, more ...Order) Order {
	return Script("", script, append([]Order{{"workspaceSource": Order{"type": "git", "repository": repository}, "pullRequest": Order{}}}, more...)...)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

func refused(t *testing.T, r Result, parts ...string) {
	t.Helper()
	if r.Code != 2 {
		t.Fatalf("it was not refused: %v", r)
	}
	Contains(t, r.Stderr, parts...)
}
