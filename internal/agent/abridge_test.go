package agent

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func eventsOf(line string) (events []Event) {
	s := NewStream("claude-code", Turn{}, func(e Event) { events = append(events, e) })
	for piece := range slices.Chunk([]byte(line+"\n"), 32749) {
		_, _ = s.Write(piece)
	}
	s.Close()
	return events[1:] // The first is the prompt.
}

func TestAVeryLongTextKeepsItsEndsAndItsEvent(t *testing.T) {
	for _, unit := range []string{"a", "é€", "\\\"", "\x01\n"} {
		text, _ := json.Marshal("start" + strings.Repeat(unit, 10<<20/len(unit)) + "end")
		events := eventsOf(`{"type":"assistant","message":{"content":[{"type":"text","text":` + string(text) + `},{"type":"text","text":"next"}]}}`)
		if len(events) != 2 || events[1].Text != "next" {
			t.Fatalf("%q: %d events", unit, len(events))
		}
		got := events[0].Text
		if !strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end") || len(got) > 4*keptEnd || strings.ContainsRune(got, utf8.RuneError) {
			t.Errorf("%q: %d bytes, %.20q", unit, len(got), got)
		}
	}
}

func TestALineOfTooManyValuesIsOmittedAloud(t *testing.T) {
	events := eventsOf(`{"type":"assistant","message":{"content":[` + strings.Repeat("{},", 500_000) + `{}]}}`)
	if len(events) != 1 || events[0].Type != Omitted {
		t.Fatalf("%d events", len(events))
	}
}
