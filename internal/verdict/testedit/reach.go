package testedit

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/shell"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/pkg/order"
)

// maxScript bounds a script or manifest of the base that is followed.
const maxScript = 1 << 20

var (
	interpreter = lazyregexp.New(`^(\.|source|(ba|da|z)?sh|node|tsx|ts-node|deno|python[\d.]*|ruby|perl|php|bats)$`)
	// scriptRunners run the scripts of a package.json, as the package managers do.
	scriptRunners = []string{"turbo", "nx", "lerna", "run-s", "run-p", "npm-run-all", "concurrently"}
	// readers cannot run a test.
	readers = []string{"true", ":", "false", "exit", "echo", "printf", "cd", "test", "[", "grep", "ls"}
)

// reach is what the checks' commands lead to, through the base's package.json scripts, makefiles and
// shell scripts. Working directories are not tracked, so a path matches any file that ends with it.
type reach struct {
	programs map[string]bool // Looked up on PATH, or run as Python modules.
	executed map[string]bool // Paths given as the program, or to an interpreter.
	sourced  map[string]bool // Those of them that a shell reads into itself.
	words    map[string]bool // Every argument, as a path.
	scripts  map[string]bool // Names or globs of package.json scripts.

	snapshot fs.FS
	dirs     []string // Where a manifest or script may be.
	followed map[string]bool
}

func follow(checks []order.Check, snapshot fs.FS, files []change.File) *reach {
	r := &reach{
		programs: map[string]bool{}, executed: map[string]bool{}, sourced: map[string]bool{}, words: map[string]bool{}, scripts: map[string]bool{},
		snapshot: snapshot, dirs: []string{"."}, followed: map[string]bool{},
	}
	for _, f := range files {
		if path.Base(f.Path) == "package.json" && f.Old.Exists() && !inDependencies(f.Path) {
			r.enter(path.Dir(f.Path))
		}
	}
	for _, c := range checks {
		r.script(c.Command.String())
	}
	return r
}

// IsInert reports whether a command can do no more than look at files, so that no edit to tests can fool it.
func IsInert(command string) bool {
	return !slices.ContainsFunc(shell.Calls(command), func(c shell.Call) bool {
		readsPatterns := c[0] == "grep" && slices.ContainsFunc(c, func(word string) bool { return strings.HasPrefix(word, "-") && strings.Contains(word, "f") })
		return !slices.Contains(readers, c[0]) || readsPatterns
	})
}

func (r *reach) enter(dir string) {
	if fs.ValidPath(dir) && !slices.Contains(r.dirs, dir) && len(r.dirs) < 100 {
		r.dirs = append(r.dirs, dir)
	}
}

func (r *reach) script(text string) {
	if r.followed[text] {
		return
	}
	r.followed[text] = true
	for _, c := range shell.Calls(text) {
		r.call(c.Unwrap())
	}
}

// asPath drops what a word has besides a path in the workspace: a flag, a variable, a test's name.
func asPath(word string) string {
	word, _, _ = strings.Cut(word[strings.LastIndexAny(word, "=$")+1:], "::")
	word = strings.TrimLeft(path.Clean(strings.TrimSuffix(strings.TrimPrefix(word, "/workspace/"), "/...")), "/")
	for strings.HasPrefix(word, "../") {
		word = word[len("../"):]
	}
	return word
}

func (r *reach) call(c shell.Call) {
	for i, word := range c {
		r.words[asPath(word)] = true
		if i > 0 && slices.Contains([]string{"cd", "-C", "--prefix", "--dir", "--cwd"}, c[i-1]) {
			r.enter(asPath(word))
		}
	}
	program := c.Program()
	if strings.Contains(c[0], "/") {
		r.execute(asPath(c[0]))
	}
	if !strings.Contains(c[0], "/") || strings.Contains(c[0], "bin/") || program == "configure" || program == "Build" {
		r.programs[program] = true
	}
	switch {
	case interpreter().MatchString(program) || program == "go" && len(c) > 1 && c[1] == "run":
		r.interpret(c)
	case slices.Contains(scriptRunners, program) || slices.Contains(ecosystem.Known().ScriptRunners, program):
		r.programs["node"], r.programs["sh"] = true, true
		for _, word := range c[1:] {
			r.packageScript(strings.TrimPrefix(word, "npm:"))
		}
	case program == "make":
		r.makefiles(c)
	}
	if program == "just" || program == "task" || program == "deno" || program == "composer" {
		r.tasks(program)
	}
}

var (
	taskFiles = map[string][]string{
		"just": {"justfile", "Justfile", ".justfile"}, "task": {"Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml"},
		"deno": {"deno.json", "deno.jsonc"}, "composer": {"composer.json"},
	}
	// taskLine matches an indented line, without what marks it as a command in any of those.
	taskLine = lazyregexp.New(`(?m)^[ \t]+(?:- +)?(?:cmd: +|"test[\w:-]*": +)?['"@-]*(.*?)['",\r]*$`)
)

// tasks follows every command of a task runner's file, as makefiles does.
func (r *reach) tasks(program string) {
	for _, dir := range r.dirs {
		for _, name := range taskFiles[program] {
			for _, m := range taskLine().FindAllStringSubmatch(r.read(path.Join(dir, name)), -1) {
				if path.Ext(name) != ".json" && path.Ext(name) != ".jsonc" || strings.Contains(m[0], `"test`) {
					r.script(m[1])
				}
			}
		}
	}
}

