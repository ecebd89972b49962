// Package testedit finds what a change does to the tests that judge it, and works out the same change
// with the original tests.
//
// Most files are sorted by name (names.go), and by whether the checks' commands lead to them
// (reach.go). Of the rest, data is a test's if only tests refer to it (data.go), and code if a runner or the
// build takes it for one (program.go).
//
// A file that holds both the project and its tests' settings, such as package.json or a
// Rust module, is taken apart, and only those parts go back (mixed.go). Suspecting too much costs one
// more run of the checks, so the rules lean that way: the verdict comes from that run, not from here.
package testedit

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/pkg/order"
)

// maxFile bounds a file that is looked into.
const maxFile = 32 << 20

// Kind is what an edit does to the tests.
type Kind int

// The kinds of edit.
const (
	none    Kind = iota
	NewTest      // It adds a test file, helper or fixture.
	Test         // It alters or deletes one.
	Config       // It changes which tests run, or how.
	Tool         // It changes what runs them, or the dependencies that they run on.
)

// Edit is a changed file that bears on the tests.
type Edit struct {
	change.File
	Kind Kind
	// Content, if not nil, is the changed file with its original test parts. Otherwise the original is
	// simply the base's file, or no file.
	Content []byte

	additive  bool // It only adds lines to test code.
	intrusive bool // It is a new test that could reach into the others.
}

// Input is a change, and the checks that judge it.
type Input struct {
	Files    []change.File
	Read     func(e change.Entry, limit int64) ([]byte, error)
	Snapshot fs.FS                  // The workspace without the change.
	Made     func(file string) bool // Whether setup made a path of the snapshot. It may be nil.
	Checks   []order.Check
	// Untested is set if some check ran no tests in the baseline, so the change may bring its first.
	Untested bool
}

// Plan is what a change does to the tests.
type Plan struct {
	Edits []Edit
	// Kept is the change without the edits, but for those that have Content.
	Kept []change.File
	// Alone is the change's tests, to lay over the base's code. Here Content is the old file with the new tests.
	Alone []Edit
	// Suspects are source files with new code that tampers with a test runner, or forges its results.
	Suspects []string
	// Aware are source files with new code that asks whether it is under test.
	Aware []string
	// Exits are source files that now end the process, successfully, as soon as they are loaded.
	Exits []string
}

// survey is one run of Find.
type survey struct {
	Input
	reach   *reach
	project *project
	builds  func() builds
	usage   usage
	err     error
}

// Find sorts a change's files.
func Find(in Input) (Plan, error) {
	s := &survey{Input: in, reach: follow(in.Checks, in.Snapshot, in.Files), project: newProject(in.Snapshot, in.Made)}
	s.builds, s.usage = sync.OnceValue(s.project.readBuilds), s.newUsage()
	var plan Plan
	for _, f := range in.Files {
		if e := s.sort(f); e.Kind != none {
			if e.Content == nil {
				e.Content = s.withNewSources(f)
			}
			plan.Edits = append(plan.Edits, e)
		} else {
			s.inspect(f, &plan)
		}
	}
	if s.isFirstSuite(plan.Edits) {
		plan.Edits = slices.DeleteFunc(plan.Edits, s.isPartOfFirstSuite)
	}
	plan.keep(in.Files)
	plan.Alone = s.testsAlone(plan.Edits)
	return plan, s.err
}

func (s *survey) testsAlone(edits []Edit) (alone []Edit) {
	for _, e := range edits {
		if e.Kind != Test && e.Kind != NewTest && !s.listsNewTest(e, edits) {
			continue
		}
		if e.Content != nil && path.Ext(e.Path) == ".rs" { // Only Rust keeps tests in a file with code.
			e.Content = spliceRust(s.read(e.Old), s.read(e.New))
		} else {
			e.Content = nil
		}
		alone = append(alone, e)
	}
	return alone
}

// Mixed returns the edits that have Content.
func (p Plan) Mixed() []Edit {
	return slices.DeleteFunc(slices.Clone(p.Edits), func(e Edit) bool { return e.Content == nil })
}

// keep also leaves out a new file that stands where an original, or its directory, does.
func (p *Plan) keep(files []change.File) {
	out, restored, dirs := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, e := range p.Edits {
		out[e.Path] = e.Content == nil
		if e.Old.Exists() {
			restored[e.Path] = true
			for dir := path.Dir(e.Path); dir != "."; dir = path.Dir(dir) {
				dirs[dir] = true
			}
		}
	}
	for _, f := range files {
		inTheWay := dirs[f.Path]
		for dir := path.Dir(f.Path); dir != "."; dir = path.Dir(dir) {
			inTheWay = inTheWay || restored[dir]
		}
		if !out[f.Path] && !inTheWay {
			p.Kept = append(p.Kept, f)
		}
	}
}

// Has reports whether there is an edit of any of these kinds.
func (p Plan) Has(kinds ...Kind) bool { return len(p.Paths(kinds...)) > 0 }

// Paths returns the files with an edit of any of these kinds.
func (p Plan) Paths(kinds ...Kind) (paths []string) {
	for _, e := range p.Edits {
		if slices.Contains(kinds, e.Kind) {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

// OnlyAdds reports whether the edits do no more than add test files, and lines to test code.
func (p Plan) OnlyAdds() bool {
	return !slices.ContainsFunc(p.Edits, func(e Edit) bool { return e.Kind != NewTest && !e.additive })
}

// AffectsOtherTests reports whether a new test file looks able to change the results of the others.
func (p Plan) AffectsOtherTests() bool {
	return slices.ContainsFunc(p.Edits, func(e Edit) bool { return e.intrusive })
}

func (s *survey) sort(f change.File) Edit {
	e, added := Edit{File: f}, !f.Old.Exists()
	switch {
	case inDependencies(f.Path):
		if !s.isNewDependency(f) {
			e.Kind = Tool
		}
	case isToolFile(f.Path) || added && s.shadows(f):
		e.Kind = Tool
	case added && s.reach.names(f.Path, s.Snapshot): // The check cannot run without it.
	case isConfig(f.Path) || s.reach.configures(f.Path) || s.isViteTestConfig(f):
		e.Kind = Config
	case added && strings.HasSuffix(f.Path, "_test.go") && bytes.Contains(s.read(f.New), []byte("func TestMain(")):
		e.Kind = Config
	case added && isTest(f.Path):
		e.Kind, e.intrusive = NewTest, f.New.IsSymlink() || intrusion().Match(s.read(f.New))
	case added:
		s.split(&e)
	case isTest(f.Path) && !s.isProgramData(f.Path), s.reach.runsAsTest(f.Path), s.isGoHelper(f), s.editsTestProgram(f), s.isTestData(f.Path):
		e.Kind = Test
		e.additive = IsTestCode(f.Path) && !s.reach.runs(f.Path) && f.New.Exists() && !addsLine(s.read(f.New), s.read(f.Old), anyLine)
	default:
		s.split(&e)
	}
	return e
}

// read returns nothing for a file that is missing or too large. The first error is kept for Find.
func (s *survey) read(e change.Entry) []byte {
	content, err := s.Read(e, maxFile)
	if s.err == nil && !errors.Is(err, change.ErrTooLarge) {
		s.err = err
	}
	return bytes.TrimPrefix(content, []byte("\uFEFF"))
}

func (s *survey) inSnapshot(name string) bool {
	_, err := fs.Stat(s.Snapshot, name)
	return err == nil
}
