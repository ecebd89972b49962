package agent

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/order"
)

// Catalog is the agents that this machine can run. It keeps nothing: programs, logins and agents.yaml
// are read afresh for each plan. Whatever a user can put right comes back as an input.Problems.
type Catalog struct {
	// File is the user's agents.yaml. It need not exist.
	File string
	// PricesFile is the user's prices.yaml. It need not exist.
	PricesFile string
	Guard      *egress.Guard
	// Personal lets agents use this process's environment and its user's logins. It is for a
	// process that carries out that user's own command, never for a server.
	Personal bool
	// InImage says that boxes have an image, so that programs are its and not this machine's.
	InImage bool
	// Session, if set, gives the key a placeholder of its own, which tells this agent from others in its box.
	Session string
}

// all returns the user's agents, and then the built-in ones that they don't replace.
func (c Catalog) all() ([]Agent, error) {
	var config Config
	data, err := input.ReadFile(c.File)
	if err == nil {
		if config, err = ParseConfig(c.File, data); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, input.Refuse("", "read the agents: %v", err)
	}
	agents := config.Agents
	for _, builtin := range builtins {
		if !slices.ContainsFunc(agents, func(a Agent) bool { return a.Name == builtin.Name }) {
			agents = append(agents, builtin)
		}
	}
	return agents, nil
}

func (c Catalog) named(name string) (Agent, error) {
	agents, err := c.all()
	if err != nil {
		return Agent{}, err
	}
	var names []string
	for _, a := range agents {
		if a.Name == name {
			return a, nil
		}
		names = append(names, a.Name)
	}
	return Agent{}, input.Refuse("agent.type", "%q is not a known agent; %s", input.Clip(name), input.Suggest(name, append(names, order.AgentACP, order.AgentCommand)))
}

// locate returns the absolute path of the agent's program.
func (a Agent) locate() (string, error) {
	path, err := exec.LookPath(a.Command[0])
	if err == nil {
		return filepath.Abs(path)
	}
	fix := "install it"
	if a.Install != "" {
		fix += " with: " + a.Install
	}
	return "", input.Refuse("agent.type", "%s needs the program %s, which is not on PATH; %s", a.Name, a.Command[0], fix)
}

// Status is whether an agent could run now.
type Status struct {
	Name       string `json:"name"`
	Ready      bool   `json:"ready"`
	Program    string `json:"program,omitempty"`    // Empty if it is not installed.
	Brings     string `json:"brings,omitempty"`     // The version that an image gets if it lacks the program.
	Credential string `json:"credential,omitempty"` // Where it was found; never its value.
	Problem    string `json:"problem,omitempty"`
}

// Survey returns the status of every agent, in the order of preference.
func (c Catalog) Survey(ctx context.Context, lookup Lookup) ([]Status, error) {
	agents, err := c.all()
	if err != nil {
		return nil, err
	}
	statuses := make([]Status, len(agents))
	for i, a := range agents {
		s := Status{Name: a.Name}
		s.Program, _ = a.locate() // The plan says why not.
		if k := findKit(a.Command[0]); k != nil && c.InImage {
			s.Brings = k.Version
		}
		plan, err := c.Plan(ctx, order.Order{Agent: order.Agent{Type: a.Name}}, lookup)
		if problems, ok := errors.AsType[input.Problems](err); ok {
			s.Problem = problems[0].Message
		} else if err != nil {
			return nil, err
		} else {
			s.Ready, s.Credential = true, plan.Source
		}
		statuses[i] = s
	}
	return statuses, nil
}

// Default names the agent for a task that names none: the first that is ready, or else the first that
// is installed, whose plan will say what it lacks. For an image, one that can be brought along needs no installing.
func (c Catalog) Default(ctx context.Context, lookup Lookup) (string, error) {
	statuses, err := c.Survey(ctx, lookup)
	if err != nil {
		return "", err
	}
	for _, good := range []func(Status) bool{
		func(s Status) bool { return s.Ready && s.Program != "" },
		func(s Status) bool { return s.Ready && s.Brings != "" },
		func(s Status) bool { return s.Program != "" },
		func(s Status) bool { return s.Brings != "" },
	} {
		if i := slices.IndexFunc(statuses, good); i >= 0 {
			return statuses[i].Name, nil
		}
	}
	var ways strings.Builder
	for _, a := range builtins {
		ways.WriteString("\n    " + a.Install)
	}
	return "", input.Refuse("--agent", "no coding agent is installed; give a command, like --agent ./fix.sh, or install one:%s", &ways)
}

// Installed returns the programs of the agents that are installed. If agents.yaml is malformed there are
// none, and a plan says why.
func (c Catalog) Installed() (programs []string) {
	agents, _ := c.all()
	for _, a := range agents {
		if program, err := a.locate(); err == nil {
			programs = append(programs, program)
		}
	}
	return programs
}
