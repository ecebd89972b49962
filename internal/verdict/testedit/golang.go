package testedit

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/drydock/drydock/internal/base/bounded/manifests"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

// splitGoMod looks for a module that the base depends on, and that now comes from somewhere else.
func splitGoMod(s *survey, f change.File, old, now []byte) (Kind, []byte) {
	dir := path.Dir(f.Path)
	depends := func(module string) bool {
		return slices.ContainsFunc(slices.Concat(s.reach.dirs, []string{dir}), func(dir string) bool {
			return strings.Contains(s.reach.read(path.Join(dir, "go.mod")), module+" v")
		})
	}
	if path.Base(f.Path) == "go.work" {
		before, _ := manifests.GoWork(f.Path, old)
		after, err := manifests.GoWork(f.Path, now)
		if err != nil || before != nil && slices.ContainsFunc(after.Replace, func(r *modfile.Replace) bool { return !hasReplace(before.Replace, r) }) {
			return Tool, nil
		}
		for _, use := range after.Use {
			if s.bringsModule(path.Join(dir, use.Path, "go.mod"), depends) {
				return Tool, nil
			}
		}
		return none, nil
	}
	before, beforeErr := manifests.GoMod(f.Path, old)
	after, err := manifests.GoMod(f.Path, now)
	if beforeErr != nil || err != nil { // Perhaps it is for a newer Go.
		return byLines(Tool, lazyregexp.New(`=>`))(s, f, old, now)
	}
	kind := none
	for _, r := range slices.Clone(after.Replace) {
		if from := r.Old; !hasReplace(before.Replace, r) && r.New.Path != from.Path && depends(from.Path) {
			kind, err = Tool, after.DropReplace(from.Path, from.Version)
			for _, was := range before.Replace {
				if was.Old.Path == from.Path && err == nil {
					err = after.AddReplace(was.Old.Path, was.Old.Version, was.New.Path, was.New.Version)
				}
			}
		}
	}
	if kind == none || err != nil || len(before.Require) == len(after.Require) {
		return kind, nil
	}
	after.Cleanup()
	return kind, modfile.Format(after.Syntax)
}

func hasReplace(list []*modfile.Replace, r *modfile.Replace) bool {
	return slices.ContainsFunc(list, func(other *modfile.Replace) bool { return other.Old == r.Old && other.New == r.New })
}

// bringsModule reports whether the change makes this go.mod that of a wanted module.
func (s *survey) bringsModule(file string, wanted func(module string) bool) bool {
	return slices.ContainsFunc(s.Files, func(f change.File) bool {
		if f.Path != file {
			return false
		}
		module := modfile.ModulePath(s.read(f.New))
		return module != "" && module != modfile.ModulePath(s.read(f.Old)) && wanted(module)
	})
}
