package suite

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/pkg/order"
)

// harborArtifacts is carried to a separate verifier whether or not a task lists it.
const harborArtifacts = "/logs/artifacts"

// separate reports whether a task's tests have a container of their own.
func (t task) separate() bool { return t.Verifier.Mode == "separate" || t.Verifier.Environment != nil }

// verifierEnvironment is the one in which a task's tests run.
func (t task) verifierEnvironment() environment {
	if t.Verifier.Environment != nil {
		return *t.Verifier.Environment
	}
	return t.Environment
}

// harborApart returns a separate verifier. Its image is the one that it names, or else that of tests/Dockerfile, or else the agent's.
func (l *loader) harborApart(field string, t task, dir string, agents order.Container) (*order.Apart, error) {
	if t.Verifier.Mode == "shared" {
		return nil, errors.New(`task.toml: verifier.environment_mode is "shared", but there is a [verifier.environment]`)
	}
	env := t.verifierEnvironment()
	apart := &order.Apart{Dir: cmp.Or(env.Workdir, harborWorkdir), Setup: []order.Command{restoreWorkspace}}
	text, err := readText(dir, "tests", "Dockerfile")
	user, _ := lastStage(text)
	switch {
	case t.Verifier.Environment != nil && env.Image != "":
		apart.Sandbox = order.Container{Dockerfile: "FROM " + env.Image + harborImage, User: "root"}
	case err == nil:
		apart.Sandbox = order.Container{Dockerfile: text + harborImage, User: user, Context: l.attach(field, filepath.Join(dir, "tests"), "")}
	default:
		apart.Sandbox = order.Container{Dockerfile: agents.Dockerfile, User: agents.User, Context: agents.Context}
	}
	if t.Verifier.User != nil {
		apart.Sandbox.User = fmt.Sprint(t.Verifier.User)
	}
	for _, hook := range t.Verifier.Collect {
		apart.Collect = append(apart.Collect, order.Shell(hook.Command))
	}
	apart.Carry, err = t.carried()
	return apart, err
}

// carried reads a task's artifacts, each of which is a path or a table.
func (t task) carried() (all []order.Carried, err error) {
	for i, artifact := range t.Artifacts {
		var carried order.Carried
		carried.Path, _ = artifact.(string)
		if table, ok := artifact.(map[string]any); ok {
			carried.Path, _ = table["source"].(string)
			patterns, _ := table["exclude"].([]any)
			for _, pattern := range patterns {
				carried.Exclude = append(carried.Exclude, fmt.Sprint(pattern))
			}
		}
		if carried.Path == "" {
			return nil, fmt.Errorf("task.toml: artifacts[%d] has no source", i)
		}
		if !path.IsAbs(carried.Path) {
			carried.Path = path.Join(cmp.Or(t.Environment.Workdir, harborWorkdir), carried.Path)
		}
		all = append(all, carried)
	}
	if !slices.ContainsFunc(all, func(c order.Carried) bool { return path.Clean(c.Path) == harborArtifacts }) {
		all = slices.Insert(all, 0, order.Carried{Path: harborArtifacts})
	}
	return all, nil
}
