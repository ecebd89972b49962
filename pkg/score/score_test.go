package score

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/run"
)

// matrix makes one runner's results from a word for each case: p passed, f failed, e error.
func matrix(cases string) Results {
	s, known := Suite{Runners: []string{"r"}}, map[Cell]Execution{}
	for i, word := range strings.Fields(cases) {
		s.Cases, s.Repeat = append(s.Cases, fmt.Sprint(i)), len(word)
		for j, letter := range word {
			cell := Cell{fmt.Sprint(i), "r", j + 1}
			known[cell] = Execution{Cell: cell, Outcome: run.Outcome{Status: map[rune]run.Status{'p': run.Passed, 'f': run.Failed, 'e': run.Error}[letter]}}
		}
	}
	return Tally(s, known)
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-4 {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestRepeatsAreNotMoreCases(t *testing.T) {
	for _, repeats := range []int{1, 50} {
		p, f := strings.Repeat("p", repeats)+" ", strings.Repeat("f", repeats)+" "
		s := matrix(strings.Repeat(p, 8) + f + f).Standings[0]
		near(t, "low", s.Low, 0.4902)
		near(t, "high", s.High, 0.9433)
	}
}

func TestErrorsCountForNothing(t *testing.T) {
	s := matrix("ppp fee eee").Standings[0]
	if s.PassRate != 0.5 || s.Cases != 2 || s.Errors != 5 || len(s.PassAtK) != 1 {
		t.Errorf("%+v", s)
	}
}

func TestPassAtKIsTheShareOfSubsetsWithAPass(t *testing.T) {
	s := matrix("pfpff").Standings[0]
	for k, want := range []float64{0.4, 0.7, 0.9, 1, 1} {
		near(t, fmt.Sprint("pass@", k+1), s.PassAtK[k], want)
	}
}

func TestCompareIsPairedByCase(t *testing.T) {
	pair := []Pair{{"r", "r"}}
	same := strings.Repeat("p f ", 50)
	d := Compare(matrix(same+"p p p p p p"), matrix(same+"f f f f f f"), pair)[0]
	if near(t, "p", d.P, 2.0/64); !d.Real || !d.Worse {
		t.Errorf("%+v", d)
	}
	if d := Compare(matrix("pppppppppp"), matrix("ffffffffff"), pair)[0]; d.Real {
		t.Errorf("one case decided it: %+v", d)
	}
	if d := Compare(matrix("p p p p p p"), matrix("f f f f f f"), append(pair, pair...))[0]; d.Real {
		t.Errorf("two comparisons were not allowed for: %+v", d)
	}
	// The sign test gives 0.0987 for 20 against 10.
	if d := Compare(matrix(strings.Repeat("p p f ", 10)), matrix(strings.Repeat("f f p ", 10)), pair)[0]; math.Abs(d.P-0.0987) > 0.005 {
		t.Errorf("%+v", d)
	}
}

func TestRunnersThatAreAlikeSeldomDiffer(t *testing.T) {
	random, alarms := rand.New(rand.NewPCG(1, 2)), 0
	for range 400 {
		var sides [2]string
		for range 12 {
			ease := random.Float64()
			for i := range sides {
				for range 4 {
					sides[i] += map[bool]string{true: "p", false: "f"}[random.Float64() < ease]
				}
				sides[i] += " "
			}
		}
		if Compare(matrix(sides[0]), matrix(sides[1]), []Pair{{"r", "r"}})[0].Real {
			alarms++
		}
	}
	if alarms > 400*Alpha {
		t.Errorf("%d false alarms in 400", alarms)
	}
}

func TestWhoIsToBlame(t *testing.T) {
	started := []run.Artifact{{Name: run.TranscriptFile}}
	broke := run.Outcome{Status: run.Error, Reason: run.ReasonInternal}
	last := map[string]string{StrikesLabel: "2"}
	for name, c := range map[string]struct {
		run  run.Run
		want run.Status
	}{
		"once":            {run.Run{Outcome: broke, Artifacts: started}, run.Error},
		"every time":      {run.Run{Outcome: broke, Artifacts: started, Labels: last}, run.Failed},
		"before it began": {run.Run{Outcome: broke, Labels: last}, run.Error},
		"slow setup":      {run.Run{Outcome: run.Outcome{Status: run.Failed, Reason: run.ReasonTimeout}}, run.Error},
	} {
		if got := Of(c.run).Status; got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}
