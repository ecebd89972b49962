// Package ecosystem works out, from a project's files, how to install its dependencies and run its tests.
//
// Each package manager is one row of a table. Detection only reads files; every command it proposes
// runs in a sandbox, where it may find its tool on PATH or install it under ~/.local.
package ecosystem

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/sandbox"
)

const maxManifest = 8 << 20

// row is one package manager.
type row struct {
	name string
	// family groups the rows that are alternatives. The first that matches a directory wins.
	family *family
	match  func(project) bool
	setup  func(project) []string
	warm   func(project) string // May be nil.
	check  func(project) string // Empty if the project has no tests to run.
	// tool is set if the first setup command only provides the package manager, or its environment.
	tool   bool
	caches []string // Below the home directory: downloads, and nothing built from the project.
}

// family is what the package managers of one language share.
type family struct {
	manifests []string // Globs of file names. A change to one means that setup must run again.
	anywhere  []string // Names of directories that tools fill, wherever they are.
	beside    []string // The same, but only beside the manifest, since a project may use the name too.
	junit     string
	bin       string // Below the project: goes on PATH.
	env       []string
}

// Plan is what was detected.
type Plan struct {
	Names     []string        `json:"names"`
	Setup     []order.Command `json:"setup"`
	Tools     []order.Command `json:"tools"` // The part of Setup that any other setup needs too.
	Warm      []order.Command `json:"warm"`  // Run once after Setup. They only fill caches that are safe when stale.
	Checks    []order.Check   `json:"checks"`
	Generated []string        `json:"generated"` // Globs of directories that are never part of a change.
	Path      []string        `json:"path"`      // Goes before the sandbox's PATH.
	Env       []string        `json:"env"`
	Caches    []string        `json:"caches"`
}

// Detect looks at the top of a workspace and at the given directories. If none of them is a project,
// it looks one level down, as for a repository with backend/ and frontend/.
func Detect(workspace fs.FS, dirs []string) Plan {
	plan := Plan{Path: []string{sandbox.Home + "/.local/bin"}}
	for _, f := range families() {
		for _, name := range f.anywhere {
			plan.Generated = append(plan.Generated, "**/"+name)
		}
	}
	atTop := plan.add(project{workspace, "."}, nil)
	if len(atTop) == 0 && len(dirs) == 0 {
		entries, _ := fs.ReadDir(workspace, ".")
		for _, e := range entries {
			if name := e.Name(); e.IsDir() && !strings.HasPrefix(name, ".") && !slices.Contains(notProjects, name) {
				dirs = append(dirs, name)
			}
		}
	}
	for _, dir := range dirs {
		plan.add(project{workspace, dir}, atTop)
	}
	return plan
}

var notProjects = []string{"node_modules", "vendor", "third_party", "examples", "example", "docs", "testdata", "fixtures", "test", "tests"}

// add detects the projects in one directory. A family found at the top covers the whole tree, as a
// workspace of packages does.
func (plan *Plan) add(p project, covered []*family) (found []*family) {
	for _, r := range table {
		if slices.Contains(covered, r.family) || slices.Contains(found, r.family) || !r.match(p) {
			continue
		}
		found = append(found, r.family)
		name := path.Join(p.dir, r.name)
		plan.Names, plan.Caches, plan.Env = append(plan.Names, name), append(plan.Caches, r.caches...), append(plan.Env, r.family.env...)
		for i, script := range r.setup(p) {
			if plan.Setup = append(plan.Setup, p.command(script)); i == 0 && r.tool {
				plan.Tools = append(plan.Tools, p.command(script))
			}
		}
		if r.warm != nil {
			plan.Warm = append(plan.Warm, p.command(r.warm(p)))
		}
		if script := r.check(p); script != "" {
			check := order.Check{Name: name, Command: p.command(script)}
			if r.family.junit != "" && !strings.Contains(script, "-m unittest") { // It writes no report.
				check.JUnit = p.glob(r.family.junit)
			}
			plan.Checks = append(plan.Checks, check)
		}
		for _, dir := range r.family.beside {
			plan.Generated = append(plan.Generated, p.glob(dir))
		}
		if r.family.bin != "" && !strings.Contains(p.dir, ":") {
			plan.Path = append(plan.Path, path.Join(sandbox.Workspace, p.dir, r.family.bin))
		}
	}
	return found
}

// IsManifest reports whether a file, in any ecosystem, says which dependencies to install or how.
func IsManifest(file string) bool {
	for _, f := range families() {
		for _, glob := range f.manifests {
			if order.Matches([]string{"**/" + glob}, file) {
				return true
			}
		}
	}
	return false
}

// Caches lists the directories below the home directory that do no harm when they are stale: what they
// hold is named by its version or its content.
func Caches() []string {
	caches := slices.Clone(otherCaches)
	for _, r := range table {
		caches = append(caches, r.caches...)
	}
	slices.Sort(caches)
	return slices.Compact(caches)
}

func families() []*family {
	var all []*family
	for _, r := range table {
		if !slices.Contains(all, r.family) {
			all = append(all, r.family)
		}
	}
	return all
}

// project is one directory of a workspace.
type project struct {
	workspace fs.FS
	dir       string
}

// has reports whether any of the names exists.
func (p project) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := fs.Stat(p.workspace, path.Join(p.dir, name))
		return err == nil
	})
}

// read returns nothing for a file that is missing, unreadable or too large: its own tool will say so.
func (p project) read(name string) []byte {
	name = path.Join(p.dir, name)
	if info, err := fs.Stat(p.workspace, name); err != nil || !info.Mode().IsRegular() || info.Size() > maxManifest {
		return nil
	}
	content, _ := fs.ReadFile(p.workspace, name)
	return bytes.TrimPrefix(content, []byte("\uFEFF"))
}

func (p project) contains(name, text string) bool { return bytes.Contains(p.read(name), []byte(text)) }

func (p project) command(script string) order.Command {
	if p.dir == "." {
		return order.Shell(script)
	}
	return order.Shell("cd " + shellquote.Join("./"+p.dir) + " || exit; " + script)
}

func (p project) glob(pattern string) string { return path.Join(order.Literal(p.dir), pattern) }

func when(names ...string) func(project) bool {
	return func(p project) bool { return p.has(names...) }
}

// either picks by whether the project has a file, such as its lock file.
func (p project) either(name, with, without string) string {
	if p.has(name) {
		return with
	}
	return without
}
