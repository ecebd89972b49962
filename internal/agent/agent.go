// Package agent knows the coding agents: how to start each, which credential it needs, and how to
// read what it prints.
//
// An Agent is a description, built in or from agents.yaml. A Catalog turns an order into a Plan: the
// program that it found on this machine, its environment with a placeholder for a key, and the rule by
// which the proxy swaps in the real one. A Stream decodes the running agent's output into Events, and
// a Transcript records them. Nothing here opens a sandbox; the executor does.
//
// To build an agent in, add a file that calls register.
package agent

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/agent/kit"
	"github.com/drydock/drydock/internal/agent/personal"
)

// Agent describes a coding agent. Its command line is Command, Model, Budget, the order's args,
// Resume and Prompt, in that order, each only where it applies.
//
// In arguments, variables and files, {key} stands for the credential's placeholder, {url} for its
// base URL as the box reaches it, and {account} for the login's account.
type Agent struct {
	Name    string `json:"name"`
	Install string `json:"install,omitempty" doc:"The command that installs it, for messages."`

	Command []string `json:"command" doc:"A program on PATH, and the arguments that make it run without questions."`
	Model   []string `json:"model,omitempty" doc:"Arguments that choose {model}."`
	Budget  []string `json:"budget,omitempty" doc:"Arguments that make it stop after spending {cost} US dollars."`
	Resume  []string `json:"resume,omitempty" doc:"Arguments that go on with the conversation {session}."`
	Prompt  []string `json:"prompt,omitempty" doc:"Arguments that carry {prompt} or {promptFile}. Left out: the prompt is its standard input."`
	Format  string   `json:"format,omitempty" doc:"What it prints: text, acp, or the name of a built-in agent. The default is text."`

	Hosts       []string          `json:"hosts,omitempty" doc:"Hosts that it needs besides its credential's."`
	Credentials []Credential      `json:"credentials,omitempty" doc:"The ways to sign in. The first that is found is used."`
	Env         map[string]string `json:"env,omitempty"`
	Inherit     []string          `json:"inherit,omitempty" doc:"Variables that are copied from the user's environment. Never a secret."`
	Files       map[string]string `json:"files,omitempty" doc:"Contents by path below the box's home."`
	Sessions    []string          `json:"sessions,omitempty" doc:"Globs, below the box's home, of the files that hold its conversation."`

	Personal personal.Places `json:"personal,omitzero" doc:"Where it finds its user's own instructions and skills."`

	// mcp is how a built-in agent keeps MCP servers.
	mcp *personal.Dialect
	// title is a built-in agent's name in the console.
	title string
	// rank is its place among the built-in agents, of which the first that is ready is the default. Zero goes last.
	rank int
	// kit puts a built-in agent into an image that lacks it.
	kit *kit.Kit
	// streamed are the arguments that make a built-in agent take messages on its standard input for as long as it works.
	streamed []string
	// adapters are other programs that put this agent behind the Agent Client Protocol.
	adapters []string
	// aliases are names that the agent itself turns into a model's, so that they have no price.
	aliases []string
	// metered says that its model's API is of a kind that the proxy can count.
	metered bool
}

var (
	builtins []Agent
	formats  = map[string]func(*Stream) decoder{}
)

// register builds an agent in, and makes its decoder a format that any agent can name.
func register(a Agent, newDecoder func(*Stream) decoder) {
	a.Format, a.metered, formats[a.Name] = a.Name, true, newDecoder
	builtins = append(builtins, a)
	slices.SortStableFunc(builtins, func(a, b Agent) int { return cmp.Compare(cmp.Or(a.rank, math.MaxInt), cmp.Or(b.rank, math.MaxInt)) })
}

// BuiltIn returns the built-in agents, in the order of preference.
func BuiltIn() []Agent { return slices.Clone(builtins) }

// Title returns the agent's name as people write it.
func (a Agent) Title() string { return cmp.Or(a.title, a.Name) }

// MovesHome reports whether a variable moves the directory where one built-in agent keeps its settings
// and its conversation. The XDG variables are every program's.
func MovesHome(variable string) bool {
	return !strings.HasPrefix(variable, "XDG_") && slices.ContainsFunc(builtins, func(a Agent) bool {
		return slices.ContainsFunc(a.Credentials, func(c Credential) bool { return c.Login != nil && strings.HasPrefix(c.Login.Moved, "$"+variable+"/") })
	})
}

// layered returns the entries of all the maps. Of two with one key, the later counts.
func layered(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
