// Package ecosystem works out, from a project's files, how to install its dependencies and run its tests.
//
// Each language is one file, which registers its family and a row for each of its package managers.
// Other packages learn of them through Known. Detection only reads files; every command it proposes
// runs in a sandbox, where it may find its tool on PATH or install it under ~/.local.
//
// The whole tree is searched. A project that another builds, as a workspace does its members, is left to
// that one. Fixtures and vendored code are left out, and every other project below the top is a Module. A makefile
// and its like count only where nothing else runs the tests (fallback.go).
package ecosystem

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/pkg/order"
)

const maxManifest = 8 << 20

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
	Kept      []ToolCache     `json:"kept,omitempty"`
	Standard  []Standard      `json:"standard,omitempty"`
	Programs  []string        `json:"programs,omitempty"` // What the required checks cannot run without.
	Modules   []Module        `json:"modules,omitempty"`
	Notes     []string        `json:"notes,omitempty"` // What is not checked by every run, and why.
}

// IsManifest reports whether a file, in any ecosystem, says which dependencies to install or how.
func IsManifest(file string) bool {
	return slices.ContainsFunc(Known().Manifests, func(glob string) bool { return order.Matches([]string{"**/" + glob}, file) })
}

// Caches lists the directories below the home directory that do no harm when they are stale: what they
// hold is named by its version or its content.
func Caches() []string {
	var caches []string
	for _, f := range families {
		caches = append(caches, f.otherCaches...)
		for _, r := range f.rows {
			caches = append(caches, r.caches...)
		}
	}
	slices.Sort(caches)
	return slices.Compact(caches)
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
	content := bounded.ReadFile(p.workspace, path.Join(p.dir, name), maxManifest)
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

// either picks by whether the project has a file, such as its lock file.
func (p project) either(name, with, without string) string {
	if p.has(name) {
		return with
	}
	return without
}
