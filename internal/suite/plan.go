package suite

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/score"
)

// Plan is a suite that has been checked. Its paths are absolute, and free of links.
type Plan struct {
	Name string
	Path string // Of its file.
	Settings
	Mode string
	// Shared mode works in Settings.Cwd, which first gets TemplateDir and Bootstrap.
	TemplateDir string
	Bootstrap   *order.Bootstrap
	Cases       []Case
	Runners     map[string]Player
	Attachments map[string]Attachment `json:"-"` // By SHA-256.
	// Private is what no agent may find in its workspace: the suite, its hidden tests and its solutions.
	Private []string `json:"-"`
}

// Case is a task for every runner.
type Case struct {
	ID    string
	Tags  []string
	Order order.Order // Without its agent, and without a source if it starts from a directory.
	// TemplateDir is that directory. With neither it nor a source, the workspace starts empty.
	TemplateDir string
	// Solution is the oracle's command. It is zero if the case has none.
	Solution      order.Command
	SolutionFiles []order.File
	Instance      bool // It is one of SWE-bench's.
	harbor        bool
}

// Player is a runner, with the files of a script that lies beside the suite.
type Player struct {
	Runner
	Files []order.File
}

// Order returns the work order for a runner on a case, as a copy that shares nothing.
func (p *Plan) Order(c Case, runner string) (o order.Order) {
	r, made := p.Runners[runner], c.Order
	made.Agent, made.Execution = r.Agent, &order.Execution{Case: c.ID, Runner: runner, Env: r.Env, Files: r.Files}
	switch r.Type {
	case Oracle:
		made.Agent, made.Execution.Files = order.Agent{Type: order.AgentCommand, Command: c.Solution}, c.SolutionFiles
	case Idle:
		made.Agent = order.Agent{Type: order.AgentCommand, Command: order.Shell(":")}
	}
	made.TaskPrompt = strings.ReplaceAll(cmp.Or(r.Prompt, taskMark), taskMark, made.TaskPrompt)
	if c.harbor && r.Dockerfile != "" {
		made.Sandbox.Dockerfile += r.Dockerfile + "\n"
	}
	_ = json.Unmarshal(made.JSON(), &o) // It reads what it wrote.
	return o
}

// Filter selects from a suite. Each list holds globs, and an empty one selects all.
type Filter struct{ Cases, Runners, Tags []string }

// Select drops what the filter does not ask for. A glob that matches nothing is a mistake.
func (p *Plan) Select(f Filter) error {
	var ps input.Problems
	var ids, tags []string
	for _, c := range p.Cases {
		ids, tags = append(ids, c.ID), append(tags, c.Tags...)
	}
	choose := func(flag string, globs, names []string) func(string) bool {
		chosen := map[string]bool{}
		for _, glob := range globs {
			found := false
			for _, name := range names {
				if matches(glob, name) {
					chosen[name], found = true, true
				}
			}
			known := slices.Compact(slices.Sorted(slices.Values(names)))
			if !found {
				ps.Add(flag, "the suite has no %q; %s", input.Clip(glob), input.Suggest(glob, known[:min(len(known), 50)]))
			}
		}
		return func(name string) bool { return len(globs) == 0 || chosen[name] }
	}
	isCase, isTag, isRunner := choose("--case", f.Cases, ids), choose("--tag", f.Tags, tags), choose("--runner", f.Runners, p.RunnerIDs())
	p.Cases = slices.DeleteFunc(p.Cases, func(c Case) bool { return !isCase(c.ID) || len(f.Tags) > 0 && !slices.ContainsFunc(c.Tags, isTag) })
	maps.DeleteFunc(p.Runners, func(id string, _ Player) bool { return !isRunner(id) })
	switch size := len(p.Cases) * len(p.Runners) * p.Repeat; {
	case len(ps) > 0:
	case size == 0:
		ps.Add("--tag", "no case has both that id and that tag")
	case size > score.MaxExecutions:
		ps.Add("run.repeat", "that makes %d executions, and a suite can have %d; select fewer", size, score.MaxExecutions)
	}
	for id, r := range p.Runners {
		if i := slices.IndexFunc(p.Cases, func(c Case) bool { return c.Solution.IsZero() }); r.Type == Oracle && i >= 0 {
			ps.Add("runners."+id, "the case %s has no solution for the oracle; give it one, or leave either out", p.Cases[i].ID)
		}
	}
	return ps.Err()
}

func matches(glob, name string) bool {
	ok, _ := path.Match(strings.ToLower(glob), strings.ToLower(name)) // A malformed glob matches nothing.
	return ok
}

// RunnerIDs lists the runners, by name.
func (p *Plan) RunnerIDs() []string { return slices.Sorted(maps.Keys(p.Runners)) }
