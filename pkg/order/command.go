package order

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Command is a script for sh, written as a string, or an argument vector, written as a list.
type Command struct {
	Script string
	List   []string
}

// Shell returns the command that runs script in sh.
func Shell(script string) Command { return Command{Script: script} }

// IsZero reports whether there is nothing to run.
func (c Command) IsZero() bool {
	return strings.TrimSpace(c.Script) == "" && (len(c.List) == 0 || c.List[0] == "")
}

// Argv returns what to execute, with extra arguments added. They stay text: a script gets them as
// "$@" after its last command.
func (c Command) Argv(extra ...string) []string {
	switch {
	case c.List != nil:
		return slices.Concat(c.List, extra)
	case len(extra) == 0:
		return []string{"/bin/sh", "-c", "--", c.Script}
	}
	return append([]string{"/bin/sh", "-c", "--", strings.TrimSpace(c.Script) + ` "$@"`, "sh"}, extra...)
}

func (c Command) String() string {
	if c.List != nil {
		return shellquote.Join(c.List...)
	}
	return strings.TrimSpace(c.Script)
}

// UnmarshalText reads a script.
func (c *Command) UnmarshalText(text []byte) error {
	*c = Command{Script: string(text)}
	return nil
}

// UnmarshalList reads an argument vector.
func (c *Command) UnmarshalList(argv []string) error {
	*c = Command{List: argv}
	return nil
}

// MarshalJSON writes a string or a list.
func (c Command) MarshalJSON() ([]byte, error) {
	if c.List != nil {
		return json.Marshal(c.List)
	}
	return json.Marshal(c.Script)
}

// UnmarshalJSON reads a string or a list.
func (c *Command) UnmarshalJSON(data []byte) error {
	*c = Command{}
	if data[0] == '[' {
		return json.Unmarshal(data, &c.List)
	}
	return json.Unmarshal(data, &c.Script)
}
