package host

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/services/workspaces/history"
)

func command(session string) *turn {
	return &turn{Turn: history.Turn{Session: session, Operation: "exec"}, isCommand: true}
}

func describe(t history.Turn) string {
	text := t.Session + " " + t.Operation
	for _, other := range t.Others {
		text += ", " + other.Session
	}
	return text
}

func TestWhoACommitNames(t *testing.T) {
	call := &turn{Turn: history.Turn{Session: "caller", Operation: "write"}, wrote: map[string]bool{"dir": true}}
	for _, c := range []struct {
		why, ran, paths, want string
		own                   *turn
	}{
		{why: "a command beside idle ones", own: command("short"), ran: "short", paths: "x", want: "short exec"},
		{why: "a command beside busy ones", own: command("short"), ran: "ended long short", paths: "x", want: "short exec, ended, long"},
		{why: "between turns, one that is still running", ran: "long", paths: "x", want: "long exec"},
		{why: "between turns, what one left behind", ran: "ended", paths: "x", want: "ended background"},
		{why: "a file call's own files", own: call, ran: "long", paths: "dir/a dir/b", want: "caller write"},
		{why: "a file call's files and another", own: call, ran: "long", paths: "dir/a x", want: "caller write, long"},
		{why: "none of a file call's files", own: call, ran: "long", paths: "dir2", want: "long exec"},
		{why: "a name that the box made up", own: command("short"), ran: "forged short", paths: "x", want: "short exec"},
	} {
		w, ended := newWitness(history.Turn{}), command("ended")
		w.begin(ended)
		w.end(ended)
		w.begin(command("long"))
		if c.own != nil {
			w.begin(c.own)
		}
		w.saw(sandbox.Activity{Ran: strings.Fields(c.ran)})
		if got := describe(joint(w.authors(c.own, strings.Fields(c.paths)))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestACommitEndsTheSuspicion(t *testing.T) {
	w, long, short := newWitness(history.Turn{}), command("long"), command("short")
	w.begin(long)
	w.saw(sandbox.Activity{Ran: []string{"long"}, Alive: []string{"long"}})
	w.committed("c1", w.authors(nil, []string{"x"}), false)
	afterACrash := w.begin(short)
	w.saw(sandbox.Activity{Ran: []string{"short"}})
	authors := w.authors(short, []string{"y"})
	w.committed("c2", authors, false)
	if got := fmt.Sprint(describe(afterACrash), "; ", describe(joint(authors)), "; ", long.commit, short.commit); got != "short exec, long; short exec; c1c2" {
		t.Error(got)
	}
}
