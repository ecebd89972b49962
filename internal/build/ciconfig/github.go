package ciconfig

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox"
)

// unresolved stands for an expression without a value, so that the script still parses.
const unresolved = "${EXPRESSION}"

var (
	expression   = lazyregexp.New(`\$\{\{\s*(.*?)\s*\}\}`)
	deploying    = lazyregexp.New(`(?i)deploy|publish|release|^pages$`)
	otherSystem  = lazyregexp.New(`(?i)windows|macos`)
	notOnAChange = lazyregexp.New(`(?i)failure\(\)|refs/tags|== *'(windows|macos|release|schedule)|!= *'(linux|ubuntu)|startsWith\([\w.]+, *'(windows|macos)`)
)

type runDefaults struct {
	Run struct {
		Shell string `yaml:"shell"`
		Dir   string `yaml:"working-directory"`
	} `yaml:"run"`
}

type githubWorkflow struct {
	On       any                  `yaml:"on"`
	Env      any                  `yaml:"env"`
	Defaults runDefaults          `yaml:"defaults"`
	Jobs     map[string]githubJob `yaml:"jobs"`
}

type githubJob struct {
	If          any         `yaml:"if"`
	RunsOn      any         `yaml:"runs-on"`
	Environment any         `yaml:"environment"`
	Services    any         `yaml:"services"`
	Env         any         `yaml:"env"`
	Defaults    runDefaults `yaml:"defaults"`
	Strategy    any         `yaml:"strategy"`
	Steps       []struct {
		Name     string `yaml:"name"`
		If       any    `yaml:"if"`
		Uses     string `yaml:"uses"`
		Run      string `yaml:"run"`
		Shell    string `yaml:"shell"`
		Dir      string `yaml:"working-directory"`
		Env      any    `yaml:"env"`
		Optional any    `yaml:"continue-on-error"`
	} `yaml:"steps"`
}

// readGitHub reads the workflows of GitHub, and of Gitea and Forgejo, which have the same form.
func (p *Proposal) readGitHub(repository fs.FS) (steps []step) {
	for _, dir := range []string{".github", ".gitea", ".forgejo"} {
		files, _ := fs.Glob(repository, dir+"/workflows/*.y*ml")
		for _, file := range files {
			var w githubWorkflow
			if !p.load(repository, file, &w) {
				continue
			}
			if !runsOnChanges(w.On) {
				p.skip(file, "it does not run on pushes or pull requests")
				continue
			}
			if name := path.Base(file); isSideWork(name) {
				p.skip(file, "%s", notAboutTheCode)
				continue
			}
			for _, id := range slices.Sorted(maps.Keys(w.Jobs)) {
				steps = append(steps, p.githubJob(file+", job "+id, id, w, w.Jobs[id])...)
			}
		}
	}
	return steps
}

func runsOnChanges(on any) bool {
	events := mapping(on)
	for _, name := range texts(on) {
		events[name] = nil
	}
	for name, filter := range events {
		onlyTags := mapping(filter)["tags"] != nil && mapping(filter)["branches"] == nil
		if name == "push" && !onlyTags || slices.Contains([]string{"pull_request", "pull_request_target", "merge_group", "workflow_call"}, name) {
			return true
		}
	}
	return false
}

