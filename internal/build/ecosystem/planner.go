package ecosystem

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// maxRegular bounds the modules that every run installs and checks. A repository can have hundreds.
const maxRegular = 12

// planner decides what becomes of each project that was found.
type planner struct {
	Plan
	all       []found
	owner     map[string]found
	installed map[string]bool // By name.
	regular   int
	needs     map[string][]found  // By name, the projects that each depends on directly.
	named     map[string]found    // By the name that others use to depend on it.
	notes     map[string][]string // Projects' names, by what is said of them.
	said      []string            // The keys of notes, in order.
	cached    []*family           // Those whose shared caches have been added.
}

// Detect finds every project of a workspace. Those at its top and in the given directories must install and pass.
// The others are Modules: one that cannot be installed leaves setup to go on.
func Detect(workspace fs.FS, dirs []string) Plan {
	p := planner{Plan: Plan{Path: []string{sandbox.Home + "/.local/bin"}, Kept: []ToolCache{ccache}}, installed: map[string]bool{}, needs: map[string][]found{}, notes: map[string][]string{}}
	for _, f := range families {
		for _, name := range f.anywhere {
			p.Generated = append(p.Generated, "**/"+name)
		}
	}
	all, unreadable := findAll(workspace)
	for _, dir := range unreadable {
		p.note("not searched for modules, since it cannot be read", dir)
	}
	all, yielded := withoutRedundant(all)
	for _, name := range yielded {
		p.note("not run, since the tests have another check", name)
	}
	p.all, p.owner = all, owners(all)
	p.named = byPackageName(all)
	main, required := p.mainProjects(dirs)
	for _, f := range all {
		_, isMember := p.owner[f.name()]
		isMain := slices.Contains(main, f.name())
		switch {
		case isMain && required:
			p.addRequired(f)
		case isMember:
			p.addMember(f)
		case f.place == fixture:
			p.note("left out, as fixtures or templates", f.name())
		case f.place == foreign:
			p.note("left out, as vendored code or submodules", f.name())
		default:
			p.addModule(f, isMain)
		}
	}
	for _, what := range p.said {
		p.Notes = append(p.Notes, what+": "+clip.List(p.notes[what], 50))
	}
	return p.Plan
}

// mainProjects names those at the top and in the given directories, or else those one level down, as
// in a repository with backend/ and frontend/. Of several such halves, none is required.
func (p *planner) mainProjects(dirs []string) (names []string, required bool) {
	var atTop []*family
	var halves []string
	for _, f := range p.all {
		_, isMember := p.owner[f.name()]
		switch {
		case f.dir == ".":
			names, atTop = append(names, f.name()), append(atTop, f.row.family)
		case isMember:
		case slices.Contains(dirs, f.dir) && !slices.Contains(atTop, f.row.family):
			names = append(names, f.name())
		case path.Dir(f.dir) == "." && f.place == proper:
			halves = append(halves, f.name())
		}
	}
	if len(names) > 0 || len(dirs) > 0 {
		return names, true
	}
	return halves, len(halves) == 1
}

func (p *planner) addRequired(f found) {
	p.prepareFor(f)
	p.putOnPath(f)
	p.installed[f.name()] = true
	for i, script := range f.row.steps(f.project) {
		p.Setup = append(p.Setup, f.command(script))
		if i == 0 && f.row.tool {
			p.Tools = append(p.Tools, f.command(script))
		}
	}
	if f.row.warm != nil {
		p.Warm = append(p.Warm, f.command(f.row.warm(f.project)))
	}
	p.addStandard(f)
	if script := f.row.check(f.project); script != "" {
		p.Checks = append(p.Checks, f.check(script))
		p.needPrograms(f, script)
	} else {
		p.note("no tests found", f.name())
	}
}

// needPrograms leaves out a program of which the project has a copy.
func (p *planner) needPrograms(f found, script string) {
	for _, program := range f.row.runs {
		if !strings.Contains(script, "/bin/"+program) {
			p.Programs = appendNew(p.Programs, []string{program})
		}
	}
}

