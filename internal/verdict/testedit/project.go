package testedit

import (
	"bytes"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	sourceName = lazyregexp.New(`\.(go|py|pyx|[cm]?[jt]sx?|vue|svelte|coffee|rb|rs|sh|bash|bats|c|cc|cpp|cxx|h|hh|hpp|hxx|inc|m|mm|java|kt|scala|groovy|clj|cs|fs|php|swift|dart|exs?|erl|hs|ml|lua|p[lm]|t|r|R|jl|zig|nim|tcl)$`)
	buildName  = lazyregexp.New(`^((GNUm|M|m)akefile(\.\w+)?|CMakeLists\.txt|meson\.build|BUILD(\.bazel)?|.*\.(mk|cmake))$`)
	// asideDir holds code that is neither the program nor its tests.
	asideDir = lazyregexp.New(`(?i)(^|/)[_.]?(tools?|scripts?|bench(marks?)?|examples?|docs?|fuzz|github)/`)
	// startsCode matches ways to use a project's code that name none of its files.
	startsCode = lazyregexp.New(`['"]\.\.?/?['"]|\b(exec|spawn|subprocess|system|popen|Command|fetch|make|cargo)`)
)

// project is the base's files, which are listed and read only as far as a change makes that necessary.
type project struct {
	snapshot fs.FS
	layout   func() layout
	used     map[string][]string // What someUsedBy returned.
}

// layout is the base's code, sorted by name alone.
type layout struct {
	tests, program, builds []string
	modules                map[string][]string // The program's files, by their stems and the names of their directories.
	beside                 map[string][]string // The same, by directory.
}

// newProject leaves out what made reports to be setup's work. It may be nil.
func newProject(snapshot fs.FS, made func(string) bool) *project {
	return &project{snapshot: snapshot, used: map[string][]string{}, layout: sync.OnceValue(func() layout {
		l := layout{modules: map[string][]string{}, beside: map[string][]string{}}
		_ = fs.WalkDir(snapshot, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && (entry.Name() == ".git" || inDependencies(entry.Name()) || made != nil && made(name)):
				return fs.SkipDir
			case entry.Type().IsRegular():
				l.add(name, sourceName().MatchString(name) || isScript(snapshot, name))
			}
			return nil
		})
		return l
	})}
}

// isScript finds programs with no extension.
func isScript(snapshot fs.FS, name string) bool {
	return path.Ext(name) == "" && bytes.HasPrefix(bounded.ReadFile(snapshot, name, maxScript), []byte("#!"))
}

func (l *layout) add(file string, isCode bool) {
	switch {
	case buildName().MatchString(path.Base(file)):
		l.builds = append(l.builds, file)
	case !isCode:
	case isTest(file) || path.Base(file) == "conftest.py":
		l.tests = append(l.tests, file)
	case isConfig(file):
	case !asideDir().MatchString(file):
		l.program = append(l.program, file)
		l.beside[path.Dir(file)] = append(l.beside[path.Dir(file)], file)
		for _, name := range modulesOf(file) {
			l.modules[name] = append(l.modules[name], file)
		}
	}
}

// modulesOf returns the names by which other code could refer to a file.
func modulesOf(file string) []string {
	return strings.Split(strings.TrimSuffix(file, path.Ext(file)), "/")
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// raw returns a regular file's content, or nothing.
func (p *project) raw(file string) string {
	return string(bounded.ReadFile(p.snapshot, file, maxFile))
}

// code returns a file without the lines that are comments.
func (p *project) code(file string) string { return withoutComments(p.raw(file)) }

// testCode and programCode return the parts of a file that are for each. Only a Rust file has both.
func (p *project) testCode(file string) string {
	if path.Ext(file) != ".rs" || isTest(file) {
		return p.code(file)
	}
	var tests strings.Builder
	writeRustTests(&tests, []byte(p.raw(file)))
	return withoutComments(tests.String())
}

func (p *project) programCode(file string) string {
	if path.Ext(file) != ".rs" {
		return p.code(file)
	}
	var code strings.Builder
	writeRustCode(&code, []byte(p.raw(file)))
	return withoutComments(code.String())
}

func withoutComments(text string) string {
	var code strings.Builder
	for line := range strings.Lines(text) {
		if !isComment(strings.TrimSpace(line)) {
			code.WriteString(line)
		}
	}
	return code.String()
}

// isComment knows that #include, //go:embed and *p are code.
func isComment(line string) bool {
	first, _, _ := strings.Cut(line, " ")
	return first == "#" || first == "*" || strings.HasPrefix(first, "/*") || strings.HasPrefix(first, "//") && first != "//go:embed"
}

// exercises reports whether a file may use code of the program, other than that in besides.
func (p *project) exercises(file, besides string) bool {
	used, known := p.used[file]
	if !known {
		used = p.someUsedBy(file)
		p.used[file] = used
	}
	return slices.ContainsFunc(used, func(other string) bool { return other != besides })
}

// someUsedBy returns two of the program's files that a file may use, or as many as there are. A name
// that no file has stands for code that cannot be told.
func (p *project) someUsedBy(file string) (used []string) {
	l, text := p.layout(), p.code(file)
	add := func(files []string) {
		for _, other := range files[:min(len(files), 3)] {
			if other != file && len(used) < 2 && !slices.Contains(used, other) {
				used = append(used, other)
			}
		}
	}
	if sharesNamespace(file) {
		add(l.beside[path.Dir(file)])
	}
	for word := range wordsOf(text) {
		add(l.modules[word])
	}
	if len(used) < 2 && (startsCode().MatchString(text) || path.Ext(file) == ".go" && strings.Contains(text, "/")) {
		add([]string{"/"})
	}
	return used
}

// sharesNamespace reports whether a file can use those beside it without naming them.
func sharesNamespace(file string) bool {
	return !isScripted(file) && !isShell(file)
}

func isScripted(file string) bool {
	extension := path.Ext(file)
	return language(file) == "js" || extension == ".py" || extension == ".rb"
}

func isShell(file string) bool {
	extension := path.Ext(file)
	return extension == ".sh" || extension == ".bash" || extension == ".bats"
}

var importLine = lazyregexp.New(`\b(import|from|require\w*|include|source)\b|^\s*\. `)

// importers lists, for each word on a line that loads code, the sources that have it there.
func (p *project) importers(sources []string) map[string][]string {
	found := map[string][]string{}
	for _, source := range sources {
		for line := range strings.Lines(p.code(source)) {
			mayLoad := func(word string) bool { return strings.Contains(line, word) }
			if !slices.ContainsFunc([]string{"import", "from", "require", "include", "source", ". "}, mayLoad) || !importLine().MatchString(line) {
				continue
			}
			for word := range wordsOf(line) {
				word = strings.Clone(word) // Or it would keep all of the code in memory.
				found[word] = append(found[word], source)
			}
		}
	}
	return found
}

func wordsOf(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
