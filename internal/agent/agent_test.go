package agent

import (
	"fmt"
	"slices"
	"testing"
)

func TestAnAgentNeedsOnlyToBeRegistered(t *testing.T) {
	before := builtins
	t.Cleanup(func() {
		builtins = before
		delete(formats, "a-sample")
	})
	builtins = nil // Its file may well come first.
	register(Agent{
		Name: "a-sample", Command: []string{"sample"},
		Credentials: []Credential{{Name: "SAMPLE_KEY", URL: "https://sample.test", Login: &Login{File: "~/.sample/key", Moved: "$SAMPLE_HOME/key", Token: "key"}}},
	}, func(s *Stream) decoder {
		return func(line []byte) { s.emit(Event{Type: Thinking, Text: string(line)}) }
	})
	for _, a := range before {
		register(a, formats[a.Name])
	}

	if first := BuiltIn()[0].Name; first != before[0].Name {
		t.Errorf("%s became the first choice", first)
	}
	catalog := machine(t, map[string]string{"SAMPLE_KEY": "secret"}, map[string]string{"sample": ""})
	if name, err := catalog.Default(t.Context(), stored(nil)); name != "a-sample" || err != nil {
		t.Errorf("the one agent that is ready is not the default: %q, %v", name, err)
	}
	var events []Event
	stream := NewStream("a-sample", Turn{}, func(e Event) { events = append(events, e) })
	fmt.Fprintln(stream, "{}")
	stream.Close()
	if !slices.ContainsFunc(events, func(e Event) bool { return e.Type == Thinking && e.Text == "{}" }) {
		t.Errorf("its output was not read in its format: %+v", events)
	}
	for variable, want := range map[string]bool{"SAMPLE_HOME": true, "CLAUDE_CONFIG_DIR": true, "SAMPLE": false, "XDG_DATA_HOME": false} {
		if MovesHome(variable) != want {
			t.Errorf("%s: want %v", variable, want)
		}
	}
}
