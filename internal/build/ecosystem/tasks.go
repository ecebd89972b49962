package ecosystem

import (
	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	justfiles = []string{"justfile", "Justfile", ".justfile"}
	taskfiles = []string{"Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml", "Taskfile.dist.yml", "Taskfile.dist.yaml"}
)

func init() {
	register(&family{rank: 22, markers: justfiles, sources: nativeSources}, &row{
		name: "just", fallback: byJust, match: atTopWith(justCheck), check: justCheck, runs: []string{"just"},
		Traits: Traits{Programs: []string{"just"}},
	})
	register(&family{rank: 23, markers: taskfiles, sources: nativeSources, beside: []string{".task"}}, &row{
		name: "task", fallback: byTask, match: atTopWith(taskCheck), check: taskCheck, runs: []string{"task"},
		Traits: Traits{Programs: []string{"task"}},
	})
}

// justRecipe matches a recipe that can be run with no arguments.
var justRecipe = lazyregexp.New(`(?m)^@?([\w-]+)(?: +(?:\*\$?[\w-]+|[+*]?\$?[\w-]+ *= *(?:'[^']*'|"[^"]*"|[\w-]+)))* *:(?:[^=]|$)`)

func justCheck(p project) string {
	recipes := map[string]bool{}
	for _, name := range captured(justRecipe(), p.text(p.first(justfiles...))) {
		recipes[name] = true
	}
	for _, name := range testTargets {
		if recipes[name] {
			return "just " + name
		}
	}
	return ""
}

// taskCheck has --force, since Task skips what it takes to be up to date.
func taskCheck(p project) string {
	var file struct{ Tasks map[string]any }
	_ = bounded.YAML(p.read(p.first(taskfiles...)), &file)
	for _, name := range testTargets {
		if file.Tasks[name] != nil {
			return "task --force " + name
		}
	}
	return ""
}
