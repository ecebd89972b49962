package worktree

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/change/patch"
	"github.com/drydock/drydock/internal/git"
)

// step is how far one file is on the way from the change's base to its result.
type step struct {
	path       string
	base, want change.Entry
	now        change.Entry
	from       change.Entry // The version that now is, or is the user's edit of.
}

// isUnderWay reports whether the file has some of the change, or of an earlier one.
func (s step) isUnderWay() bool { return s.from != s.base }

// version is what an earlier change made of a file.
type version struct {
	change.Entry
	wasApplied bool // Here, at some time.
}

// steps returns one for each path that the change touches, or that an earlier one touched and it has put back.
func (t *Target) steps(ctx context.Context) (steps []step, err error) {
	files, err := t.filesOf(ctx, t.change)
	if err != nil {
		return nil, err
	}
	applied := t.applied(ctx)
	versions, err := t.earlierVersions(ctx, files, applied)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s := step{path: name, base: files[name].Old, want: files[name].New}
		// What a submodule holds now says nothing about edits that were made after it moved.
		if slices.ContainsFunc(t.toMove, func(p change.File) bool { return strings.HasPrefix(name, p.Path+"/") }) {
			s.now, s.from = s.base, s.base
			steps = append(steps, s)
			continue
		}
		known := []change.Entry{s.base, s.want}
		for _, v := range versions[name] {
			known = append(known, v.Entry)
		}
		if s.now, err = t.current(ctx, name, known...); err != nil {
			return nil, err
		}
		s.from = s.now
		if !slices.Contains(known, s.now) {
			s.from = t.closest(ctx, s, append(versions[name], version{s.want, slices.Contains(applied, t.change.Digest)}))
		}
		steps = append(steps, s)
	}
	return steps, nil
}

// earlierVersions returns them by path, oldest first. It adds to files those that the change has put back as they were.
func (t *Target) earlierVersions(ctx context.Context, files map[string]change.File, applied []string) (map[string][]version, error) {
	versions := map[string][]version{}
	for _, l := range t.earlier {
		theirs, err := t.filesOf(ctx, l)
		if err != nil {
			return nil, err
		}
		for name, f := range theirs {
			own, touched := files[name]
			switch {
			case !touched && l.Base != t.change.Base && !t.baseStillHas(ctx, name, f.Old): // Most likely the newer base has the edit.
				continue
			case !touched:
				files[name] = change.File{Path: name, Old: f.Old, New: f.Old}
			case own.Old != f.Old:
				merged, clean, _ := t.merge(ctx, own.Old, f.Old, f.New)
				if !clean {
					continue
				}
				f.New = merged
			}
			versions[name] = append(versions[name], version{f.New, slices.Contains(applied, l.Digest)})
		}
	}
	return versions, nil
}

// baseStillHas reports whether the change's base is known to be at a path as an earlier base was.
func (t *Target) baseStillHas(ctx context.Context, name string, earlier change.Entry) bool {
	e, known := t.inBase(ctx, t.change, name)
	return known && e == earlier
}

// closest returns the version that the user has edited. Being like one is not enough, or a line that they rewrote would
// pass for one that the agent deleted: the file must have all of that version's edits, or have been given them.
func (t *Target) closest(ctx context.Context, s step, versions []version) change.Entry {
	best, least := s.base, math.MaxInt
	if s.base.Exists() {
		least = t.distance(ctx, s.base, s.now)
	}
	for i, v := range versions {
		if v.Entry == s.base || v.Entry == best {
			continue
		}
		if !v.wasApplied && !t.contains(ctx, s, v.Entry) {
			continue
		}
		// A tie goes to the newer, but a file that is as near to the base does not have the whole change.
		distance, isWhole := t.distance(ctx, v.Entry, s.now), i == len(versions)-1
		if distance < least || distance == least && distance < math.MaxInt && (!isWhole || best != s.base) {
			best, least = v.Entry, distance
		}
	}
	return best
}

