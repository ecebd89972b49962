// Package parts divides a check by the packages of a monorepo, and says which parts a change cannot matter to.
//
// In a baseline each part runs alone, and what it opens is observed. A change is then checked only by the
// parts that it may reach; the others' results stand. Running is always right, so any doubt counts as a reason to.
package parts

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/testreport"
)

const (
	// A change with more paths than maxTouches is taken to reach every part.
	maxTouches = 500
	// maxSearched bounds a file that is searched for the names of others.
	maxSearched = 4 << 20
)

// Part is some of a check, as it ran in a baseline.
type Part struct {
	Dirs   []string          `json:"dirs,omitempty"`  // Of its packages. Empty for a check that is not divided.
	Inputs sandbox.Inputs    `json:"inputs,omitzero"` // Whole only if it passed.
	Report testreport.Report `json:"report,omitzero"`
	// Scanned is the directories of other packages that its package manager lists, in search of manifests.
	Scanned []string `json:"scanned,omitempty"`
}

// owns reports whether a path is in one of the part's packages. That at the top has no directory of its own.
func (p Part) owns(file string) bool {
	return slices.ContainsFunc(p.Dirs, func(dir string) bool { return file == dir || strings.HasPrefix(file, dir+"/") })
}

// SetApart moves what the package manager lists on its own from the part's inputs to Scanned.
func (p *Part) SetApart(scanned []string) {
	isScanned := set.Of(scanned)
	p.Inputs.Listed = slices.DeleteFunc(p.Inputs.Listed, func(dir string) bool {
		isForeign := isScanned[dir] && !p.owns(dir) && !slices.Contains(p.Dirs, ".")
		if isForeign {
			p.Scanned = append(p.Scanned, dir)
		}
		return isForeign
	})
}

// NoteWritten has a part run every time if files were written in its packages, or in one whose files it opens. It returns
// those that were written elsewhere.
func NoteWritten(all []*Part, written []string) (elsewhere []string) {
	elsewhere = slices.Clone(written)
	var writers Part
	for _, p := range all {
		if slices.ContainsFunc(written, p.owns) {
			writers.Dirs, elsewhere = append(writers.Dirs, p.Dirs...), slices.DeleteFunc(elsewhere, p.owns)
		}
	}
	isAWriters := func(file string) bool { return writers.owns(file) && !ecosystem.IsManifest(file) }
	for _, p := range all {
		if slices.ContainsFunc(p.Dirs, writers.owns) || slices.ContainsFunc(p.Inputs.Opened, isAWriters) {
			p.Inputs, p.Scanned = sandbox.Inputs{}, nil
		}
	}
	return elsewhere
}

// Unreached returns the parts that none of the touches can matter to. workspace has the files that they opened.
func Unreached(all []Part, touches []setup.Touch, workspace fs.FS) []Part {
	if len(touches) > maxTouches {
		return nil
	}
	r := reach{touches: touches, workspace: workspace, probes: map[string]bool{}}
	return slices.DeleteFunc(slices.Clone(all), r.reaches)
}

type reach struct {
	touches   []setup.Touch
	workspace fs.FS
	probes    map[string]bool // By file, whether it names one that is touched.
}

func (r reach) reaches(p Part) bool {
	if !p.Inputs.Whole {
		return true
	}
	seen := seenBy(p)
	return slices.ContainsFunc(r.touches, seen.mayInclude) || slices.ContainsFunc(p.Inputs.Opened, r.mayProbe)
}

// seen is what a part was observed to use.
type seen struct {
	listed  map[string]bool
	scanned map[string]bool
	stems   map[string]bool // Of the files that it opened, since a rule may relate one to another by its date.
	around  map[string]bool // The directories in or below which it opened more than a manifest.
}

func seenBy(p Part) seen {
	s := seen{listed: set.Of(p.Inputs.Listed), scanned: set.Of(p.Scanned), stems: map[string]bool{}, around: map[string]bool{}}
	for _, file := range p.Inputs.Opened {
		s.stems[setup.Stem(file)] = true
		if ecosystem.IsManifest(file) { // A package manager reads those of all packages.
			continue
		}
		for dir := path.Dir(file); !s.around[dir]; dir = path.Dir(dir) {
			s.around[dir] = true
		}
	}
	return s
}

// mayInclude allows for what cannot be observed: a stat, and a look-up that fails. So a file counts as used if its
// directory was listed, and a new one wherever a tool could look for a module or its settings.
func (s seen) mayInclude(t setup.Touch) bool {
	switch {
	case t.Added != "":
		dir := path.Dir(t.Added)
		return s.listed[dir] || s.scanned[dir] || s.around[dir]
	case t.Reshaped: // It may have been a link on the way to anything.
		return true
	}
	return s.stems[setup.Stem(t.Path)] || s.listed[path.Dir(t.Path)]
}

// mayProbe reports whether a file has the words of a path from itself to one that is touched.
func (r reach) mayProbe(file string) bool {
	probes, known := r.probes[file]
	if known || ecosystem.IsManifest(file) {
		return probes
	}
	text := bounded.ReadFile(r.workspace, file, maxSearched)
	probes = slices.ContainsFunc(r.touches, func(t setup.Touch) bool {
		return hasAll(text, way(file, t.Path)) || t.Added != "" && hasAll(text, way(file, t.Added))
	})
	r.probes[file] = probes
	return probes
}

// way returns the names in the path to a file, less those of the directories that it shares with another.
func way(from, to string) []string {
	shared, names := strings.Split(from, "/"), strings.Split(to, "/")
	for len(shared) > 1 && len(names) > 1 && shared[0] == names[0] {
		shared, names = shared[1:], names[1:]
	}
	return names
}

func hasAll(text []byte, names []string) bool {
	for _, name := range slices.Backward(names) {
		if !hasWord(text, name) {
			return false
		}
	}
	return true
}

func hasWord(text []byte, word string) bool {
	isLetter := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' || text[i] >= '0' && text[i] <= '9')
	}
	for from := 0; ; {
		i := bytes.Index(text[from:], []byte(word))
		if i < 0 {
			return false
		}
		if start := from + i; !isLetter(start-1) && !isLetter(start+len(word)) {
			return true
		}
		from += i + 1
	}
}
