package suite

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// taskMark stands for the case's prompt in a runner's.
const taskMark = "{task}"

type loader struct {
	*Plan
	file File
	dir  string
	ps   input.Problems
	ids  map[string]bool
	sums map[string]string // Of the files that were read, by path.
	// tracked lists the files in the git index of each directory that was asked about.
	tracked map[string][]string
}

// Load reads a suite. Its error is an input.Problems.
func Load(path string) (*Plan, error) {
	data, err := input.ReadFile(path)
	if err != nil {
		return nil, input.Refuse("", "read the suite: %v", err)
	}
	var f File
	lines, err := input.Decode(path, data, &f)
	if err != nil {
		return nil, err
	}
	p, ps := f.Plan(path)
	return p, lines.Locate(ps)
}

// Plan checks a suite whose file is, or would be, at path.
func (f File) Plan(path string) (*Plan, input.Problems) {
	path = Real(path)
	l := &loader{file: f, dir: filepath.Dir(path), ids: map[string]bool{}, sums: map[string]string{}, tracked: map[string][]string{}, Plan: &Plan{
		Name: cmp.Or(f.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), Path: path, Settings: f.Run,
		Mode: cmp.Or(f.Workspace.Mode, Isolated), Runners: map[string]Player{}, Attachments: map[string]Attachment{}, Private: []string{path},
	}}
	l.settings()
	if len(f.Runners) == 0 {
		l.ps.Add("runners", "required; write one like {claude: {type: claude-code}}")
	}
	for _, id := range slices.Sorted(maps.Keys(f.Runners)) {
		l.runner(id, f.Runners[id])
	}
	clear(l.ids)
	if len(f.Cases) == 0 {
		l.ps.Add("cases", "required; write one like [{id: dates, taskPrompt: Fix the date test.}]")
	}
	for i, e := range f.Cases {
		l.entry(input.Index("cases", i), e)
	}
	return l.Plan, l.ps
}

// Real makes a path absolute and free of links, as far as it exists.
func Real(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(Real(filepath.Dir(path)), filepath.Base(path))
}

func (l *loader) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir()
		name = filepath.Join(home, rest)
	} else if !filepath.IsAbs(name) {
		name = filepath.Join(l.dir, name)
	}
	return Real(name)
}

// directory returns the path of a directory that must exist, or "" for none.
func (l *loader) directory(field, name string) string {
	if name == "" {
		return ""
	}
	if info, err := os.Stat(l.path(name)); err != nil || !info.IsDir() {
		l.ps.Add(field, "%s is not a directory; paths start from the suite's file", l.path(name))
		return ""
	}
	return l.path(name)
}

func (l *loader) settings() {
	w := l.file.Workspace
	l.ps.Choose("workspace.mode", &l.Mode, Isolated, Shared)
	l.Name, l.OutputDir = input.Clip(l.Name), l.path(cmp.Or(l.OutputDir, ".drydock-results"))
	l.Repeat, l.Parallel = cmp.Or(l.Repeat, 1), cmp.Or(l.Parallel, 4)
	for field, n := range map[string]int{"run.repeat": l.Repeat, "run.parallel": l.Parallel} {
		if n < 1 || n > 1000 {
			l.ps.Add(field, "%d is out of range; write a number from 1 to 1000", n)
		}
	}
	switch {
	case l.Mode != Shared && w.Cwd != "":
		l.ps.Add("workspace.cwd", "applies only with mode: shared; to start each execution from a copy, write templateDir")
	case l.Mode != Shared:
		l.Cwd = ""
	case w.Cwd != "":
		l.Cwd = l.path(w.Cwd)
	default:
		l.Cwd = l.path(cmp.Or(l.Cwd, Real(".")))
	}
	if l.Mode == Shared && w.TemplateDir == "" {
		l.directory("workspace.cwd", l.Cwd)
	}
	l.TemplateDir, l.Bootstrap = l.directory("workspace.templateDir", w.TemplateDir), l.bootstrap("workspace.bootstrap", w.Bootstrap)
}

