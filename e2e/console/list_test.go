package console_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestTheFilterTakesAllThatIsTyped(t *testing.T) {
	t.Parallel()
	s := serve(t)
	seed(t, s, 3, func(i int, r *run.Run) {
		r.Title, r.Labels = []string{"Fix the cart", "Fix the x=y Search", "Speed up search"}[i], map[string]string{"team": []string{"a", "a", "b"}[i]}
		r.Source = "https://git.example.com/" + []string{"shop", "shop", "billing"}[i]
	})
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	for typed, rows := range map[string]int{
		"fix": 2, "fix search": 1, "claude billing": 1, "%22the cart%22": 1, "%22x=y%22": 1, "team=a shop": 2, "team=a team=a": 2, "team=a team=b": 0, "=x": 0, "run_": 3,
	} {
		b.open("/runs?q=" + typed)
		if got := eval[int](b, `document.querySelector("input[type=search]") ? document.querySelectorAll("tbody tr").length : -1`); got != rows {
			t.Errorf("%s selects %d runs, want %d", typed, got, rows)
		}
	}
}

// A browser has six connections to a server, for all of its windows.
func TestARunIsCanceledWhileManyAreWatched(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"file": "one\n"})
	s := serve(t, forge)
	r := s.Submit(AdminToken, Script("", "echo at work; sleep 100000", Order{"workspaceSource": source}))
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/runs")
	b.see("Executing")
	var window *browser
	for range 7 {
		window = b.newWindow()
		window.open("/runs/" + r.ID)
		window.see("at work")
	}
	window.click("Cancel run")
	window.click("Stop it")
	window.see("Canceled", "Run again")
	b.see("Canceled\t")
	if asked := eval[int](b, `performance.getEntriesByType("resource").filter((r) => r.name.includes("/v1/runs")).length`); asked != 1 {
		t.Errorf("the list was asked for %d times", asked)
	}
}