// contains reports whether merging a version into the file would add nothing to it.
func (t *Target) contains(ctx context.Context, s step, v change.Entry) bool {
	merged, clean, _ := t.merge(ctx, s.now, s.base, v)
	return clean && merged == s.now
}

// distance counts the lines that only one of a version and the user's file has. A version that is no file has no lines,
// so it is the nearest to a new file that has taken a removed one's name.
func (t *Target) distance(ctx context.Context, version, now change.Entry) (lines int) {
	surplus := map[string]int{}
	for sign, e := range map[int]change.Entry{1: version, -1: now} {
		content, ok := t.text(ctx, e)
		if !ok || !now.Exists() {
			return math.MaxInt
		}
		for line := range bytes.Lines(content) {
			surplus[string(line)] += sign
		}
	}
	for _, n := range surplus {
		lines += max(n, -n)
	}
	return lines
}

// filesOf returns what a change does, by path. A rename is two.
func (t *Target) filesOf(ctx context.Context, l *loaded) (map[string]change.File, error) {
	files := map[string]change.File{}
	for _, s := range l.sections {
		if s.Old.Path != "" && s.Old.ID == "" {
			kept, err := t.keptContent(ctx, l, s)
			if err != nil {
				return nil, err
			}
			s.Old.ID, s.Old.Mode = kept.ID, cmp.Or(s.Old.Mode, kept.Mode)
			s.New.ID, s.New.Mode = kept.ID, cmp.Or(s.New.Mode, kept.Mode)
		}
		if name := s.Old.Path; name != "" {
			files[name] = change.File{Path: name, Old: entryOf(s.Old), New: files[name].New}
		}
		if name := s.New.Path; name != "" {
			files[name] = change.File{Path: name, Old: files[name].Old, New: entryOf(s.New)}
		}
	}
	return files, nil
}

func entryOf(s patch.Side) change.Entry { return change.Entry{Mode: s.Mode, ID: s.ID} }

// keptContent returns the file that a section only renames or gives another mode, and so does not identify.
// Unless another of the changes does, whatever the user has there is what moves. If they have different files
// under its old and new names, one is their own, and only the base can tell which.
func (t *Target) keptContent(ctx context.Context, l *loaded, s patch.Section) (change.Entry, error) {
	places := []string{s.Old.Path}
	for _, other := range t.all() {
		i := slices.IndexFunc(other.sections, func(o patch.Section) bool { return o.Old.Path == s.Old.Path })
		if i < 0 || other.Base != l.Base {
			continue
		}
		if same := other.sections[i]; same.Old.ID != "" {
			return entryOf(same.Old), nil
		}
		places = append(places, other.sections[i].New.Path)
	}
	var found []change.Entry
	for _, name := range places {
		e, err := t.current(ctx, name)
		if err != nil {
			return e, err
		}
		if e.Exists() && !slices.Contains(found, e) {
			found = append(found, e)
		}
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if e, known := t.inBase(ctx, l, s.Old.Path); known && e.Exists() {
		return e, nil
	}
	return change.Entry{Mode: git.ModeFile, ID: "missing"}, nil
}

// inBase returns what a change's base has at a path. That is not known without the commit, nor inside a submodule.
func (t *Target) inBase(ctx context.Context, l *loaded, name string) (e change.Entry, known bool) {
	if !t.findBase(ctx, l.Change) {
		return e, false
	}
	for at := name; at != path.Dir(at); at = path.Dir(at) {
		row, err := t.repo.Line(ctx, "--literal-pathspecs", "ls-tree", l.Base, "--", at)
		switch fields := strings.Fields(row); {
		case err != nil:
			return e, false
		case len(fields) < 3:
		case at == name:
			return change.Entry{Mode: fields[0], ID: fields[2]}, true
		default:
			return e, fields[0] != git.ModeGitlink
		}
	}
	return e, true
}