// name checks an id, which also names a directory on file systems that ignore letter case.
func (l *loader) name(field, id string) {
	if id == "" {
		l.ps.Add(field, "required; write a short name, like week-dates")
		return
	}
	order.CheckName(&l.ps, field, id)
	if l.ids[strings.ToLower(id)] {
		l.ps.Add(field, "%q is taken; give each its own id", input.Clip(id))
	}
	l.ids[strings.ToLower(id)] = true
}

func (l *loader) runner(id string, r Runner) {
	field, player := "runners."+input.Clip(id), Player{}
	l.name(field, id)
	r.Complete(&l.ps, field)
	(&order.Environment{Env: r.Env}).Complete(&l.ps, field+".")
	if r.Prompt != "" && !strings.Contains(r.Prompt, taskMark) {
		l.ps.Add(field+".prompt", "write %s where the case's prompt goes", taskMark)
	}
	r.Command = l.script(r.Command, l.scriptFinder(field+".command", &player.Files, cmp.Or(l.Cwd, l.TemplateDir)))
	player.Runner = r
	l.Runners[id] = player
}

func (l *loader) entry(field string, e Entry) {
	fillDefaults(reflect.ValueOf(&e.Fields).Elem(), reflect.ValueOf(l.file.Defaults))
	if e.Agent.Type != "" || e.Execution != nil || e.IdempotencyKey != "" {
		l.ps.Add(field, "a suite sets agent, execution and idempotencyKey itself; put agents in runners")
	}
	switch {
	case e.Harbor != "":
		l.ps.Only(field, Entry{ID: e.ID, SWEBench: e.SWEBench, Test: e.Test, Image: e.Image}, "Harbor tasks")
		l.harbor(field, e)
	case e.SWEBench != "":
		l.ps.Only(field, Entry{ID: e.ID, Build: e.Build, Except: e.Except}, "SWE-bench instances")
		l.swebench(field, e)
	default:
		l.ps.Only(field, Entry{Build: e.Build, Except: e.Except, Test: e.Test, Image: e.Image}, "a case of the suite's own")
		l.add(field, e.Fields, Case{ID: e.ID})
	}
}

// add completes a case from its fields.
func (l *loader) add(field string, f Fields, c Case) {
	l.name(field+".id", c.ID)
	o, own := f.Order, !reflect.ValueOf(f.WorkspaceSource).IsZero()
	switch {
	case own && f.TemplateDir != "":
		l.ps.Add(field+".templateDir", "takes the place of workspaceSource; keep one")
	case l.Mode == Shared && (own || f.TemplateDir != "" || c.harbor):
		l.ps.Add(field, "in a shared workspace every case works on the one directory; for a source of its own, write mode: isolated")
	case l.Mode == Shared && (o.Attempts > 1 || f.Bootstrap != nil):
		l.ps.Add(field, "a shared workspace has one bootstrap, and one agent at a time; remove attempts and bootstrap from the case")
	case !own && !c.harbor && l.Mode != Shared:
		c.TemplateDir = cmp.Or(l.directory(field+".templateDir", f.TemplateDir), l.TemplateDir)
	}
	if o.Bootstrap = l.bootstrap(field+".bootstrap", f.Bootstrap); o.Bootstrap == nil && l.Mode != Shared {
		o.Bootstrap = l.Bootstrap
	}
	// A bootstrap, or a real directory, says all that the workspace needs.
	if o.Setup == nil && (o.Bootstrap != nil && !own || l.Mode == Shared) {
		o.Setup = []order.Command{}
	}
	o.MaxIterations = cmp.Or(o.MaxIterations, 1)
	o.WorkspaceSource.Type = strings.ToLower(o.WorkspaceSource.Type)
	if o.WorkspaceSource.Type == order.SourceLocal {
		o.WorkspaceSource.Path = cmp.Or(o.WorkspaceSource.Path, ".")
	}
	if own {
		if err := o.WorkspaceSource.Anchor(l.dir); err != nil {
			l.ps.Add(field+".workspaceSource", "%v", err)
		}
	}
	if ps, ok := errors.AsType[input.Problems](o.Sandbox.Anchor(field+".sandbox", l.dir)); ok {
		l.ps.Add(ps[0].Field, "%s", ps[0].Message)
	}
	c.Order, c.Tags = o, slices.Concat(c.Tags, f.Tags)
	l.checks(field, f.Hidden, &c)
	l.solution(field+".solution", f.Solution, &c)
	l.verify(field, c)
	l.Cases = append(l.Cases, c)
}

