package agent

import (
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/pkg/run"
)

// Kind is what an event reports.
type Kind string

// The kinds of event.
const (
	Prompt     Kind = "prompt"   // What the agent was told.
	Message    Kind = "message"  // What it said, or printed if it has no structured output.
	Thinking   Kind = "thinking" // Its reasoning, where it shows any.
	ToolCall   Kind = "toolCall"
	ToolResult Kind = "toolResult"
	Spent      Kind = "usage" // Tokens and cost since the last event of this kind.
	Error      Kind = "error" // Something that went wrong. The agent may yet recover.
	Omitted    Kind = "omitted"
)

// Action is what a tool call does, whatever the agent names the tool.
type Action string

// The actions.
const (
	Run    Action = "run"
	Read   Action = "read"
	Edit   Action = "edit"
	Search Action = "search"
	Fetch  Action = "fetch"
	Other  Action = "other"
)

// Event is one thing that an agent did, and one line of transcript.jsonl.
type Event struct {
	Type      Kind      `json:"type"`
	Iteration int       `json:"iteration,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	Text      string    `json:"text,omitempty"`

	ID      string         `json:"id,omitempty"`   // Joins a result to its call.
	Tool    string         `json:"tool,omitempty"` // As the agent names it.
	Action  Action         `json:"action,omitempty"`
	Command string         `json:"command,omitempty"`
	Paths   []string       `json:"paths,omitempty"` // Relative to the workspace, if they are in it.
	Input   map[string]any `json:"input,omitempty"`

	Failed   bool `json:"failed,omitempty"`
	ExitCode *int `json:"exitCode,omitempty"`

	Usage     *run.Usage `json:"usage,omitempty"`
	Truncated bool       `json:"truncated,omitempty"`

	stray bool // A message that is only a line outside the agent's format, such as a warning.
}

// toolNames lists the tools of the known agents, in lower case.
var toolNames = map[Action][]string{
	Run:    {"bash", "shell", "run_shell_command"},
	Read:   {"read", "read_file", "read_many_files"},
	Edit:   {"edit", "multiedit", "notebookedit", "write", "write_file", "replace", "patch", "apply_patch"},
	Search: {"grep", "glob", "ls", "list", "grep_search", "search_file_content", "list_directory"},
	Fetch:  {"webfetch", "websearch", "web_fetch", "web_search", "google_web_search"},
}

// call returns the event for a tool call, with what can be told from its name and input.
func call(id, tool string, input map[string]any) Event {
	e := Event{Type: ToolCall, ID: id, Tool: tool, Action: Other, Input: input}
	for action, names := range toolNames {
		if slices.Contains(names, strings.ToLower(tool)) {
			e.Action = action
		}
	}
	if e.Action == Run {
		e.Command, _ = input["command"].(string)
	}
	for _, key := range []string{"file_path", "filePath", "notebook_path", "dir_path", "path"} {
		if path, ok := input[key].(string); ok && path != "" {
			e.Paths = append(e.Paths, path)
		}
	}
	// A patch names its files only in its text.
	patch, _ := input["patchText"].(string)
	for line := range strings.Lines(patch) {
		if verb, path, ok := strings.Cut(line, " File: "); ok && strings.HasPrefix(verb, "*** ") {
			e.Paths = append(e.Paths, strings.TrimSpace(path))
		}
	}
	return e
}
