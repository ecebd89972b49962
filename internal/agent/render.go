package agent

import (
	"encoding/json"
	"fmt"
	"strings"
)

// How much of a tool's input and output a log shows. The transcript has more.
const (
	shownLines = 8
	shownWidth = 200
)

// Render returns an event as whole lines for a person to read, or "" if it is not worth one.
func (e Event) Render() string {
	switch e.Type {
	case Message:
		return strings.TrimSpace(e.Text) + "\n"
	case Thinking:
		return excerpt("thinking: ", e.Text, 1)
	case Error:
		return excerpt("error: ", e.Text, shownLines)
	case Omitted:
		return "[left out: " + e.Text + "]\n"
	case ToolResult:
		text := excerpt("    ", e.Text, shownLines)
		if e.ExitCode != nil && *e.ExitCode != 0 {
			return fmt.Sprintf("%s    [exit code %d]\n", text, *e.ExitCode)
		} else if e.Failed {
			return text + "    [failed]\n"
		}
		return text
	case ToolCall:
		if e.Command != "" {
			return excerpt("$ ", e.Command, shownLines)
		}
		if len(e.Paths) > 0 && (e.Action == Read || e.Action == Edit) {
			return excerpt("> ", string(e.Action)+" "+strings.Join(e.Paths, ", "), 1)
		}
		input, _ := json.Marshal(e.Input) // It came from JSON.
		return excerpt("> ", e.Tool+" "+strings.TrimSuffix(string(input), "null"), 1)
	}
	return ""
}

// excerpt returns the first lines of text, the first after prefix and the others below it.
func excerpt(prefix, text string, most int) string {
	var shown strings.Builder
	count := 0
	for line := range strings.Lines(strings.TrimRight(strings.TrimLeft(text, "\n"), " \r\n")) {
		if count++; count > most {
			continue
		}
		if line = strings.TrimRight(line, "\r\n"); len(line) > shownWidth {
			line = strings.ToValidUTF8(line[:shownWidth], "") + "…"
		}
		shown.WriteString(prefix + line + "\n")
		prefix = strings.Repeat(" ", len(prefix))
	}
	if count > most && most > 1 {
		fmt.Fprintf(&shown, "%s[%d lines in all]\n", prefix, count)
	}
	return shown.String()
}
