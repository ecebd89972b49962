package ecosystem

import (
	"path"
	"slices"
)

// The ranks of the rows that are fallbacks. A build system lists its tests one by one, so it goes before a
// makefile beside it; and what the project wrote goes before a guess from the names of its files.
const (
	byCMake = iota + 1
	byMeson
	byAutotools
	byMake
	byJust
	byTask
	byBats
	byLayout
)

// withoutRedundant drops each fallback whose tests another project's check is likely to run, and returns
// those among them that a reader may miss.
func withoutRedundant(all []found) (kept []found, yielded []string) {
	for _, f := range all {
		if f.row.fallback == 0 {
			kept = append(kept, f)
			continue
		}
		outranks := func(other found) bool {
			beside := other.dir == f.dir && other.row.fallback < f.row.fallback
			return (beside || other.holds(f.dir) && other.row.fallback <= byAutotools) && other.hasCheck()
		}
		isKeptAbove := func(other found) bool { return other.holds(f.dir) && other.row.fallback > 0 }
		switch {
		case slices.ContainsFunc(kept, isKeptAbove):
		case slices.ContainsFunc(all, outranks), f.onlyGathers(all):
			if f.dir == "." && f.row.fallback < byLayout {
				yielded = append(yielded, f.name())
			}
		default:
			kept = append(kept, f)
		}
	}
	return kept, yielded
}

func (f found) hasCheck() bool { return f.place < fixture && f.row.check(f.project) != "" }

// onlyGathers reports whether a fallback has no code of its own, above projects that are checked anyway.
func (f found) onlyGathers(all []found) bool {
	below := slices.DeleteFunc(slices.Clone(all), func(other found) bool {
		return !f.holds(other.dir) || other.place != proper || other.row.fallback > 0 || !other.hasCheck()
	})
	if len(below) == 0 {
		return false
	}
	for file := range f.files() {
		isTheirs := func(other found) bool { return other.holds(path.Join(f.dir, file)) }
		if slices.Contains(f.row.family.sources, path.Ext(file)) && placeOf(path.Dir(file)) == proper && !slices.ContainsFunc(below, isTheirs) {
			return f.row.fallback == byLayout // Its tests were found by their names, and may be theirs.
		}
	}
	return true
}
