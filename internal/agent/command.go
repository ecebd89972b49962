package agent

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// Text is the format of an agent whose output has no structure.
const Text = "text"

// anySession stands for the conversation of an agent that nothing is known of: what it wrote in the
// hidden directories of its home, apart from what is plainly something else.
var anySession = []string{
	".*/**", "!.{cache,npm,yarn,bun,cargo,rustup,gradle,m2,nuget,gem,ssh,aws,gnupg}/**", "!**/{node_modules,site-packages,pnpm,cache,log,logs}/**",
	"!.config/go/**", "!**/*{auth,cred,token,secret}*", "!.{netrc,npmrc,pypirc,env}",
}

// commanded returns the description of an agent whose command the order gives, and the program of
// this machine that the command starts, if it starts one. An order can name only one that is on PATH.
func (c Catalog) commanded(o order.Order) (a Agent, program string, err error) {
	name, certain := programOf(o.Agent.Command)
	if !c.InImage && name != "" && !strings.Contains(name, "/") {
		if program, err = exec.LookPath(name); err != nil {
			program = ""
		}
		// Without these, nothing can bring the program into the box later.
		bare := len(o.Setup)+len(o.Overrides.InitCommands)+len(o.Overrides.Files) == 0 && o.Overrides.Env["PATH"] == ""
		if program == "" && certain && bare && o.Agent.Type == order.AgentACP {
			return a, "", input.Refuse("agent.command", "the program %s is not on PATH; install it, or write its path in the workspace, like ./node_modules/.bin/%[1]s", input.Clip(name))
		}
	}
	// A machine's own /workspace, as in a dev container, can't be shown. The box has one in its place.
	if target, _ := filepath.EvalSymlinks(program); strings.HasPrefix(target, sandbox.Workspace+"/") {
		program = ""
	}
	if o.Agent.Type == order.AgentCommand {
		return Agent{Name: order.AgentCommand, Format: Text}, program, nil
	}
	agents, err := c.all()
	// An agent that is known in its own right signs in and keeps its conversation as it always does.
	a = Agent{Name: order.AgentACP, Sessions: anySession}
	if i := slices.IndexFunc(agents, func(a Agent) bool {
		return filepath.Base(a.Command[0]) == filepath.Base(name) || slices.Contains(a.adapters, filepath.Base(name))
	}); i >= 0 {
		a = agents[i]
	}
	a.Format, a.Model, a.Budget, a.Resume, a.Prompt = ACP, nil, nil, nil, nil
	return a, program, err
}

// programOf returns the first program that a command runs, and whether that is more than a guess.
func programOf(command order.Command) (name string, certain bool) {
	if command.List != nil {
		return command.List[0], true
	}
	words, _ := shellquote.Split(command.Script) // The words before a mistake will do for a guess.
	words = slices.DeleteFunc(words, func(word string) bool { return word == "exec" || word == "env" || strings.Contains(word, "=") })
	if len(words) == 0 {
		return "", false
	}
	return words[0], !strings.ContainsAny(strings.TrimSpace(command.Script), ";&|<>(){}$`#=~\n")
}