// checks gives a case's commands its hidden files, and any script of theirs that lies beside the suite.
func (l *loader) checks(field, hidden string, c *Case) {
	var files []order.File
	if dir := l.directory(field+".hidden", hidden); dir != "" {
		l.hide(field+".hidden", dir, c)
		files = l.attach(field+".hidden", dir, "")
		if !slices.ContainsFunc(c.Order.Checks, func(check order.Check) bool { return !check.Command.IsZero() }) {
			l.ps.Add(field+".hidden", "needs a check that runs these files; write checks: [{command: …}]")
		}
	}
	c.Order.Checks = slices.Clone(c.Order.Checks)
	for i := range c.Order.Checks {
		check := &c.Order.Checks[i]
		if check.Command.IsZero() {
			continue
		}
		check.Files = slices.Concat(check.Files, files)
		l.script(check.Command, func(word string) string {
			if c.Order.WorkspaceSource.Type == "" && filepath.IsLocal(word) && l.isBeside(word, cmp.Or(l.Cwd, c.TemplateDir)) {
				check.Files = slices.Concat(l.attach(field+".checks", l.path(word), filepath.Clean(word)), check.Files)
			}
			return word
		})
	}
}

func (l *loader) solution(field, name string, c *Case) {
	if name == "" {
		return
	}
	l.hide(field, l.path(name), c)
	c.SolutionFiles, c.Solution = l.attach(field, l.path(name), "solution"), order.Shell(order.GivenDir+"/solution")
	if extension := strings.ToLower(filepath.Ext(name)); extension == ".patch" || extension == ".diff" {
		c.Solution = applySolution
	}
	for i := range c.SolutionFiles {
		c.SolutionFiles[i].Mode = 0o755
	}
}

var applySolution = order.Shell("git apply --whitespace=nowarn " + order.GivenDir + "/solution")

// verify checks the case as the order that it will become.
func (l *loader) verify(field string, c Case) {
	o := (&Plan{Runners: map[string]Player{Idle: {Runner: Runner{Agent: order.Agent{Type: Idle}}}}}).Order(c, Idle)
	o.Execution = nil
	if reflect.ValueOf(o.WorkspaceSource).IsZero() {
		o.WorkspaceSource = Directory("", strings.Repeat("0", 64))
	}
	for _, p := range o.Complete() {
		at := strings.TrimSuffix(field+"."+p.Field, ".")
		if strings.HasPrefix(p.Field, "bootstrap") && c.Order.Bootstrap == l.Bootstrap {
			l.ps.Add("workspace."+p.Field, "%s", p.Message)
		} else {
			l.ps.Add(at, "%s", p.Message)
		}
	}
}

// fillDefaults fills in what v leaves out. Maps and groups of settings are merged, and anything else is taken whole.
func fillDefaults(v, under reflect.Value) {
	switch v.Interface().(type) {
	case Fields, order.Order, order.Limits, order.Environment, order.Network, order.Sandbox, order.Container:
		for i := range v.NumField() {
			fillDefaults(v.Field(i), under.Field(i))
		}
	case map[string]string:
		if under.Len() > 0 {
			merged := maps.Clone(under.Interface().(map[string]string))
			maps.Copy(merged, v.Interface().(map[string]string))
			v.Set(reflect.ValueOf(merged))
		}
	default:
		if v.IsZero() {
			v.Set(under)
		}
	}
}
