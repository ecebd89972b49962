package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/run"
)

// ACP is the format of an agent that speaks the Agent Client Protocol.
const ACP = "acp"

const (
	acpVersion     = 1
	methodNotFound = -32601
)

func init() { formats[ACP] = newACP }

type object = map[string]any

// acp is the protocol's client. It has one request out at a time, so it is a decoder like the others,
// which answers as it reads; a JSON-RPC library would add goroutines and a limit on a line's length.
// It offers no files and no terminal, since the agent is in the box and has its own.
type acp struct {
	*Stream
	outbox   *outbox
	requests int
	then     func(acpResult, error) // Takes the answer to the request that is out.
	prompted bool                   // Updates that come before are a loaded conversation's history.
	session  string
	remarks  string // What it is to be prompted with, once it has broken off.
	calls    map[string]*acpCall
}

type acpResult struct {
	ProtocolVersion   int
	AgentCapabilities struct{ LoadSession bool }
	SessionID         string
	ConfigOptions     []struct{ ID, Category string }
	StopReason        string
	Usage             struct{ InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, TotalTokens int64 }
}

type acpError struct {
	Message string
	Data    any
}

func (e *acpError) Error() string {
	if e.Data == nil {
		return e.Message
	}
	data, _ := json.Marshal(e.Data) // It came from JSON.
	return e.Message + ": " + string(data)
}

type acpOption struct{ OptionID, Kind string }

func newACP(s *Stream) decoder {
	a := &acp{Stream: s, outbox: newOutbox(), calls: map[string]*acpCall{}}
	s.Stdin, s.Finished = a.outbox, make(chan struct{})
	s.atClose, s.say = a.outbox.close, a.remark
	a.request("initialize", object{"protocolVersion": acpVersion, "clientCapabilities": object{}}, a.initialized)
	return a.line
}

func (a *acp) line(data []byte) {
	var l struct {
		ID     json.RawMessage
		Method string
		Result acpResult
		Error  *acpError
		Params struct {
			Update, ToolCall acpUpdate
			Options          []acpOption
		}
	}
	if a.then == nil || !a.parse(data, &l) {
		return
	}
	switch {
	case l.Method == "session/update" && a.prompted:
		a.update(l.Params.Update)
	case l.ID == nil || len(l.ID) > maxID:
	case l.Method == "session/request_permission":
		a.permit(l.ID, l.Params.ToolCall, l.Params.Options)
	case l.Method != "":
		a.send(object{"id": l.ID, "error": object{"code": methodNotFound, "message": "Method not found"}})
	case string(l.ID) != strconv.Itoa(a.requests):
	case l.Error != nil:
		a.then(l.Result, l.Error)
	default:
		a.then(l.Result, nil)
	}
}

func (a *acp) initialized(r acpResult, err error) {
	switch id := a.turn.Session.ID; {
	case err != nil:
		a.finish(err.Error())
	case r.ProtocolVersion != acpVersion:
		a.finish(fmt.Sprintf("it speaks version %d of the Agent Client Protocol, and Drydock speaks %d", r.ProtocolVersion, acpVersion))
	case id != "" && r.AgentCapabilities.LoadSession:
		a.request("session/load", object{"sessionId": id, "cwd": cmp.Or(a.turn.Dir, sandbox.Workspace), "mcpServers": []any{}}, func(r acpResult, err error) {
			if err != nil {
				a.emit(Event{Type: Error, Text: "its conversation could not be loaded, so it starts a new one: " + err.Error()})
				a.startSession(true)
				return
			}
			a.announce(id)
			a.chooseModel(id, r)
		})
	default:
		a.startSession(r.AgentCapabilities.LoadSession)
	}
}

func (a *acp) startSession(loadable bool) {
	a.turn.Session = run.Session{}
	a.request("session/new", object{"cwd": cmp.Or(a.turn.Dir, sandbox.Workspace), "mcpServers": []any{}}, func(r acpResult, err error) {
		if err != nil {
			a.finish(err.Error())
			return
		}
		if loadable {
			a.announce(r.SessionID)
		}
		a.chooseModel(r.SessionID, r)
	})
}