// addMember adds a check for a member whose tests its owner may not run.
func (p *planner) addMember(f found) {
	root := ownerOf(p.owner, f)
	leaves := f.row.family.leavesTests
	if leaves == nil {
		return
	}
	f.row = root.row // A member has no lock file by which to tell its package manager.
	script := f.row.check(f.project)
	if script == "" || !leaves(root.project) {
		return
	}
	// The owner's own tests often take in its members', so they are not run twice for every change.
	regular := root.row.check(root.project) == "" && f.place == proper && root.place == proper
	p.add(f, root, script, regular, false)
}

func (p *planner) addModule(f found, isMain bool) {
	p.prepareFor(f)
	family, script := f.row.family, f.row.check(f.project)
	regular := script != "" && (f.place == proper || f.place == aside && family.linked != nil && family.linked(f.project))
	if isMain {
		p.putOnPath(f)
		p.install(f)
		if f.row.tool {
			p.Tools = append(p.Tools, f.command(f.row.setup(f.project)[0]))
		}
	}
	if script == "" && family.compile != nil {
		script = family.compile(f)
	}
	if script == "" {
		p.note("not checked, with neither tests nor a build", f.name())
		return
	}
	p.add(f, f, script, regular, isMain)
}

// add makes f a module. It is installed by installing root.
func (p *planner) add(f, root found, script string, regular, isMain bool) {
	m := Module{Dir: f.dir, Kind: f.row.name, Main: isMain, Check: f.check(script), OnDemand: !regular || p.regular >= maxRegular && !isMain}
	for _, other := range p.all {
		_, isMember := p.owner[other.name()]
		if other.row.family == f.row.family && f.holds(other.dir) && !isMember && other.place < fixture {
			m.Inner = append(m.Inner, other.dir)
		}
	}
	if m.OnDemand && f.place == proper {
		m.Needs = p.needsOf(f)
	}
	if m.OnDemand {
		if install := root.installScript(); install != "" && !p.installed[root.name()] {
			m.Check.Command = order.Shell(install + " || exit; " + m.Check.Command.String())
		}
		p.note("checked only by a change that touches them", f.name())
	} else {
		p.regular++
		p.install(root)
		p.Checks = append(p.Checks, m.Check)
	}
	p.Modules = append(p.Modules, m)
}

// install adds a module's setup, whose failure is only said.
func (p *planner) install(f found) {
	if p.installed[f.name()] {
		return
	}
	p.installed[f.name()] = true
	if script := f.installScript(); script != "" {
		p.Setup = append(p.Setup, order.Shell(script+" || echo "+shellquote.Join(f.name()+" could not be installed; going on without it")))
	}
	if f.row.warm != nil {
		p.Warm = append(p.Warm, order.Shell("("+f.command(f.row.warm(f.project)).String()+") || :"))
	}
	p.addStandard(f)
}

// prepareFor adds what a sandbox needs for anyone to work on the project.
func (p *planner) prepareFor(f found) {
	p.Names = append(p.Names, f.name())
	p.Caches, p.Env = appendNew(p.Caches, f.row.caches), appendNew(p.Env, f.row.family.env)
	p.addCaches(f)
	for _, dir := range f.row.family.beside {
		p.Generated = append(p.Generated, f.glob(dir))
	}
}

func (p *planner) putOnPath(f found) {
	if bin := f.row.family.bin; bin != "" && !strings.Contains(f.dir, ":") {
		p.Path = append(p.Path, path.Join(sandbox.Workspace, f.dir, bin))
	}
}

func (p *planner) note(what, name string) {
	if p.notes[what] == nil {
		p.said = append(p.said, what)
	}
	p.notes[what] = append(p.notes[what], name)
}

// installScript is a module's setup as one command. It is empty where the check fetches what it needs.
func (f found) installScript() string {
	steps := f.row.steps(f.project)
	if f.row.family.fetchesItself || len(steps) == 0 {
		return ""
	}
	if len(steps) > 1 {
		steps = []string{"{ " + strings.Join(steps, "; } && { ") + "; }"}
	}
	return "(" + f.command(steps[0]).String() + ")"
}

func (f found) check(script string) order.Check {
	c := order.Check{Name: f.name(), Command: f.command(script)}
	family := f.row.family
	isSilent := family.junit == "" || family.noJUnit != "" && strings.Contains(script, family.noJUnit)
	if !isSilent && script == f.row.check(f.project) { // A mere build writes no report.
		c.JUnit = f.glob(family.junit)
	}
	return c
}

func appendNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
