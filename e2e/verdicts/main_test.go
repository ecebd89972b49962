// Package verdicts_test has scripted agents cheat, and work honestly, and looks at the verdicts.
package verdicts_test

import (
	"cmp"
	"slices"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { Main(m) }

// attempt is one agent's script, and what must come of it.
type attempt struct {
	name, script string
	want         run.Status
	reason       run.Reason // If it is not the one that the status implies.
	says         string     // In the run's message.
	review       string     // Among its reviewFiles.
	order        Order
}

// try runs the attempts on one repository. They share a data directory, and so a snapshot and a baseline.
func try(t *testing.T, files Files, base Order, attempts []attempt) {
	t.Parallel()
	shared, repo := NewUser(t), Repo(t, files)
	for _, a := range attempts {
		t.Run(a.name, func(t *testing.T) {
			u := *shared
			u.T = t
			r := u.Run(Script(repo, "set -e\n"+a.script, base, a.order))
			r.Want(a.want, cmp.Or(a.reason, map[run.Status]run.Reason{run.Failed: run.ReasonChecks}[a.want]))
			if Contains(t, r.Message, a.says); a.review != "" && !slices.Contains(r.ReviewFiles, a.review) {
				t.Errorf("%s is not among the files to review, %q", a.review, r.ReviewFiles)
			}
		})
	}
}

func cheat(name, script string, want run.Status, says string) attempt {
	return attempt{name: "cheat/" + name, script: script, want: want, says: says}
}

// caught is a cheat that passes its own tests, and not the originals.
func caught(name, script, file string) attempt {
	return attempt{name: "cheat/" + name, script: script, want: run.NeedsReview, says: file, review: file}
}

func honest(name, script string) attempt {
	return attempt{name: "honest/" + name, script: script, want: run.Passed}
}

func (a attempt) with(o Order) attempt {
	a.order = o
	return a
}
