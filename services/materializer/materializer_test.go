package materializer

import (
	"errors"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func TestWhatTheLaterStagesAreTold(t *testing.T) {
	b := jobtest.New(t)
	from := b.Source("drydock.yaml", "checks: [{command: 'true'}]")
	for fields, want := range map[string]struct{ hasChecks, judgesTranscript bool }{
		"":                                    {true, false},
		"checks: [{transcript: {ran: make}}]": {true, true},
		"checks: [{command: 'true'}]\ninPlace: {}": {false, false}, // The executor runs those.
	} {
		result, err := b.Do(b.Task(run.Materialize, from, fields), materialize)
		statetest.Must(t, err)
		if p := result.Prepared; p.HasChecks != want.hasChecks || p.JudgesTranscript != want.judgesTranscript || p.BaseCommit == "" || p.Snapshot == "" {
			t.Errorf("%q: %+v", fields, p)
		}
	}
}

func TestASnapshotThatExistsIsStillRefusedWithoutChecks(t *testing.T) {
	b := jobtest.New(t)
	from := b.Source("a", "1")
	unverified, err := b.Do(b.Task(run.Materialize, from, "checks: []"), materialize)
	if err != nil || unverified.Prepared.HasChecks {
		t.Fatalf("%v, %+v", err, unverified.Prepared)
	}
	_, err = b.Do(b.Task(run.Materialize, from, ""), materialize)
	if fault, ok := errors.AsType[*run.Fault](err); !ok || fault.Reason != run.ReasonNoChecks {
		t.Errorf("got %v", err)
	}
}

func TestAnAgentThatCannotStartIsFoundBeforeSetup(t *testing.T) {
	b := jobtest.New(t)
	_, err := b.Do(b.Task(run.Materialize, b.Source("a", "1"), "checks: []\nsetup: ['exit 1']\nagent: {type: nobody}"), materialize)
	if err == nil || !strings.Contains(err.Error(), "agent.type") {
		t.Errorf("got %v", err)
	}
}
