// Package ciconfig proposes a repository's drydock.yaml from its CI configuration.
//
// Each CI system's files are read into steps: a script, with its directory and variables. The
// statements of a step are then sorted by the programs that they run, into setup, checks, and what has
// no place in a sandbox. Whatever is left out is listed with the reason. Nothing is run here: the caller tries
// the proposal, and Learn keeps what worked (trial.go).
package ciconfig

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/pkg/order"
)

// maxChecks leaves the file short enough to read.
const maxChecks = 30

// Proposal is a drydock.yaml, and how it came about.
type Proposal struct {
	Setup    []Entry
	Checks   []Entry
	Services []order.Service
	Skipped  []string // Each says what, and why.

	repository     fs.FS
	servicesFrom   []string
	droppedService bool
	detected       ecosystem.Plan
	failed         []string // The commands of the checks that were tried and dropped.
}

// detected is where an entry comes from that no workflow gave.
const detected = "detected"

// Entry is a setup command or a check.
type Entry struct {
	order.Check
	From string // The file and job, or detected.

	title, gist   string
	alsoFrom      []string // Other jobs that have it.
	knownFailures []string
}

// step is a script of a CI job.
type step struct {
	from, name  string
	script, dir string
	pipefail    bool
	env         map[string]string
	unknown     []string // Variables whose values only the CI system has.
}

// Propose reads a repository's workflows. What they do not give, setup or checks, is detected.
func Propose(repository fs.FS) Proposal {
	p := Proposal{repository: repository}
	for _, s := range slices.Concat(p.readGitHub(repository), p.readGitLab(repository)) {
		p.take(s)
	}
	p.dropVariants()
	p.dropIdleSetup()
	for i, e := range p.Checks {
		p.Checks[i].Name = p.freeName(e.title)
	}
	p.detected = ecosystem.Detect(repository, nil)
	if len(p.Setup) > 0 {
		p.prependSetup(p.detected.Tools) // Workflows get those from actions and images.
	}
	if !slices.ContainsFunc(p.Checks, func(e Entry) bool { return looksLikeTests().MatchString(e.Command.String()) }) {
		p.addDetectedChecks()
	}
	found := Services(repository)
	p.Services, p.servicesFrom, p.Skipped = found.Services, found.From, append(p.Skipped, found.Skipped...)
	return p
}

func (p *Proposal) prependSetup(commands []order.Command) {
	var first []Entry
	for _, command := range commands {
		first = append(first, Entry{Check: order.Check{Command: command}, From: detected})
	}
	p.Setup = slices.Concat(first, slices.DeleteFunc(p.Setup, func(e Entry) bool { return e.From == detected || hasCommand(first, e.Command) }))
}

func hasCommand(entries []Entry, command order.Command) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Command.String() == command.String() })
}

// addDetectedSetup reports whether setup now does more. With no setup of its own, a file gets the detected one anyway.
func (p *Proposal) addDetectedSetup() bool {
	if !slices.ContainsFunc(p.Setup, func(e Entry) bool { return e.From != detected }) {
		p.Setup = nil
		return false
	}
	lacksSome := slices.ContainsFunc(p.detected.Setup, func(c order.Command) bool { return !hasCommand(p.Setup, c) })
	if lacksSome {
		p.prependSetup(p.detected.Setup)
	}
	return lacksSome
}

// addDetectedChecks reports whether there were any that have not been tried.
func (p *Proposal) addDetectedChecks() (added bool) {
	for _, c := range p.detected.Checks {
		if hasCommand(p.Checks, c.Command) || slices.Contains(p.failed, c.Command.String()) {
			continue
		}
		if p.checkNamed(c.Name) >= 0 {
			c.Name = p.freeName(c.Name)
		}
		p.Checks, added = append(p.Checks, Entry{Check: c, From: detected}), true
	}
	return added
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
	s.script = toxEnvironment().ReplaceAllString(s.script, "${1}py")
	statements, err := split(s.script)
	if err != nil {
		p.skip(s.from, "`%s` is not a shell script", input.Clip(s.script))
		return
	}
	for i, st := range statements {
		statements[i].role = p.roleBehind(st, s.dir)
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

// toxEnvironment matches the choice of one of CI's Pythons, for which the sandbox's own will do.
var toxEnvironment = lazyregexp.New(`(\btox\b.* -e ?|^TOX_?ENV=)(?:py)?3\.?\d+t?\b`)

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
	case st.role == getsManager:
		return "installs a package manager, which setup does by itself"
	case st.role == rewrites:
		return "rewrites files, and so checks nothing"
	case st.role == besideThePoint, st.role >= installs && st.role < needsHost && sideWork().MatchString(s.dir):
		return "is about documentation, a website, benchmarks or fuzzing"
	case strings.Contains(st.text, "go tool dist list"):
		return "goes through every platform, which takes too long"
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
		value := strings.TrimPrefix(toxEnvironment().ReplaceAllString(name+"="+s.env[name], "${1}py"), name+"=")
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
	isAlike := !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "\n") || !alikeInEveryShell(line) })
	if !isAlike {
		script = strings.Join(lines, "\n")
	}
	e := Entry{Check: order.Check{Command: order.Shell(script)}, From: s.from}
	switch {
	case isAlike:
	case s.pipefail:
		e.Command = order.Command{List: []string{"bash", "-eo", "pipefail", "-c", script}}
	default:
		e.Command = order.Command{List: []string{"bash", "-ec", script}}
	}
	if i := slices.IndexFunc(*list, func(other Entry) bool { return other.Command.String() == e.Command.String() }); i >= 0 {
		(*list)[i].alsoFrom = append((*list)[i].alsoFrom, s.from)
		return
	}
	if list == &p.Checks {
		if len(p.Checks) == maxChecks {
			p.skip(s.from, "there are already %d checks", maxChecks)
			return
		}
		e.gist = gistOf(script)
		e.title = cmp.Or(s.name, gistOf(statements[len(statements)-1]))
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
