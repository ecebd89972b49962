// Package ciconfig proposes a repository's drydock.yaml from its CI configuration.
//
// Each CI system's files are read into steps: a script, with its directory and variables. The
// statements of a step are then sorted by the programs that they run, into setup, checks, and what has
// no place in a sandbox. Whatever is left out is listed with the reason. Nothing is run.
package ciconfig

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/shell"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/pkg/order"
)

// maxChecks leaves the file short enough to read.
const maxChecks = 30

// Proposal is a drydock.yaml, and how it came about.
type Proposal struct {
	Setup   []Entry
	Checks  []Entry
	Skipped []string // Each says what, and why.
}

// Entry is a setup command or a check.
type Entry struct {
	order.Check
	From string // The file and job, or "detected".
}

// step is a script of a CI job.
type step struct {
	from, name  string
	script, dir string
	env         map[string]string
	unknown     []string // Variables whose values only the CI system has.
}

// Propose reads a repository's workflows. What they do not give, setup or checks, is detected.
func Propose(repository fs.FS) Proposal {
	var p Proposal
	for _, s := range slices.Concat(p.readGitHub(repository), p.readGitLab(repository)) {
		p.take(s)
	}
	detected := ecosystem.Detect(repository, nil)
	commands := detected.Tools // Workflows get those from actions and images.
	if len(p.Setup) == 0 {
		commands = detected.Setup
	}
	for i, command := range commands {
		p.Setup = slices.Insert(p.Setup, i, Entry{order.Check{Command: command}, "detected"})
	}
	if len(p.Checks) == 0 {
		for _, c := range detected.Checks {
			p.Checks = append(p.Checks, Entry{c, "detected"})
		}
	}
	return p
}

func (p *Proposal) skip(from, format string, args ...any) {
	note := strings.Join(strings.Fields(from+": "+fmt.Sprintf(format, args...)), " ")
	if !slices.Contains(p.Skipped, note) {
		p.Skipped = append(p.Skipped, note)
	}
}

// maxFile is more than GitHub allows a workflow.
const maxFile = 512 << 10

// load decodes a file, or notes why it cannot.
func (p *Proposal) load(repository fs.FS, file string, into any) bool {
	info, err := fs.Stat(repository, file)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if info.Size() > maxFile {
		p.skip(file, "it is larger than %d KiB", maxFile>>10)
		return false
	}
	data, err := fs.ReadFile(repository, file)
	if err == nil {
		err = decode(data, into)
	}
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		p.skip(file, "it cannot be read: %s", reason)
	}
	return err == nil
}

// take sorts a step's statements. Those that change the shell's state go with each command after them.
func (p *Proposal) take(s step) {
	statements, err := split(s.script)
	if err != nil {
		p.skip(s.from, "`%s` is not a shell script", input.Clip(s.script))
		return
	}
	hasCheck := slices.ContainsFunc(statements, func(st statement) bool { return st.role == checks })
	var state, body []string
	lastInstall := -1
	for i, st := range statements {
		if st.role == installs {
			lastInstall = i
		}
	}
	for i, st := range statements {
		switch why := s.objection(st); {
		case why != "":
			p.skip(s.from, "`%s` %s", input.Clip(st.text), why)
		case st.role == setsState:
			state, body = append(state, st.text), append(body, st.text)
		case st.role == installs:
			p.add(&p.Setup, s, append(slices.Clone(state), st.text))
		case st.role == prints:
		case st.role == checks || hasCheck && i > lastInstall:
			body = append(body, st.text)
		case i < lastInstall:
			p.add(&p.Setup, s, append(slices.Clone(state), st.text))
		default:
			p.skip(s.from, "`%s` does not look like an install, a build or a test", input.Clip(st.text))
		}
	}
	if slices.ContainsFunc(statements, func(st statement) bool { return st.role == checks && s.objection(st) == "" }) {
		p.add(&p.Checks, s, body)
	}
}

var ciVariable = lazyregexp.New(`\$\{?((GITHUB|GITEA|RUNNER|CI|GITLAB)_\w+)`)

func (s step) objection(st statement) string {
	if m := ciVariable().FindStringSubmatch(st.text); m != nil && s.env[m[1]] == "" {
		return "needs $" + m[1] + ", which only CI sets"
	}
	for _, name := range s.unknown {
		if strings.Contains(st.text, "$"+name) || strings.Contains(st.text, "${"+name) {
			return "needs $" + name + ", which only CI sets"
		}
	}
	switch {
	case strings.Contains(st.text, unresolved):
		return "has a ${{ }} expression that only CI can resolve"
	case st.role == publishes:
		return "deploys, publishes or uploads"
	case st.role == needsHost:
		return "needs root or Docker, which a sandbox lacks"
	}
	return ""
}

var (
	variableName = lazyregexp.New(`^[A-Za-z_]\w*$`)
	notInName    = lazyregexp.New(`[^a-z0-9]+`)
)

func (p *Proposal) add(list *[]Entry, s step, statements []string) {
	var lines []string
	if s.dir != "" && s.dir != "." {
		lines = append(lines, "cd "+shellquote.Join(s.dir))
	}
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		value := s.env[name]
		if !variableName().MatchString(name) || name == "CI" {
			continue
		}
		if strings.Contains(value, "$") && !strings.ContainsAny(value, "\"`\\(") {
			lines = append(lines, fmt.Sprintf(`export %s="%s"`, name, value))
		} else {
			lines = append(lines, "export "+name+"="+shellquote.Join(value))
		}
	}
	lines = append(lines, statements...)
	script := strings.Join(lines, " && ")
	if slices.ContainsFunc(lines, func(line string) bool { return strings.ContainsAny(line, "\n;&") || strings.Contains(line, "||") }) && len(lines) > 1 {
		script = "set -e\n" + strings.Join(lines, "\n")
	}
	e := Entry{order.Check{Command: order.Shell(script)}, s.from}
	if !shell.IsPortable(script) {
		e.Command = order.Command{List: []string{"bash", "-c", script}}
	}
	if slices.ContainsFunc(*list, func(other Entry) bool { return other.Command.String() == e.Command.String() }) {
		return
	}
	if list == &p.Checks {
		if len(p.Checks) == maxChecks {
			p.skip(s.from, "there are already %d checks", maxChecks)
			return
		}
		e.Name = p.freeName(s.name)
	}
	*list = append(*list, e)
}

func (p *Proposal) freeName(title string) string {
	base := notInName().ReplaceAllString(strings.ToLower(title), "-")
	if base = strings.Trim(base[:min(len(base), 40)], "-"); base == "" {
		base = "check"
	}
	name := base
	for n := 2; slices.ContainsFunc(p.Checks, func(e Entry) bool { return e.Name == name }); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
