package order

import (
	"path"

	"github.com/drydock/drydock/internal/base/input"
)

// Apart gives checks in place a sandbox of their own, which gets only some of the agent's files.
type Apart struct {
	Sandbox Container `json:"sandbox" doc:"Its image or dockerfile, context and user."`
	Dir     string    `json:"dir,omitempty" doc:"Where the checks start."`
	Collect []Command `json:"collect,omitempty" doc:"Run in the agent's sandbox when it has ended, to write files that are carried. Their exit codes do not count."`
	Setup   []Command `json:"setup,omitempty" doc:"Run in the checks' sandbox, before anything is carried there."`
	Carry   []Carried `json:"carry,omitempty" doc:"What is copied from the agent's sandbox."`
}

// Carried is a file or a directory that is copied to the same path in the checks' sandbox.
type Carried struct {
	Path    string   `json:"path" doc:"Absolute. A directory replaces the one that is there."`
	Exclude []string `json:"exclude,omitempty" doc:"Patterns, as tar takes them, of what to leave out of a directory."`
}

func (a *Apart) complete(ps *input.Problems, field string) {
	ps.Only(field+".sandbox", a.Sandbox, "the checks' sandbox", "image", "dockerfile", "context", "user")
	a.Sandbox.Complete(ps, field+".sandbox")
	if a.Sandbox.Image == "" && a.Sandbox.Dockerfile == "" {
		ps.Add(field+".sandbox", "required; write {image: NAME}, or a dockerfile")
	}
	checkCommands(ps, field+".collect", a.Collect)
	checkCommands(ps, field+".setup", a.Setup)
	for i := range a.Carry {
		carried := &a.Carry[i]
		if carried.Path = path.Clean(carried.Path); !path.IsAbs(carried.Path) || carried.Path == "/" {
			ps.Add(input.Index(field+".carry", i)+".path", "%q is not a path below /; write one like /app/answer.txt", input.Clip(carried.Path))
		}
	}
}
