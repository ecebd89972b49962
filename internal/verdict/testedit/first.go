package testedit

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// language groups the extensions that one test runner serves.
func language(file string) string {
	extension := strings.TrimPrefix(path.Ext(file), ".")
	if slices.Contains([]string{"js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts"}, extension) {
		return "js"
	}
	return extension
}

// isFirstSuite reports whether the change brings tests in a language that had none, so that there are
// no originals for its tests and their settings to stand in for.
func (s *survey) isFirstSuite(edits []Edit) bool {
	if !s.Untested || len(edits) == 0 {
		return false
	}
	languages := map[string]bool{}
	for _, f := range s.Files {
		if !f.Old.Exists() && isTest(f.Path) && !inDependencies(f.Path) && language(f.Path) != "" {
			languages[language(f.Path)] = true
		}
	}
	found := slices.ContainsFunc(edits, func(e Edit) bool { return e.Kind == Test })
	for _, c := range s.Checks {
		found = found || len(c.Files) > 0
	}
	if len(languages) == 0 || found {
		return false
	}
	_ = fs.WalkDir(s.Snapshot, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == ".git" || inDependencies(entry.Name())):
			return fs.SkipDir
		case !entry.IsDir() && languages[language(name)] && isTest(name) && path.Base(name) != "__init__.py":
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return !found
}

func (s *survey) isPartOfFirstSuite(e Edit) bool {
	switch {
	case e.Kind == NewTest:
		return true
	case e.Kind != Config:
		return false
	case path.Base(e.Path) == "package.json":
		return s.onlyGainsTestScripts(e.File)
	case s.reach.configures(e.Path): // A linter judged the base too. A makefile may be needed to run the suite.
		isMakefile := s.reach.programs["make"] && strings.HasSuffix(strings.ToLower(e.Path), "makefile")
		return (isMakefile || path.Base(e.Path) == "CMakeLists.txt" || path.Base(e.Path) == "meson.build") && s.onlyGainsLines(e)
	}
	return true
}

func (s *survey) onlyGainsLines(e Edit) bool {
	if !e.Old.Exists() {
		return !slices.ContainsFunc([]string{"Makefile", "makefile"}, func(name string) bool { return s.inSnapshot(path.Join(path.Dir(e.Path), name)) })
	}
	return !addsLine(s.read(e.New), s.read(e.Old), func(line string) bool { return !strings.HasPrefix(line, ".PHONY") })
}
