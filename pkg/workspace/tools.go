package workspace

import (
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// OutputLimit is how much of a tool's output comes back whole.
const OutputLimit = 32 << 10

// PathHeader says, escaped as in a query, by what name an archive holds what was asked for.
const PathHeader = "Drydock-Path"

// Exec is a command to run, or for an agent's session a prompt.
type Exec struct {
	Command    order.Command     `json:"command,omitzero"`
	Prompt     string            `json:"prompt,omitempty" doc:"In place of a command: the next turn of the session's agent."`
	Stdin      string            `json:"stdin,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	Dir        string            `json:"dir,omitempty"`
	Timeout    order.Duration    `json:"timeout,omitempty" doc:"The default is limits.duration; for a terminal or in the background, none."`
	Background bool              `json:"background,omitempty" doc:"Answer at once. A command's output goes to a file, and an agent's stays with its session's prompts."`
	Exclusive  bool              `json:"exclusive,omitempty" doc:"Keep other sessions from writing until it ends, however long that is."`
	Terminal   *Size             `json:"terminal,omitempty" doc:"Only over a WebSocket."`
}

// Size is a terminal's size in characters.
type Size struct {
	Rows int `json:"rows"`
	Cols int `json:"cols"`
}

// Exit is how a command ended.
type Exit struct {
	Written
	ExitCode   int      `json:"exitCode"`
	Error      string   `json:"error,omitempty" doc:"The time-out or the limit that stopped it, or why the agent failed."`
	Stdout     string   `json:"stdout"`
	Stderr     string   `json:"stderr"`
	StdoutFile string   `json:"stdoutFile,omitempty" doc:"If it was cut to its head and tail: the workspace's file with all of it."`
	StderrFile string   `json:"stderrFile,omitempty"`
	Process    *Process `json:"process,omitempty" doc:"For a command in the background."`
	Prompt     int      `json:"prompt,omitempty" doc:"For a prompt: its number in the session."`
}

// Prompt is one turn of a session's agent.
type Prompt struct {
	Number    int       `json:"number" doc:"From 1."`
	Text      string    `json:"text"`
	By        string    `json:"by" doc:"The name of the token that sent it."`
	Output    string    `json:"output" doc:"What the agent has said and done."`
	OutputCut bool      `json:"outputCut,omitempty" doc:"That is only its last 64 KiB."`
	Error     string    `json:"error,omitempty" doc:"Why the agent did not finish."`
	Commit    string    `json:"commit,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero" doc:"Absent while the agent works."`
}

// Process is a command in the background.
type Process struct {
	ID        string    `json:"id"`
	Session   string    `json:"session"`
	Command   string    `json:"command"`
	Output    string    `json:"output" doc:"The workspace's file that it prints to."`
	StartedAt time.Time `json:"startedAt"`
	ExitCode  *int      `json:"exitCode,omitempty" doc:"Absent while it runs."`
}

// Over a WebSocket, each binary message starts with one of these. The client's first is Control, with
// an Exec; its later ones are Stdin, empty for the end, and Control, with a Size. The server's last is
// Control, with an Exit.
const (
	Stdin byte = iota
	Stdout
	Stderr
	Control
)

// File is an entry of a directory.
type File struct {
	Path       string `json:"path"`
	Kind       string `json:"kind" enum:"file,directory,symlink,special"`
	Size       int64  `json:"size"`
	Executable bool   `json:"executable,omitempty"`
}

// Edit replaces text in a file.
type Edit struct {
	Old string `json:"old" doc:"It must occur exactly once, unless all is set."`
	New string `json:"new"`
	All bool   `json:"all,omitempty"`
}

// Move renames a file or a directory.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Lines is what a search found.
type Lines struct {
	Lines []string `json:"lines"`
	Count int      `json:"count"`
	File  string   `json:"file,omitempty" doc:"If the lines were cut to their head and tail: the workspace's file with all of them."`
}

// Apply returns text after the edit, if that is at most limit bytes. In a file with CRLF line ends, the
// edit's lines may end either way.
func (e Edit) Apply(text string, limit int) (string, error) {
	if strings.Contains(text, "\r\n") && strings.Count(text, "\r\n") == strings.Count(text, "\n") {
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		e.Old, e.New = crlf.Replace(e.Old), crlf.Replace(e.New)
	}
	switch n := strings.Count(text, e.Old); {
	case e.Old == "":
		return "", input.Refuse("old", "required; give the text to replace")
	case n == 0:
		return "", input.Refuse("old", "is not in the file; read it again, and copy the text exactly")
	case n > 1 && !e.All:
		return "", input.Refuse("old", "is in the file %d times; give more of the text around it, or set all", n)
	case len(text)+n*(len(e.New)-len(e.Old)) > limit:
		return "", input.Refuse("new", "would make the file larger than %d bytes", limit)
	}
	return strings.ReplaceAll(text, e.Old, e.New), nil
}
