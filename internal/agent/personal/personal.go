// Package personal reads what a user has told their own agent: instructions, skills and MCP servers.
//
// Places says where an agent keeps them. Gather copies the instructions and skills, which are only text and scripts.
// A Dialect reads an MCP server's definition, which may hold credentials, and Server.Hide takes those out before it is
// written for a box. Nothing here decides whose run may have them; package agent does.
package personal

import (
	"os"
	"path/filepath"
	"strings"
)

// Places is where an agent looks for its user's own instructions and skills. Each is a file or a directory.
type Places struct {
	Home    []string          `json:"home,omitempty" doc:"Paths below the user's home."`
	Project []string          `json:"project,omitempty" doc:"Paths in a checkout. They are brought if git ignores them."`
	Moved   map[string]string `json:"moved,omitempty" doc:"Where a path of the home is if a variable is set, like {.codex: $CODEX_HOME}."`
}

// onHost returns where the user has what a box has at this path of its home, or "" if they have no home.
func (p Places) onHost(name string) string {
	longest, found := "", ""
	for from, to := range p.Moved {
		variable, rest, _ := strings.Cut(strings.TrimPrefix(to, "$"), "/")
		below, isInside := strings.CutPrefix(name+"/", from+"/")
		if dir := os.Getenv(variable); isInside && dir != "" && len(from) > len(longest) {
			longest, found = from, filepath.Join(dir, rest, below)
		}
	}
	if home, err := os.UserHomeDir(); found == "" && err == nil {
		return filepath.Join(home, name)
	}
	return found
}
