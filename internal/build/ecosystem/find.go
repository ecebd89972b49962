package ecosystem

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// place is what the directories above a module say about it. A later one outranks an earlier one.
type place int

const (
	proper  place = iota
	aside         // It goes with the product, and often needs more than the product does: an example, a docs site, a tool.
	inTests       // It is a test directory, or just below one.
	fixture       // It is data for tests, or a template.
	foreign       // It is someone else's code.
)

var places = map[place][]string{
	aside: {"example", "examples", "sample", "samples", "demo", "demos", "tutorial", "tutorials", "playground", "doc", "docs", "website",
		"tools", "mocks", "hack", "scripts", "bench", "benches", "benchmark", "benchmarks", "fuzz", "android", "ios", "build", "dist", "out", "target"},
	inTests: {"test", "tests", "spec", "e2e", "integration-test", "integration-tests", "integration_tests"},
	fixture: {"testdata", "test-data", "test_data", "fixture", "fixtures", "test-fixtures", "test_fixtures", "snapshots", "template", "templates"},
	foreign: {"vendor", "vendored", "third_party", "third-party", "thirdparty", "3rdparty", "bower_components"},
}

func placeOf(dir string) place {
	at, names := proper, strings.Split(dir, "/")
	for i, name := range names {
		name = strings.ToLower(name)
		for p, known := range places {
			if !slices.Contains(known, strings.Trim(name, "_")) {
				continue
			}
			if p == inTests && i < len(names)-2 {
				p = fixture
			}
			at = max(at, p)
		}
		switch {
		case strings.Contains(name, "{{"), strings.HasPrefix(name, "template-"): // What a generator of projects copies.
			at = max(at, fixture)
		case name == "it" && i > 0 && names[i-1] == "src": // The builds that test a Maven plugin.
			at = max(at, fixture)
		case name != "." && strings.ContainsAny(name[:1], "._"):
			at = max(at, aside)
		}
	}
	return at
}

// found is a directory that one package manager takes for a project.
type found struct {
	project
	row   *row
	place place
}

func (f found) name() string { return path.Join(f.dir, f.row.name) }

// holds reports whether a path lies below the directory.
func (p project) holds(file string) bool {
	return p.dir == "." && file != "." || strings.HasPrefix(file, p.dir+"/")
}

// findAll returns every project of a workspace, the shallowest first, and the directories that it could
// not read. It follows no links, and stays out of what package managers fill.
func findAll(workspace fs.FS) (all []found, unreadable []string) {
	type visit struct {
		dir         string
		inSubmodule bool
	}
	filled := filledDirs()
	for queue := []visit{{dir: "."}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		entries, err := fs.ReadDir(workspace, at.dir)
		if err != nil {
			unreadable = append(unreadable, at.dir)
		}
		has := func(names ...string) bool {
			return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return matchesAny(names, e.Name()) })
		}
		if has("pyvenv.cfg", "CACHEDIR.TAG") && at.dir != "." {
			continue
		}
		at.inSubmodule = at.inSubmodule || at.dir != "." && has(".git")
		for _, f := range families {
			if at.dir == "." || has(f.markers...) { // At the top, tests are looked for even without a manifest.
				all = append(all, f.projectIn(project{workspace, at.dir}, at.inSubmodule)...)
			}
		}
		for _, e := range entries {
			if e.IsDir() && !slices.Contains(filled, e.Name()) {
				queue = append(queue, visit{path.Join(at.dir, e.Name()), at.inSubmodule})
			}
		}
	}
	return all, unreadable
}

func filledDirs() []string {
	filled := []string{".git"}
	for _, f := range families {
		filled = slices.Concat(filled, f.anywhere, f.unsearched)
	}
	return filled
}

// projectIn returns the directory as a project of the family's first row that matches, if any does.
func (f *family) projectIn(p project, inSubmodule bool) []found {
	i := slices.IndexFunc(f.rows, func(r *row) bool { return r.matches(p) })
	switch {
	case i < 0:
		return nil
	case inSubmodule:
		return []found{{p, f.rows[i], foreign}}
	}
	return []found{{p, f.rows[i], placeOf(p.dir)}}
}