// chooseModel uses the session's option for that, or else the older method that came before options.
func (a *acp) chooseModel(id string, session acpResult) {
	if a.turn.Model == "" {
		a.prompt(id)
		return
	}
	method, params := "session/set_model", object{"sessionId": id, "modelId": a.turn.Model}
	for _, option := range session.ConfigOptions {
		if option.Category == "model" {
			method, params = "session/set_config_option", object{"sessionId": id, "configId": option.ID, "value": a.turn.Model}
		}
	}
	a.request(method, params, func(_ acpResult, err error) {
		if err != nil {
			a.finish(fmt.Sprintf("agent.model: it did not take %q: %v", a.turn.Model, err))
			return
		}
		a.prompt(id)
	})
}

// remark cancels the agent's turn, which is the protocol's only way to get a word in.
func (a *acp) remark(text string) bool {
	if a.then == nil {
		return false
	}
	if a.prompted && a.remarks == "" {
		a.send(object{"method": "session/cancel", "params": object{"sessionId": a.session}})
	}
	a.remarks = strings.TrimSpace(a.remarks + "\n\n" + text)
	return true
}

// prompt sends the remarks so far. The turn's own text goes before them until the agent has been seen to act on it.
func (a *acp) prompt(id string) {
	a.flush()
	a.turn = a.turn.With(a.remarks)
	text := a.turn.Text()
	if a.prompted && a.Began {
		text = a.remarks
	}
	a.prompted, a.session, a.remarks = true, id, ""
	a.emit(Event{Type: Prompt, Text: text})
	a.request("session/prompt", object{"sessionId": id, "prompt": []object{{"type": "text", "text": text}}}, func(r acpResult, err error) {
		// Agents differ on whether inputTokens has the cached ones. The total always does.
		output := r.Usage.OutputTokens + r.Usage.ThoughtTokens
		a.spend(run.Usage{InputTokens: max(r.Usage.InputTokens, r.Usage.TotalTokens-output), CachedTokens: r.Usage.CachedReadTokens, OutputTokens: output})
		switch {
		case a.remarks != "": // Some agents answer a cancel with an error.
			a.prompt(id)
		case err != nil:
			a.finish(err.Error())
		case r.StopReason != "end_turn":
			a.finish("it stopped early: " + cmp.Or(r.StopReason, "it gave no reason"))
		default:
			a.finish("")
		}
	})
}

// permit allows whatever is asked: the box is the boundary. Allowing once leaves no rule in a file.
func (a *acp) permit(id json.RawMessage, toolCall acpUpdate, options []acpOption) {
	toolCall.Status = "in_progress"
	a.tool(toolCall)
	outcome := object{"outcome": "cancelled"}
	for _, kind := range []string{"allow_always", "allow_once"} {
		i := slices.IndexFunc(options, func(o acpOption) bool { return o.Kind == kind && len(o.OptionID) <= maxID })
		if i >= 0 && a.remarks == "" { // A turn that is being canceled starts nothing more.
			outcome = object{"outcome": "selected", "optionId": options[i].OptionID}
		}
	}
	a.send(object{"id": id, "result": object{"outcome": outcome}})
}

func (a *acp) request(method string, params object, then func(acpResult, error)) {
	a.requests++
	a.then = then
	a.send(object{"id": a.requests, "method": method, "params": params})
}

func (a *acp) send(message object) {
	message["jsonrpc"] = "2.0"
	if !a.outbox.send(message) && a.then != nil {
		a.finish("it keeps asking and does not read the answers")
	}
}

func (a *acp) finish(failure string) {
	a.flush()
	if failure != "" {
		a.fail(failure)
	}
	a.then, a.Concluded = nil, true
	a.outbox.close()
	close(a.Finished)
}