func (p *Proposal) githubJob(from, id string, w githubWorkflow, job githubJob) (steps []step) {
	values := matrixValues(mapping(mapping(job.Strategy)["matrix"]))
	values["github.workspace"], values["runner.os"], values["runner.temp"] = sandbox.Workspace, "Linux", sandbox.Tmp
	if given := mapping(job.Strategy)["matrix"]; !strings.Contains(fmt.Sprint(given), "${{") {
		values["matrix"] = ""
	}
	isFalse := func(condition any) bool {
		return condition != nil && evaluate(expression().ReplaceAllString(fmt.Sprint(condition), "($1)"), values).isFalse()
	}
	resolve := func(text string) string {
		return expression().ReplaceAllStringFunc(text, func(match string) string {
			if v := evaluate(expression().FindStringSubmatch(match)[1], values); v.known {
				return v.text
			}
			return unresolved
		})
	}
	switch {
	case job.Environment != nil || deploying().MatchString(id) || notOnAChange().MatchString(fmt.Sprint(job.If)):
		p.skip(from, "it deploys, or does not run on an ordinary change")
		return nil
	case otherSystem().MatchString(resolve(fmt.Sprint(job.RunsOn))):
		p.skip(from, "it does not run on Linux")
		return nil
	case isSideWork(id):
		p.skip(from, "%s", notAboutTheCode)
		return nil
	}
	for _, st := range job.Steps {
		s := step{from: from, name: st.Name, env: map[string]string{}}
		for _, env := range []any{w.Env, job.Env, st.Env} {
			for name, value := range mapping(env) {
				if text := resolve(fmt.Sprint(value)); strings.Contains(text, unresolved) || value == nil {
					delete(s.env, name)
					s.unknown = append(s.unknown, name)
				} else {
					s.env[name] = text
				}
			}
		}
		maps.DeleteFunc(values, func(key, _ string) bool { return strings.HasPrefix(key, "env.") })
		for name, value := range s.env {
			values["env."+name] = value
		}
		s.script, s.dir = resolve(st.Run), resolve(cmp.Or(st.Dir, job.Defaults.Run.Dir, w.Defaults.Run.Dir))
		named := cmp.Or(st.Shell, job.Defaults.Run.Shell, w.Defaults.Run.Shell)
		program, _, _ := strings.Cut(cmp.Or(named, "bash"), " ")
		s.pipefail = named == "bash" || strings.Contains(named, "pipefail") // GitHub sets it only where bash is named.
		what := input.Clip(cmp.Or(st.Name, st.Run))
		switch {
		case st.Run == "":
			if action, _, _ := strings.Cut(st.Uses, "@"); !strings.HasPrefix(action, "actions/") && !strings.Contains(action, "setup") {
				p.skip(from, "the action %s cannot run outside CI", action)
			}
		case notOnAChange().MatchString(fmt.Sprint(st.If)) || isFalse(st.If) || st.Optional == true:
			p.skip(from, "%q does not have to pass on an ordinary change", what)
		case program != "bash" && program != "sh":
			p.skip(from, "%q is for %s", what, program)
		case strings.Contains(s.dir, unresolved):
			p.skip(from, "%q has a ${{ }} working-directory that only CI can resolve", what)
		default:
			steps = append(steps, s)
		}
	}
	return steps
}

// matrixValues picks one cell of a matrix: the first of each list that is not another system.
func matrixValues(matrix map[string]any) map[string]string {
	values := map[string]string{}
	if included, _ := matrix["include"].([]any); len(included) > 0 {
		onLinux := slices.IndexFunc(included, func(cell any) bool { return !otherSystem().MatchString(fmt.Sprint(cell)) })
		for name, value := range mapping(included[max(onLinux, 0)]) {
			values["matrix."+name] = fmt.Sprint(value)
		}
	}
	for name, list := range matrix {
		items, _ := list.([]any)
		if len(items) == 0 {
			continue
		}
		if name != "include" && name != "exclude" {
			for key, value := range mapping(items[0]) {
				values["matrix."+name+"."+key] = fmt.Sprint(value)
			}
		}
		if choices := texts(list); len(choices) > 0 {
			values["matrix."+name] = choices[max(slices.IndexFunc(choices, func(choice string) bool { return !otherSystem().MatchString(choice) }), 0)]
		}
	}
	return values
}

// mapping returns a copy of a YAML mapping, which is empty for any other value.
func mapping(value any) map[string]any {
	m := map[string]any{}
	if given, ok := value.(map[string]any); ok {
		maps.Copy(m, given)
	}
	return m
}

// texts returns a scalar, or the scalars of nested lists.
func texts(value any) (all []string) {
	switch value := value.(type) {
	case nil, map[string]any:
	case []any:
		for _, item := range value {
			all = append(all, texts(item)...)
		}
	default:
		all = []string{fmt.Sprint(value)}
	}
	return all
}
