package order

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/input"
)

// DefaultsFile is where a repository keeps its defaults, at its top.
const DefaultsFile = "drydock.yaml"

// Defaults is what a repository may say about its own runs. A repository is not trusted, so there
// is no field for the network or for secrets, and its files can only be inline.
type Defaults struct {
	Setup    []Command `json:"setup,omitzero" doc:"Used when the order has no setup."`
	Checks   []Check   `json:"checks,omitzero" doc:"Used when the order has no checks."`
	Services []Service `json:"services,omitzero" doc:"Used when the order has no services."`
	Template string    `json:"template,omitempty" doc:"Used when the order names none."`
	Protect  []string  `json:"protect,omitempty" doc:"Added to the order's."`

	Env    map[string]string `json:"env,omitempty" doc:"Variables for setup, the agent and the checks. The order's win."`
	Agent  PreferredAgent    `json:"agent,omitzero" doc:"Used by drydock run with a task and no --agent, if it is ready on that machine."`
	Limits Limits            `json:"limits,omitzero" doc:"For the limits that the order leaves at their defaults."`

	KnownFailures KnownFailures `json:"knownFailures,omitzero" doc:"Used when the order has none."`
	Proving
	Reuse *bool `json:"reuse,omitempty" doc:"Used when the order does not say."`
}

// PreferredAgent is the agent that a repository would like. It has no command and no arguments.
type PreferredAgent struct {
	Type  string `json:"type" doc:"A built-in agent: claude-code, codex, opencode or gemini."`
	Model string `json:"model,omitempty"`
}

// RepositoryCeilings are the highest limits that a repository can ask for.
var RepositoryCeilings = Limits{CPU: 8, Memory: 16 << 30, Disk: 50 << 30, Processes: 16384, Duration: Duration(2 * time.Hour)}

// ParseDefaults reads a repository's drydock.yaml. Its error is an input.Problems.
func ParseDefaults(data []byte) (Defaults, error) {
	var d Defaults
	file, err := input.Decode(DefaultsFile, data, &d)
	if err != nil {
		return Defaults{}, explainOrderFields(err)
	}
	var ps input.Problems
	d.checkEnv(&ps)
	d.Agent.complete(&ps)
	d.checkLimits(&ps)
	CompleteServices(&ps, d.Services)
	CompleteSteps(&ps, d.Setup, d.Checks)
	cleanGlobs(&ps, "protect", d.Protect)
	d.KnownFailures.complete(&ps)
	d.completeProof(&ps)
	for i, c := range d.Checks {
		for j, f := range c.Files {
			if f.Source.Kind != FileInline {
				ps.Add(input.Index(input.Index("checks", i)+".files", j), "a repository can give only inline files; put this one in the order")
			}
		}
	}
	return d, file.Locate(ps)
}

// onlyInOrders are the fields that someone who knows orders may well try, with what to write in their place.
var onlyInOrders = map[string]string{
	"network": "remove it", "secrets": "remove it", "sandbox": "name a template, or add a devcontainer.json", "overrides": "write env or setup",
	"agent.command": "remove it", "agent.args": "remove it",
}

func explainOrderFields(err error) error {
	ps, _ := errors.AsType[input.Problems](err)
	for i, p := range ps {
		if fix, known := onlyInOrders[strings.ToLower(p.Field)]; known {
			ps[i].Message = "does not apply to a repository's defaults, only to an order; " + fix
		}
	}
	return err
}

func (d Defaults) checkEnv(ps *input.Problems) {
	checkVariables(ps, "env", d.Env)
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		if name == "PATH" || name == "HOME" || name == "CI" || strings.HasPrefix(name, "DRYDOCK_") {
			ps.Add("env."+input.Clip(name), "is Drydock's to set; export it in the command that needs another value")
		}
	}
}

func (a *PreferredAgent) complete(ps *input.Problems) {
	a.Type = strings.ToLower(strings.TrimSpace(a.Type))
	switch {
	case *a == PreferredAgent{}:
	case a.Type == AgentCommand || a.Type == AgentACP || !plainName.MatchString(a.Type):
		ps.Add("agent.type", "a repository can name only a built-in agent; write it like claude-code")
	case a.Model != "" && !regexp.MustCompile(`^\w[\w.:/@\[\]-]{0,199}$`).MatchString(a.Model):
		ps.Add("agent.model", "%q is not the name of a model", input.Clip(a.Model))
	}
}

func (d Defaults) checkLimits(ps *input.Problems) {
	complete := d.Limits // What it leaves out stays left out.
	complete.Complete(ps, "limits")
	_, lowered := d.Limits.HeldTo(RepositoryCeilings)
	for _, field := range slices.Sorted(maps.Keys(lowered)) {
		ps.Add("limits."+field, "a repository can ask for at most %s; put more in the order", lowered[field])
	}
}
