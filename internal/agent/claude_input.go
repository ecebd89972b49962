package agent

import (
	"github.com/google/uuid"
)

// claudeInput is Claude Code's streamed input. It stays open for as long as the agent works, and is closed so that it exits.
type claudeInput struct {
	*Stream
	outbox *outbox
	// unread are the ids of the remarks that it has not echoed. It echoes each before the result of the turn that reads it.
	unread map[string]bool
	// turnsLeft is the most results that are still to come, whatever it echoes.
	turnsLeft int
}

func newClaudeInput(s *Stream) *claudeInput {
	in := &claudeInput{Stream: s, outbox: newOutbox(), unread: map[string]bool{}, turnsLeft: 1}
	s.Stdin, s.atClose, s.say = in.outbox, in.outbox.close, in.remark
	s.emit(Event{Type: Prompt, Text: s.turn.Text()})
	in.outbox.send(claudeUserMessage(s.turn.Text()))
	return in
}

func claudeUserMessage(text string) object {
	return object{"type": "user", "message": object{"role": "user", "content": text}}
}

func (in *claudeInput) remark(text string) bool {
	id, message := uuid.NewString(), claudeUserMessage(text)
	message["uuid"] = id
	// A message alone would wait for the tool call that is running.
	interrupt := object{"type": "control_request", "request_id": id, "request": object{"subtype": "interrupt"}}
	if !in.outbox.send(interrupt) || !in.outbox.send(message) {
		return false
	}
	in.unread[id] = true
	in.turnsLeft++
	in.emit(Event{Type: Prompt, Text: text})
	return true
}

// turnEnded reports whether that was the last turn.
func (in *claudeInput) turnEnded() (last bool) {
	in.turnsLeft--
	if len(in.unread) > 0 && in.turnsLeft > 0 && !in.OverBudget {
		return false
	}
	in.outbox.close()
	return true
}
