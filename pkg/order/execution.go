package order

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/input"
)

// GivenDir is where a bootstrap, and an execution's agent, find the files that only they are given.
const GivenDir = "/run/drydock/given"

// Bootstrap prepares one run's workspace. Unlike setup it is never cached.
type Bootstrap struct {
	Command Command           `json:"command" doc:"Runs in the workspace after setup. What it writes is part of the base, and not of the change."`
	Env     map[string]string `json:"env,omitempty"`
	Files   []File            `json:"files,omitempty" doc:"Written below /run/drydock/given, for the bootstrap alone."`
	Timeout Duration          `json:"timeout,omitempty" doc:"The default is 10m."`
}

// Execution is a run's place in a suite.
type Execution struct {
	Case   string            `json:"case" doc:"Becomes DRYDOCK_CASE_ID."`
	Runner string            `json:"runner" doc:"Becomes DRYDOCK_RUNNER_ID."`
	Env    map[string]string `json:"env,omitempty" doc:"Variables for the agent alone."`
	Files  []File            `json:"files,omitempty" doc:"Written below /run/drydock/given, for the agent alone."`
}

// InPlace has the checks run in the agent's own sandbox, for tasks that change more than a workspace.
type InPlace struct {
	Dir          string   `json:"dir,omitempty" doc:"Where the agent and the checks start. The default is the workspace."`
	KeepRunning  bool     `json:"keepRunning,omitempty" doc:"Leave the agent's background processes alive, for checks of a server. They can then read the checks' files and sway them."`
	AgentTimeout Duration `json:"agentTimeout,omitempty" doc:"The agent is stopped after this long, and its work is checked as it stands."`
	CheckTimeout Duration `json:"checkTimeout,omitempty" doc:"A check fails after this long."`
	CheckNetwork *Network `json:"checkNetwork,omitempty" doc:"What the checks can reach, in place of the order's network."`
	Apart        *Apart   `json:"apart,omitempty" doc:"Run the checks in another image, which gets only some of the agent's files."`
}

// Assertion is what a check demands of the agent's transcript. All that is set must hold.
type Assertion struct {
	Ran       string `json:"ran,omitempty" doc:"A regular expression that a command which the agent ran must match."`
	Read      string `json:"read,omitempty" doc:"A glob of a file that it must have read."`
	Skill     string `json:"skill,omitempty" doc:"A skill that it must have loaded."`
	Tool      string `json:"tool,omitempty" doc:"A tool that it must have called."`
	Output    string `json:"output,omitempty" doc:"A regular expression that what it said must match."`
	MaxTokens int64  `json:"maxTokens,omitempty" doc:"The most tokens that it may have used."`
	Never     bool   `json:"never,omitempty" doc:"Turns ran, read, skill, tool and output round: none may have happened."`
}

func (a Assertion) complete(ps *input.Problems, field string) {
	if a == (Assertion{Never: true}) {
		ps.Add(field, "say what must never happen, with ran, read, skill, tool or output")
	}
	for name, pattern := range map[string]string{"ran": a.Ran, "output": a.Output} {
		if _, err := regexp.Compile(pattern); err != nil {
			ps.Add(field+"."+name, "%v", err)
		}
	}
	if a.Read != "" {
		cleanGlob(ps, field+".read", strings.TrimPrefix(a.Read, "/"))
	}
	if a.MaxTokens < 0 {
		ps.Add(field+".maxTokens", "cannot be negative")
	}
}

// completeExecution completes the fields that suites need of an order.
func (o *Order) completeExecution(ps *input.Problems) {
	if b := o.Bootstrap; b != nil {
		CheckCommand(ps, "bootstrap.command", b.Command)
		completeGiven(ps, "bootstrap.", b.Env, b.Files)
		b.Timeout = cmp.Or(b.Timeout, Duration(10*time.Minute))
	}
	if e := o.Execution; e != nil {
		CheckName(ps, "execution.case", e.Case)
		CheckName(ps, "execution.runner", e.Runner)
		completeGiven(ps, "execution.", e.Env, e.Files)
	}
	if o.PullRequest != nil && (o.Bootstrap != nil || o.InPlace != nil || o.WorkspaceSource.Type == SourceDirectory) {
		ps.Add("pullRequest", "needs a change to a repository's own commit, checked in a fresh sandbox; remove it, or bootstrap, inPlace and templateDir")
	}
	if o.InPlace != nil {
		if o.MaxIterations = cmp.Or(o.MaxIterations, 1); o.MaxIterations != 1 {
			ps.Add("maxIterations", "must be 1 with inPlace, since the agent's sandbox is not kept")
		}
		if o.InPlace.CheckNetwork != nil {
			o.InPlace.CheckNetwork.Complete(ps, "inPlace.checkNetwork")
		}
		if o.InPlace.Apart != nil {
			o.InPlace.Apart.complete(ps, "inPlace.apart")
		}
		if len(o.Checks) == 0 || len(o.Protect) > 0 {
			ps.Add("inPlace", "needs the order's own checks, and cannot protect files")
		}
	}
	for i, c := range o.Checks {
		at := input.Index("checks", i)
		switch {
		case o.InPlace != nil:
			ps.Only(at, c, "a check that runs in place", "name", "command", "files", "transcript", "reward")
		case c.Reward:
			ps.Add(at+".reward", "applies only with inPlace")
		}
	}
}

func completeGiven(ps *input.Problems, prefix string, env map[string]string, files []File) {
	(&Environment{Env: env, Files: files}).Complete(ps, prefix)
	for i, f := range files {
		if f.Source.Kind == FileSecret || strings.HasPrefix(f.Path, HomePrefix) {
			ps.Add(input.Index(prefix+"files", i), "can be neither a secret nor a path with ~/; put it in overrides.files")
		}
	}
}

// completeDirectory checks a source that is a stack of archives.
func (s *Source) completeDirectory(ps *input.Problems, field string) {
	completeFiles(ps, field+".files", s.Files)
	for _, f := range s.Files {
		if f.Source.Kind != FileDocument {
			ps.Add(field+".files", "only a suite sets these; for a directory, write type: local")
		}
	}
}
