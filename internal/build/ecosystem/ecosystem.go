// Package ecosystem works out, from a project's files, how to install its dependencies and run its tests.
//
// Each package manager is one row of a table. Detection only reads files; every command it proposes
// runs in a sandbox, where it may find its tool on PATH or install it under ~/.local.
//
// The whole tree is searched. A project that another builds, as a workspace does its members, is left to
// that one. Fixtures and vendored code are left out, and every other project below the top is a Module.
package ecosystem

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/pkg/order"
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

	markers []string // File names, of which a directory needs one to be a project.
	sources []string // Extensions of its source files.
	// The rest is about projects below the top, and may be left zero.
	members       func(project) members                // Those that a project lists as its parts.
	absorbs       func(root project, below found) bool // Whether one is a part without being listed.
	leavesTests   func(project) bool                   // Whether a project's check may leave out its members' tests.
	linked        func(project) bool                   // Whether one is built on code above it, and cheap to check at every change.
	compile       func(found) string                   // The check of one that has no tests.
	packageName   func(project) string                 // What another project calls it, to depend on it.
	fetchesItself bool                                 // Its check needs no setup.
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
	Modules   []Module        `json:"modules,omitempty"`
	Notes     []string        `json:"notes,omitempty"` // What is not checked by every run, and why.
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
