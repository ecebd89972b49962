package ciconfig

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
)

const (
	gitlabFile = ".gitlab-ci.yml"
	maxExtends = 11 // GitLab's own limit.
)

type gitlab map[string]any

func (p *Proposal) readGitLab(repository fs.FS) (steps []step) {
	var file gitlab
	if !p.load(repository, gitlabFile, (*map[string]any)(&file)) { // Or the decoder would give nested mappings the outer one's type.
		return nil
	}
	if file["include"] != nil {
		p.skip(gitlabFile, "the files that it includes are not read")
	}
	stages := append([]string{".pre"}, texts(file["stages"])...)
	if len(stages) == 1 {
		stages = append(stages, "build", "test", "deploy")
	}
	stageOf := func(id string) string { return append(texts(file.job(id, 0)["stage"]), "test")[0] }
	ids := slices.Sorted(maps.Keys(file))
	slices.SortStableFunc(ids, func(a, b string) int { return slices.Index(stages, stageOf(a)) - slices.Index(stages, stageOf(b)) })
	for _, id := range ids {
		job, from := file.job(id, 0), gitlabFile+", job "+id
		inherit := func(key string) any {
			for _, from := range []map[string]any{job, mapping(file["default"]), file} {
				if value, ok := from[key]; ok {
					return value
				}
			}
			return nil
		}
		switch {
		case strings.HasPrefix(id, ".") || job["script"] == nil:
		case job["environment"] != nil || job["release"] != nil || deploying().MatchString(id) || deploying().MatchString(stageOf(id)):
			p.skip(from, "it deploys")
		case job["when"] == "manual" || job["allow_failure"] == true || slices.Equal(texts(job["only"]), []string{"tags"}):
			p.skip(from, "it does not have to pass on an ordinary change")
		case isSideWork(id):
			p.skip(from, "%s", notAboutTheCode)
		default:
			script := strings.Join(slices.Concat(file.script(inherit("before_script"), 0), file.script(job["script"], 0)), "\n")
			steps = append(steps, gitlabStep(from, id, script, mapping(file["variables"]), mapping(job["variables"])))
		}
	}
	return steps
}

var projectDir = strings.NewReplacer("${CI_PROJECT_DIR}", sandbox.Workspace, "$CI_PROJECT_DIR", sandbox.Workspace)

func gitlabStep(from, id, script string, variables, own map[string]any) step {
	s := step{from: from, name: id, script: projectDir.Replace(script), pipefail: true, env: map[string]string{}}
	maps.Copy(variables, own)
	for name, value := range variables {
		text := strings.Join(append(texts(value), texts(mapping(value)["value"])...), " ")
		// One that names the project's directory moves a cache there, for the sake of CI's own caching.
		if ciVariable().MatchString(text) || strings.HasPrefix(name, "GIT_") {
			s.unknown = append(s.unknown, name)
		} else {
			s.env[name] = text
		}
	}
	return s
}

// job returns a job with what it extends.
func (g gitlab) job(id string, depth int) map[string]any {
	own, job := mapping(g[id]), map[string]any{}
	variables := map[string]any{}
	parents := texts(own["extends"])
	if depth < maxExtends {
		for _, parent := range parents[:min(len(parents), max(8>>depth, 1))] { // Narrowing, so that a cycle stays cheap.
			inherited := g.job(parent, depth+1)
			maps.Copy(job, inherited)
			maps.Copy(variables, mapping(inherited["variables"]))
		}
	}
	maps.Copy(job, own)
	maps.Copy(variables, mapping(own["variables"]))
	job["variables"] = variables
	return job
}

// script returns a script's lines. A !reference arrives as a plain list of a job and its key.
func (g gitlab) script(value any, depth int) (lines []string) {
	items, isList := value.([]any)
	if !isList {
		return texts(value)
	}
	if path := texts(value); len(path) == 2 && mapping(g[path[0]])[path[1]] != nil {
		if depth > 2 {
			return nil
		}
		return g.script(mapping(g[path[0]])[path[1]], depth+1)
	}
	for _, item := range items {
		lines = append(lines, g.script(item, depth)...)
	}
	return lines
}