func (r *reach) interpret(c shell.Call) {
	for i, word := range c[1:] {
		switch flag := c[i]; {
		case strings.HasSuffix(c.Program(), "sh") && strings.HasPrefix(flag, "-") && strings.HasSuffix(flag, "c"):
			r.script(word)
		case flag == "-m":
			r.programs[word] = true
			r.execute(strings.ReplaceAll(word, ".", "/") + ".py")
			return
		case !strings.HasPrefix(word, "-") && word != "run":
			r.execute(asPath(word))
			if flag == "." || flag == "source" {
				r.sourced[asPath(word)] = true
			}
		}
	}
}

func (r *reach) execute(file string) {
	if r.executed[file] {
		return
	}
	r.executed[file] = true
	for _, dir := range r.dirs {
		text := r.read(path.Join(dir, file))
		if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(file, ".sh") || strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") {
			r.script(text)
		}
	}
}

func (r *reach) packageScript(name string) {
	if name == "t" {
		name = "test"
	}
	if r.scripts[name] || strings.HasPrefix(name, "-") {
		return
	}
	r.scripts[name] = true
	found := false
	for _, dir := range r.dirs {
		var manifest struct{ Scripts map[string]string }
		_ = bounded.JSON([]byte(r.read(path.Join(dir, "package.json"))), &manifest) // Its own tool reports a malformed one.
		for script, text := range manifest.Scripts {
			if r.runsScript(script) {
				r.script(text)
			}
			found = found || script == name
		}
	}
	if !found { // As in "yarn jest".
		r.programs[name] = true
	}
}

// recipeSyntax gives a makefile's lines as the shell gets them.
var recipeSyntax = strings.NewReplacer("\\\n", " ", "$$", "$")

func (r *reach) makefiles(c shell.Call) {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	if i := slices.Index(c, "-f"); i > 0 && i+1 < len(c) {
		names = []string{asPath(c[i+1])}
	}
	for _, dir := range r.dirs {
		for _, name := range names {
			for line := range strings.Lines(recipeSyntax.Replace(r.read(path.Join(dir, name)))) {
				_, recipe, inline := strings.Cut(line, ";")
				if strings.HasPrefix(line, "\t") {
					r.script(strings.TrimLeft(line, "\t@-+ "))
				} else if inline {
					r.script(strings.TrimLeft(recipe, "\t@-+ "))
				}
			}
		}
	}
}

func (r *reach) read(name string) string {
	content := bounded.ReadFile(r.snapshot, name, maxScript)
	return strings.TrimPrefix(string(content), "\uFEFF")
}

// endsWithAny reports whether a file's path, or an end of it, is in the set or matches a glob there.
func endsWithAny(file string, set map[string]bool) bool {
	for more := true; more; _, file, more = strings.Cut(file, "/") {
		for word := range set {
			if matches(word, file) || word == file {
				return true
			}
		}
	}
	return false
}

// runs reports whether a check executes the file. Node can be given it without its extension.
func (r *reach) runs(file string) bool {
	return endsWithAny(file, r.executed) || endsWithAny(strings.TrimSuffix(file, path.Ext(file)), r.executed)
}

func (r *reach) runsAsTest(file string) bool {
	return namedLikeTest().MatchString(path.Base(file)) && r.runs(file) ||
		(strings.HasPrefix(file, "ci/") || strings.HasPrefix(file, ".ci/")) && r.runs(file) ||
		expectation().MatchString(path.Base(file)) && endsWithAny(file, r.words)
}

var expectation = lazyregexp.New(`(?i)(^|[^a-z])(expected|golden|want)([^a-z]|$)`)

// comparison matches a line that may set a file against some output.
var comparison = lazyregexp.New(`(?m)^.*((^|[|;&(!]|\bdo|\bif|\bthen)\s*(diff|cmp)\s|\$\(cat\s).*$`)

// comparisons returns the lines of the checks' scripts that compare, if they also run code of the project.
func (r *reach) comparisons() string {
	runsProject := slices.ContainsFunc(ecosystem.Known().Builders, func(program string) bool { return r.programs[program] })
	for program := range r.executed {
		runsProject = runsProject || !namedLikeTest().MatchString(path.Base(program)) && !isTest(program)
	}
	if !runsProject {
		return ""
	}
	var lines []string
	for script := range r.followed {
		lines = append(lines, comparison().FindAllString(script, -1)...)
	}
	return strings.Join(lines, "\n")
}

// names reports whether a check gives a new file by name, or a directory that only the change brings.
func (r *reach) names(file string, snapshot fs.FS) bool {
	if isConfig(file) || r.configures(file) {
		return false
	}
	for ; file != "."; file = path.Dir(file) {
		if _, err := fs.Stat(snapshot, file); err == nil {
			return false
		}
		if slices.ContainsFunc(r.dirs, func(dir string) bool { return r.words[strings.TrimPrefix(file, dir+"/")] }) {
			return true
		}
	}
	return false
}

func (r *reach) configures(file string) bool {
	for program, globs := range settings {
		if r.programs[program] && slices.ContainsFunc(globs, func(glob string) bool { return matches(glob, path.Base(file)) }) {
			return true
		}
	}
	return false
}

// runsScript reports whether a check runs a package.json script, by its name or as a hook of another.
func (r *reach) runsScript(name string) bool {
	for glob := range r.scripts {
		if matches(glob, name) || matches("pre"+glob, name) || matches("post"+glob, name) {
			return true
		}
	}
	return false
}

func matches(glob, name string) bool {
	matched, _ := path.Match(glob, name)
	return matched
}
