package testedit

import (
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// mention is how surely some code refers to a file.
type mention int

const (
	unmentioned mention = iota
	hinted              // By a word that is one of its directories, or by its extension alone.
	matched             // By a pattern, or a directory that is read.
	named
)

var (
	literal = lazyregexp.New(`"[^"\n]*"|'[^'\n]*'|\x60[^\x60\n]*\x60`)
	// computed matches the part of a string that is filled in when the code runs.
	computed     = lazyregexp.New(`[$#]?\{[^}]*\}|\$\([^)]*\)|\$\w+|%[-\d.]*[sdv]|\*+`)
	pathWord     = lazyregexp.New(`[^\s"'\x60=<>|;,()]+`)
	handlesPaths = lazyregexp.New(`(?i)join|path|dir|open|read|walk|glob|embed|resource|load|\s/\s`)
	wholeName    = lazyregexp.New(`["'][\w-]+\.\w+["']`)
	onlySearches = lazyregexp.New(`^[\s!]*(if\s+(!\s*)?)?grep\b[^|]*$`)
)

// references is what some sources may say of some files. A path is filed under its last two parts, and a
// pattern under each of its words that is in one of the files' paths.
type references struct {
	paths    map[string][]reference
	patterns map[string][]reference
}

// cluesTo returns the words that a reference to a file has at least one of.
func cluesTo(file string) []string {
	return slices.Compact(slices.Sorted(wordsOf(file)))
}

func newReferences(files []string) references {
	refs := references{paths: map[string][]reference{}, patterns: map[string][]reference{}}
	for _, file := range files {
		for _, clue := range cluesTo(file) {
			refs.patterns[clue] = nil
		}
	}
	return refs
}

// add takes in the code of a source.
func (refs references) add(source, code string, shell bool) {
	cluesInFile := map[string]bool{}
	for line := range strings.Lines(code) {
		hasClue := false
		for word := range wordsOf(line) {
			if _, isClue := refs.patterns[word]; isClue {
				cluesInFile[strings.Clone(word)], hasClue = true, true
			}
		}
		if hasClue {
			refs.addLine(reference{from: source, cluesInFile: cluesInFile}, strings.Clone(line), shell) // A part would keep all of the code in memory.
		}
	}
}

func (refs references) addLine(r reference, line string, shell bool) {
	r.loads, r.handlesPaths, r.namesFile = importLine().MatchString(line), handlesPaths().MatchString(line), wholeName().MatchString(line)
	for _, r.word = range pathsIn(line, shell) {
		r.parts = strings.Split(path.Clean("/"+r.word), "/")
		for len(r.parts) > 0 && strings.Trim(r.parts[0], "*") == "" {
			r.parts = r.parts[1:]
		}
		if len(r.parts) == 0 {
			continue
		}
		if end := lastParts(r.parts, 2); !strings.ContainsAny(end, "*?[") {
			refs.paths[end] = append(refs.paths[end], r)
			continue
		}
		for _, word := range cluesTo(r.word) {
			if _, isClue := refs.patterns[word]; isClue {
				refs.patterns[word] = append(refs.patterns[word], r)
			}
		}
	}
}

func lastParts(parts []string, n int) string { return strings.Join(parts[max(len(parts)-n, 0):], "/") }

// to says how each source refers to one of the files.
func (refs references) to(file string) map[string]mention {
	parts := strings.Split(file, "/")
	candidates := slices.Concat(refs.paths[path.Ext(file)], refs.paths[stem(file)], refs.paths[lastParts(modulesOf(file), 2)])
	for i := range parts {
		candidates = slices.Concat(candidates, refs.paths[parts[i]], refs.paths[lastParts(parts[:i+1], 2)])
	}
	for _, clue := range cluesTo(file) {
		candidates = append(candidates, refs.patterns[clue]...)
	}
	bySource := map[string]mention{}
	for _, r := range candidates {
		if m := r.to(file); m > bySource[r.from] && r.from != file {
			bySource[r.from] = m
		}
	}
	return bySource
}

// pathsIn returns the words of a line that could be paths, with a * for each part that is computed.
func pathsIn(line string, shell bool) (words []string) {
	texts := []string{strings.ReplaceAll(line, "$(cat ", " ")}
	if shell && onlySearches().MatchString(line) {
		return nil
	} else if !shell && !strings.HasPrefix(line, "//go:embed") {
		texts = literal().FindAllString(line, -1)
	}
	for _, text := range texts {
		text = computed().ReplaceAllString(strings.ReplaceAll(text, `\\`, "/"), "*")
		words = append(words, pathWord().FindAllString(text, -1)...)
		if !shell && strings.Contains(text, " ") { // A name with a space.
			words = append(words, text[1:len(text)-1])
		}
	}
	return words
}

// reference is a word that could be a path, on a line of a file.
type reference struct {
	from, word  string
	parts       []string        // Of the word, less those at its start that are computed.
	cluesInFile map[string]bool // Anywhere in from.
	// What else the line shows.
	loads, handlesPaths, namesFile bool
}

// to goes by the end of the word, since the directory that it starts from is not known.
func (r reference) to(file string) mention {
	parts := r.parts
	have := strings.Split(file, "/")
	switch bare := len(parts) == 1; {
	case bare && (parts[0] == path.Ext(file) || parts[0] == "*"+path.Ext(file)):
		if strings.HasPrefix("./"+file, strings.TrimSuffix("./"+path.Dir(r.from), "/.")+"/") {
			return hinted
		}
		return unmentioned
	case !endsWith(have, parts) && (!r.loads || !endsWith(modulesOf(file), parts)):
		return r.toDirectory(have[:len(have)-1], parts)
	case bare && len(have) > 1 && path.Dir(file) != path.Dir(r.from) && !r.knowsOf(have[len(have)-2]):
		return hinted // It may be a namesake in another directory.
	case strings.Contains(strings.Join(parts, "/"), "*"):
		return matched
	}
	return named
}

func (r reference) knowsOf(dir string) bool {
	return !slices.ContainsFunc(cluesTo(dir), func(clue string) bool { return !r.cluesInFile[clue] })
}

func (r reference) toDirectory(dirs, parts []string) mention {
	for len(parts) > 1 && strings.HasPrefix(parts[len(parts)-1], "*") {
		parts = parts[:len(parts)-1]
	}
	for ; len(dirs) > 0; dirs = dirs[:len(dirs)-1] {
		switch {
		case !endsWith(dirs, parts):
		case strings.HasSuffix(r.word, "/") || strings.Contains(r.word, "/*"):
			return matched
		case r.loads: // It is a package.
		case !r.handlesPaths:
			return hinted
		case !r.namesFile: // Otherwise it is the way to that one file.
			return matched
		}
	}
	return unmentioned
}

// endsWith reports whether the last parts of a path match these globs.
func endsWith(parts, globs []string) bool {
	return len(globs) <= len(parts) && slices.EqualFunc(parts[len(parts)-len(globs):], globs, func(part, glob string) bool {
		return part == glob || matches(glob, part)
	})
}
