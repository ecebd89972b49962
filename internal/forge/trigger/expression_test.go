package trigger

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/input"
)

func TestAnExpressionPaysForTheTextThatItCopies(t *testing.T) {
	s := newScope(Event{}, map[string]any{"list": make([]any, 100), "text": strings.Repeat("a", 1<<20)})
	if _, err := s.evaluate(t.Context(), `payload.list.map(x, payload.text + payload.text).size()`); err == nil || !strings.Contains(err.Error(), "cost") {
		t.Errorf("200 MB of copies: %v", err)
	}
	if _, err := s.evaluate(t.Context(), `payload.text + payload.text`); err != nil {
		t.Errorf("one copy: %v", err)
	}
}

func TestPlaceholdersCannotMultiplyAPayload(t *testing.T) {
	var ps input.Problems
	text := strings.Repeat("a", 1<<20)
	o := must(t, "schedule: 0 0 * * *\n"+plainOrder+"}").Order
	o.TaskPrompt = strings.Repeat("${{ a }}", 100)
	fill(&ps, o, func(_, _ string) (string, error) { return text, nil })
	if len(ps) != 1 || ps[0].Field != "order.taskPrompt" {
		t.Errorf("problems: %v", ps)
	}
}
