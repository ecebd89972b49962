package agent

import (
	"cmp"
	"strings"

	"github.com/drydock/drydock/pkg/run"
)

// maxRemembered bounds an update whose details are kept until its call is reported.
const maxRemembered = 16 << 10

// acpUpdate is what an Agent Client Protocol agent says of its work.
type acpUpdate struct {
	SessionUpdate                         string
	ToolCallID, Name, Title, Kind, Status string
	Content, RawOutput                    content
	RawInput                              map[string]any
	Locations                             []struct{ Path string }
	Cost                                  struct {
		Amount   float64
		Currency string
	}
}

// acpCall is a tool call that has not ended. Its details may come over several updates.
type acpCall struct {
	name, title, kind string
	input             map[string]any
	reported          bool
}

var acpActions = map[string]Action{"execute": Run, "read": Read, "edit": Edit, "delete": Edit, "move": Edit, "search": Search, "fetch": Fetch}

func (a *acp) update(u acpUpdate) {
	switch u.SessionUpdate {
	case "agent_message_chunk":
		a.piece(Message, string(u.Content))
	case "agent_thought_chunk":
		a.piece(Thinking, string(u.Content))
	case "tool_call", "tool_call_update":
		a.tool(u)
	case "usage_update":
		if u.Cost.Currency == "USD" {
			a.settleSession(run.Usage{CostUSD: &u.Cost.Amount})
		}
	}
}

// tool reports a call once, when it has been filled in or has begun to run, and its result at its end.
func (a *acp) tool(u acpUpdate) {
	c := cmp.Or(a.calls[u.ToolCallID], &acpCall{})
	if len(a.calls) < maxOpen && len(u.ToolCallID) <= maxID {
		a.calls[u.ToolCallID] = c
	}
	title, kind := cmp.Or(u.Title, c.title), cmp.Or(u.Kind, c.kind)
	name := cmp.Or(u.Name, c.name)
	if name == "" && !strings.ContainsAny(title, " ./") { // Before its input is known, a call's title is often its tool.
		name = title
	}
	input := u.RawInput
	if input == nil {
		input = c.input
	}
	if len(a.pending) <= maxRemembered {
		c.name, c.title, c.kind, c.input = name, title, kind, input
	}

	e := call(u.ToolCallID, cmp.Or(name, kind, string(Other)), input)
	command, _ := input["command"].(string)
	if e.Action = cmp.Or(acpActions[kind], e.Action); e.Action == Run {
		e.Command = cmp.Or(command, title)
	} else if len(u.Locations) > 0 {
		e.Paths = nil
		for _, location := range u.Locations {
			e.Paths = append(e.Paths, location.Path)
		}
	}
	ended := u.Status == "completed" || u.Status == "failed"
	if !c.reported && (ended || u.Status == "in_progress" || command != "" || len(e.Paths) > 0) {
		c.reported = true
		a.emit(e)
	}
	if ended {
		delete(a.calls, u.ToolCallID)
		a.emit(Event{Type: ToolResult, ID: u.ToolCallID, Text: string(cmp.Or(u.Content, u.RawOutput)), Failed: u.Status == "failed"})
	}
}
