package host

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/workspace"
	"github.com/drydock/drydock/services/workspaces/history"
)

// turn is a file call, a command or a prompt.
type turn struct {
	history.Turn
	isCommand bool
	wrote     map[string]bool // For a file call: the files and directories that it changed.
	putFile   string          // For a write or an edit that succeeded: its file.
	finished  atomic.Bool     // For a prompt: its agent has ended by itself.
	commit    string          // The last that has some of its work.
	// looksUnfinished says that this commit was made in mid-turn, so it takes another to say that the turn has ended.
	looksUnfinished bool
}

func (t *turn) isUnfinished() bool { return t.Unfinished && !t.finished.Load() }

// changed reports whether a file call wrote this file, or a directory that it is in.
func (t *turn) changed(name string) bool {
	return history.IsBelow(name, t.wrote)
}

// witness says whose work a commit is. A file system does not say which process wrote a file, so it goes by
// whose processes have run since the last commit.
type witness struct {
	running  []*turn                 // Oldest first.
	last     history.Turn            // The turn that began last.
	commands map[string]history.Turn // Each session's last, which stands for what its processes do afterwards.
	suspects map[string]bool         // The sessions whose processes have run since the last commit.
	alive    []string                // Those that had a process at the last look.
	savedAll bool                    // No process has run since the checkpoint was last brought up to date.
}

func newWitness(last history.Turn) witness {
	return witness{last: last, commands: map[string]history.Turn{}, suspects: map[string]bool{}}
}

// begin returns what to say of anything that is found uncommitted after a crash.
func (w *witness) begin(own *turn) history.Turn {
	sessions := slices.Concat(w.alive, slices.Collect(maps.Keys(w.suspects)))
	for _, t := range w.running {
		sessions = append(sessions, t.Session)
	}
	w.running, w.last = append(w.running, own), own.Turn
	if own.isCommand {
		w.commands[own.Session] = own.Turn
	}
	return joint(w.withTurnsOf([]*turn{own}, sessions))
}

func (w *witness) end(own *turn) {
	w.running = slices.DeleteFunc(w.running, func(t *turn) bool { return t == own })
}

// saw takes in a look at the box, and returns the sessions that have run. The box could name any.
func (w *witness) saw(activity sandbox.Activity) (ran []string) {
	unknown := func(session string) bool { return w.commands[session].Session == "" }
	w.alive = slices.DeleteFunc(activity.Alive, unknown)
	ran = slices.DeleteFunc(activity.Ran, unknown)
	for _, session := range ran {
		w.suspects[session], w.savedAll = true, false
	}
	return ran
}

// suspect counts a turn that has ended among the authors of the next commit.
func (w *witness) suspect(t *turn) {
	w.suspects[t.Session], w.commands[t.Session], w.savedAll = true, t.Turn, false
}

// authors returns a turn for each session that could have changed these files. own is the turn that is
// ending, or nil, and comes first if it is one of them.
func (w *witness) authors(own *turn, paths []string) []*turn {
	suspects := slices.Collect(maps.Keys(w.suspects))
	var first []*turn
	switch {
	case own == nil:
	case own.isCommand:
		if w.suspects[own.Session] {
			first = []*turn{own}
		}
	case !slices.ContainsFunc(paths, func(name string) bool { return !own.changed(name) }):
		return []*turn{own}
	case slices.ContainsFunc(paths, own.changed):
		first = []*turn{own}
	}
	authors := w.withTurnsOf(first, suspects)
	switch {
	case len(authors) > 0:
		return authors
	case own != nil:
		return []*turn{own}
	}
	return []*turn{backgroundTurn(w.last)}
}

// withTurnsOf adds to turns one for each of these sessions that has none among them.
func (w *witness) withTurnsOf(turns []*turn, sessions []string) []*turn {
	for _, session := range slices.Sorted(slices.Values(sessions)) {
		if !slices.ContainsFunc(turns, func(t *turn) bool { return t.Session == session }) {
			turns = append(turns, w.commandOf(session))
		}
	}
	return turns
}

func (w *witness) commandOf(session string) *turn {
	for _, t := range slices.Backward(w.running) {
		if t.isCommand && t.Session == session {
			return t
		}
	}
	return backgroundTurn(w.commands[session])
}

// backgroundTurn is the work of processes that a turn left running.
func backgroundTurn(t history.Turn) *turn {
	t.Operation, t.Summary, t.Unfinished = "background", "writes after: "+t.Summary, false
	return &turn{Turn: t}
}

// committed starts a new period. commit is "" if nothing had changed.
func (w *witness) committed(commit string, authors []*turn, unfinished bool) {
	clear(w.suspects)
	for _, t := range authors {
		if commit != "" {
			t.commit, t.looksUnfinished = commit, unfinished
		}
	}
}

// joint is what a commit with these authors says about itself.
func joint(authors []*turn) history.Turn {
	t := authors[0].Turn
	t.Unfinished = slices.ContainsFunc(authors, (*turn).isUnfinished)
	for _, other := range authors[1:] {
		t.Others = append(slices.Clip(t.Others), workspace.Author{Session: other.Session, Agent: other.Agent})
	}
	return t
}
