package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/change/patch"
	"github.com/drydock/drydock/internal/git"
)

// applyRest is Apply for a directory that has some of the change already.
func (t *Target) applyRest(ctx context.Context, steps []step, threeWay bool) ([]string, error) {
	rest, err := os.CreateTemp(t.scratch, "rest-")
	if err != nil {
		return nil, err
	}
	defer rest.Close()
	whole, others := t.untouchedSections(ctx, steps)
	files, conflicts := t.mergeEach(ctx, others)
	if len(conflicts) > 0 && !threeWay {
		return nil, fmt.Errorf("it and your own edits change the same lines of %s", strings.Join(conflicts, ", "))
	}
	if err := t.diff(ctx, files, rest); err != nil {
		return nil, err
	}
	for _, s := range whole {
		if _, err := io.Copy(rest, s.Text()); err != nil {
			return nil, err
		}
	}
	if !threeWay || t.top == "" {
		paths, err := t.applyFile(ctx, rest.Name(), false)
		return paths, orConflicts(err, conflicts)
	}
	partly, err := t.partlyStaged(ctx)
	if err != nil {
		return nil, err
	}
	paths, err := t.applyFile(ctx, rest.Name(), false)
	if err != nil {
		return nil, err
	}
	err = t.stageExcept(context.WithoutCancel(ctx), paths, slices.Concat(conflicts, partly))
	return paths, orConflicts(err, conflicts)
}

func orConflicts(err error, conflicts []string) error {
	if err != nil || len(conflicts) == 0 {
		return err
	}
	return &ConflictError{conflicts}
}

// untouchedSections returns the sections of the change that can be applied as they are, and the steps of all other files.
func (t *Target) untouchedSections(ctx context.Context, steps []step) (whole []patch.Section, others []step) {
	byPath, taken := map[string]step{}, map[string]bool{}
	for _, s := range steps {
		byPath[s.path] = s
	}
	for _, section := range t.change.sections {
		before, after := byPath[section.Old.Path], byPath[section.New.Path]
		if before.isUnderWay() || after.isUnderWay() {
			continue
		}
		if before == after && before.now != before.base {
			if _, _, canMerge := t.merge(ctx, before.now, before.base, before.want); canMerge {
				continue
			}
		}
		whole, taken[before.path], taken[after.path] = append(whole, section), true, true
	}
	return whole, slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return taken[s.path] })
}

// mergeEach returns what each file is to become. One that conflicts gets markers, or else stays as it is.
func (t *Target) mergeEach(ctx context.Context, steps []step) (files []change.File, conflicts []string) {
	for _, s := range steps {
		merged, clean, ok := s.want, true, true
		switch {
		case s.from == s.want:
			continue
		case s.from != s.now:
			merged, clean, ok = t.merge(ctx, s.now, s.from, s.want)
		}
		if !clean {
			conflicts = append(conflicts, s.path)
		}
		if ok && merged != s.now {
			files = append(files, change.File{Path: s.path, Old: s.now, New: merged})
		}
	}
	return files, conflicts
}

// diff writes the patch for some files.
func (t *Target) diff(ctx context.Context, files []change.File, to io.Writer) error {
	for _, f := range files {
		for _, e := range []change.Entry{f.Old, f.New} {
			if e.Exists() && !t.obtain(ctx, e.ID, map[string]bool{}) {
				return errors.New(f.Path + " has an earlier change, and the version that both start from is not here")
			}
		}
	}
	repo, err := t.indexOf(ctx, files, func(f change.File) change.Entry { return f.Old })
	if err != nil {
		return err
	}
	before, err := repo.Line(ctx, "write-tree")
	if err != nil {
		return err
	}
	if repo, err = t.indexOf(ctx, files, func(f change.File) change.Entry { return f.New }); err != nil {
		return err
	}
	return repo.Run(ctx, nil, to, "diff-index", "--cached", "--patch", "--binary", "--full-index", "--no-renames", before)
}

// partlyStaged lists the files of which the index has a version that exists nowhere else.
func (t *Target) partlyStaged(ctx context.Context) ([]string, error) {
	list := []string{"diff", "--name-only", "--relative", "--no-renames", "-z"}
	unstaged, err := run(ctx, t.dir, nil, list...)
	if err != nil {
		return nil, err
	}
	staged, err := run(ctx, t.dir, nil, append(list, "--cached")...)
	edited := git.SplitZ(unstaged)
	return slices.DeleteFunc(git.SplitZ(staged), func(name string) bool { return !slices.Contains(edited, name) }), err
}

func (t *Target) stageExcept(ctx context.Context, paths, kept []string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return slices.Contains(kept, name) })
	if len(paths) == 0 {
		return nil
	}
	_, err := run(ctx, t.dir, paths, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}
