package check

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/pkg/order"
)

func TestATranscriptTooLongToHoldProvesNoAbsence(t *testing.T) {
	var c Conduct
	calls := strings.Repeat(`{"type":"`+string(agent.ToolCall)+`","tool":"Read"}`+"\n", maxCallBytes/callCost+1)
	if err := c.Read(strings.NewReader(`{"type":"prompt"}` + calls)); err != nil {
		t.Fatal(err)
	}
	if broken := c.Breaks(order.Assertion{Tool: "Bash", Never: true}); len(broken) != 1 || !strings.Contains(broken[0], "cut short") {
		t.Fatalf("broken: %q", broken)
	}
}
