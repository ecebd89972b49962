package change

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/sandbox"
)

// Why a directory is left out.
const (
	generatedByTools = "a directory that tools fill"
	nestedCheckout   = "a git checkout of its own"
	cmakeBuild       = "CMake's build directory"
	pythonPackages   = "packages that pip installed"
)

// scratchKinds tell a tool's directory, whatever it is called, by the files that the tool leaves in it.
var scratchKinds = []struct {
	reason  string
	markers []string // It has all of them.
}{
	{"a virtual environment", []string{venvConfig, venvPython}},
	{"a conda environment", []string{"conda-meta/history"}},
	{"a tool's cache", []string{"CACHEDIR.TAG"}},
	{"Go's build cache", []string{"trim.txt", "README"}},
	{"npm's cache", []string{"_update-notifier-last-checked"}},
	{"packages that npm installed", []string{".package-lock.json"}},
	{"packages that pnpm installed", []string{".modules.yaml"}},
	{"packages that Yarn installed", []string{".yarn-integrity"}},
	{cmakeBuild, []string{"CMakeCache.txt", "CMakeFiles/cmake.check_cache"}},
	{"CMake's own files", []string{"cmake.check_cache"}},
	{"Meson's build directory", []string{"meson-private/coredata.dat"}},
	{"metadata that setuptools made", []string{"PKG-INFO", "SOURCES.txt"}},
	{nestedCheckout, []string{".git"}}, // A linked worktree's, or a submodule's.
	// One that has no index was only initialized, as some scaffolding tools do, and its files are the work.
	{nestedCheckout, []string{".git/index"}},
}

// DecidesWhatIsTracked reports whether a file has a say in which others git would see.
func DecidesWhatIsTracked(name string) bool {
	if path.Base(name) == ignoreFile || pipTarget(name) != "" || strings.HasSuffix(name, pipRecord) {
		return true
	}
	for _, kind := range scratchKinds {
		for _, marker := range kind.markers {
			if strings.HasSuffix("/"+name, "/"+marker) {
				return true
			}
		}
	}
	return false
}

// pipTarget returns the directory that pip has installed in, if this is its note of having done so.
func pipTarget(name string) string {
	if !strings.HasSuffix(name, ".dist-info/INSTALLER") {
		return ""
	}
	return path.Dir(path.Dir(name))
}

// scratchDir is a directory that is left out whole. The zero scratchDir is none.
type scratchDir struct {
	path, reason string
	// swept says that the tool's own files are staged, as by git add -A, so no staged file was picked out.
	swept bool
}

// survey notes what the box has written, for scratchOf.
func (c *capture) survey(entries []sandbox.Entry) {
	for _, e := range entries {
		c.written[e.Path] = e
		if dir := pipTarget(e.Path); dir != "" && e.Kind == sandbox.File {
			c.pipTargets[dir] = e.Path
		}
	}
}

// has reports whether the box has a file or a symbolic link.
func (c *capture) has(name string) bool {
	if e, written := c.written[name]; written {
		return e.Kind == sandbox.File || e.Kind == sandbox.Symlink
	}
	info := c.snapshot.stat(name)
	return info != nil && !info.IsDir()
}

// scratchOf returns the scratch directory that dir is, or is in. One that the base has is never scratch.
func (c *capture) scratchOf(dir string) (scratchDir, error) {
	if found, known := c.scratch[dir]; known {
		return found, nil
	}
	found, err := c.scratchOf(path.Dir(dir))
	if err != nil {
		return found, err
	}
	if found.path == "" {
		e, err := c.objects.entry(dir)
		if err != nil {
			return found, err
		}
		if e.Mode != modeDirectory {
			found = c.recognize(dir)
		}
	}
	c.scratch[dir] = found
	return found, nil
}

func (c *capture) recognize(dir string) scratchDir {
	if slices.ContainsFunc(c.rules.Generated, func(glob string) bool { return doublestar.MatchUnvalidated(glob, dir) }) {
		return scratchDir{path: dir, reason: generatedByTools}
	}
	if c.rules.FilesOnly {
		return scratchDir{}
	}
	for _, kind := range scratchKinds {
		if kind.reason == cmakeBuild && c.has(dir+"/CMakeLists.txt") {
			continue // It was built among its sources.
		}
		if !slices.ContainsFunc(kind.markers, func(marker string) bool { return !c.has(dir + "/" + marker) }) {
			return scratchDir{path: dir, reason: kind.reason, swept: c.staged[dir+"/"+kind.markers[0]]}
		}
	}
	// A project may vendor such packages, and then the agent adds them.
	if note := c.pipTargets[dir]; note != "" && !c.staged[note] {
		return scratchDir{path: dir, reason: pythonPackages}
	}
	return scratchDir{}
}
