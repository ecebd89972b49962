package ecosystem

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"sync"
)

// family is what the package managers of one language share. Only markers and sources are required.
type family struct {
	Traits
	// rank orders the checks of a directory that has projects of several families. Zero goes last.
	rank    int
	markers []string // File names or globs, of which a directory needs one to be a project. The first is the main manifest.
	sources []string // Extensions of its source files.

	anywhere    []string // Names of directories that tools fill, wherever they are.
	beside      []string // The same, but only beside the manifest, since a project may use the name too.
	unsearched  []string // Names of other directories that hold no project of the user's.
	otherCaches []string // Like a row's caches, but never handed on to another snapshot: builds, toolchains and browsers.
	junit       string   // A glob of the reports that its check writes.
	noJUnit     string   // Is in a check that writes none.
	bin         string   // Below the project: goes on PATH.
	env         []string
	kept        func(f found, all []found) []ToolCache // The caches that are one project's own.
	keptForAll  func(top project) []ToolCache          // Those that all its projects share.

	// These are about projects below the top.
	members       func(project) members                // Those that a project lists as its parts.
	absorbs       func(root project, below found) bool // Whether one is a part without being listed.
	leavesTests   func(project) bool                   // Whether a project's check may leave out its members' tests.
	linked        func(project) bool                   // Whether one is built on code above it, and cheap to check at every change.
	compile       func(found) string                   // The check of one that has no tests.
	packageName   func(project) string                 // What another project calls it, to depend on it.
	fetchesItself bool                                 // Its check needs no setup.

	rows []*row
}

// row is one package manager. Only name and check are required.
type row struct {
	Traits
	name string
	// signs are file names, any of which says that a project uses it. The default is the family's markers.
	signs []string
	match func(project) bool     // Decides in place of signs.
	setup func(project) []string // Shell commands.
	warm  func(project) string   // Fills caches after setup.
	// standard is for a toolchain that compiles its standard library when that is first needed.
	standard func(project) Standard
	check    func(project) string // Empty if the project has no tests to run.
	// runs are programs that its check needs, and that its setup neither provides nor would miss.
	runs []string
	// fallback is set for a way to run tests that any project may have besides its own, like a makefile. It
	// counts only where nothing else has a check. Of several, the lowest wins.
	fallback int
	// tool is set if the first setup command only provides the package manager, or its environment.
	tool   bool
	caches []string // Below the home directory: downloads, and nothing built from the project.

	family *family
}

// Traits are what the rest of Drydock asks about a language or a package manager, whatever the project uses.
type Traits struct {
	Manifests []string // Globs of file names. A change to one means that setup must run again.
	Locks     []string // Names of lock files, which are manifests too. One that gains a package from a foreign place is caught.
	Hosts     []string // Every box may download from them. Write host/path for a host that anyone can rent a part of.
	Programs  []string // Their versions on this machine shape what setup installs, so they are in a snapshot's key.

	// Regular expressions, for the commands in a project's CI files.
	Installs   []string // The first words of a command that installs dependencies.
	Checks     []string // The first words of one that builds, lints or tests.
	Publishers []string // A program that publishes when its task is named deploy, publish, release or upload.

	// For telling a change to the tests from a change to the code.
	ScriptRunners []string                         // Programs that run the scripts of a package.json.
	Builders      []string                         // Programs that run a project's code with no path to it.
	ToolFiles     []string                         // Regular expressions of paths, from any directory down, that change what a tool runs.
	ToolLines     map[string]func() *regexp.Regexp // By file name, the lines that do so.
}

var (
	families []*family
	known    = sync.OnceValue(gatherTraits)
)

// Known returns the traits of every family and row together. The caller must not change them.
func Known() Traits { return known() }

func gatherTraits() Traits {
	all := Traits{
		Programs:  []string{"go"}, // The keys of stored snapshots have it first.
		ToolLines: map[string]func() *regexp.Regexp{},
	}
	for _, f := range families {
		all.add(f.Traits)
		for _, r := range f.rows {
			all.add(r.Traits)
		}
	}
	return all
}

// IsLocked reports whether a file name is that of a main manifest which may have a lock file.
func IsLocked(name string) bool {
	return slices.ContainsFunc(families, func(f *family) bool {
		return f.markers[0] == name && slices.ContainsFunc(f.rows, func(r *row) bool { return len(r.Locks) > 0 })
	})
}

// register builds a family in. Its rows are alternatives: the first that matches a directory wins.
func register(f *family, rows ...*row) {
	f.rows = rows
	for _, r := range rows {
		r.family = f
	}
	families = append(families, f)
	slices.SortStableFunc(families, func(a, b *family) int { return cmp.Compare(cmp.Or(a.rank, math.MaxInt), cmp.Or(b.rank, math.MaxInt)) })
}

func (t *Traits) add(more Traits) {
	t.Manifests = append(append(t.Manifests, more.Manifests...), more.Locks...)
	t.Locks = append(t.Locks, more.Locks...)
	t.Hosts = append(t.Hosts, more.Hosts...)
	t.Programs = appendNew(t.Programs, more.Programs)
	t.Installs = append(t.Installs, more.Installs...)
	t.Checks = append(t.Checks, more.Checks...)
	t.Publishers = append(t.Publishers, more.Publishers...)
	t.ScriptRunners = append(t.ScriptRunners, more.ScriptRunners...)
	t.Builders = append(t.Builders, more.Builders...)
	t.ToolFiles = append(t.ToolFiles, more.ToolFiles...)
	maps.Copy(t.ToolLines, more.ToolLines)
}

func (r *row) matches(p project) bool {
	switch {
	case r.match != nil:
		return r.match(p)
	case r.signs != nil:
		return p.has(r.signs...)
	}
	return p.has(r.family.markers...)
}

func (r *row) steps(p project) []string {
	if r.setup == nil {
		return nil
	}
	return r.setup(p)
}

// isLanguage tells a family that has its own source files from one that only runs the code of others.
func (f *family) isLanguage() bool {
	return slices.ContainsFunc(f.rows, func(r *row) bool { return r.fallback == 0 })
}

// row returns the family's package manager of that name, or nil.
func (f *family) row(name string) *row {
	if i := slices.IndexFunc(f.rows, func(r *row) bool { return r.name == name }); i >= 0 {
		return f.rows[i]
	}
	return nil
}
