package change

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox"
)

// Candidate is a path that git would see, with what the base has there.
type Candidate struct {
	sandbox.Entry
	Old Entry
}

// View is how git would see some of a box's changed entries.
type View struct {
	Files []Candidate
	// Hidden are the files, there or gone, that stay out until a file that DecidesWhatIsTracked changes.
	Hidden []string
	// These directories hold some of them, and the base has none of these. All that could ever be in a
	// Generated one stays out. The same goes for IgnoredDirs, until a file that DecidesWhatIsTracked changes.
	Generated, IgnoredDirs []string
}

// Visible sorts some of a box's changed entries, as Capture does. They must include every changed file that DecidesWhatIsTracked.
func Visible(ctx context.Context, box *sandbox.Box, base Base, rules Rules, scratch string, entries []sandbox.Entry) (view View, err error) {
	c, err := newCapture(ctx, box, base, rules, scratch)
	if err != nil {
		return view, err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	c.survey(entries)
	chosen, err := c.choose(ctx, entries)
	if err != nil {
		return view, err
	}
	for _, e := range chosen {
		old, err := c.objects.lookup(e.Path)
		if err != nil {
			return view, err
		}
		if e.Size <= MaxBytes {
			view.Files = append(view.Files, Candidate{e, old})
		}
	}
	for dir, in := range c.scratch {
		if in.path == dir && in.reason == generatedByTools {
			view.Generated = append(view.Generated, dir)
		}
	}
	var gone []string
	for _, e := range entries {
		switch {
		case c.hidden[e.Path] || c.scratch[path.Dir(e.Path)].path != "":
			view.Hidden = append(view.Hidden, e.Path)
		case e.Kind == sandbox.Gone:
			gone = append(gone, e.Path)
		}
	}
	view.IgnoredDirs, err = c.ignoredDirs(ctx, slices.Concat(view.Hidden, gone))
	return view, err
}

// ignoredDirs returns those of these files' directories that a rule ignores whole, and the base lacks.
func (c *capture) ignoredDirs(ctx context.Context, files []string) ([]string, error) {
	var questions []string
	for dir := range Directories(files) {
		if !Trackable(dir) || c.scratch[dir].reason == generatedByTools {
			continue
		}
		old, err := c.objects.entry(dir)
		if err != nil {
			return nil, err
		}
		if !old.Exists() {
			questions = append(questions, dir+"/")
		}
	}
	ignored, err := c.ignoredInBox(ctx, questions)
	return slices.Collect(maps.Keys(ignored)), err
}

// Diff lists the files that differ between two trees or commits of a repository.
func Diff(ctx context.Context, repo git.Repo, from, to string) (files []File, err error) {
	listing, err := repo.Output(ctx, nil, "diff-tree", "-r", "-z", "--no-renames", from, to)
	for pair := range slices.Chunk(git.SplitZ(string(listing)), 2) {
		parts := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		side := func(i int) Entry {
			if parts[i] == "000000" {
				return Entry{}
			}
			return Entry{Mode: parts[i], ID: parts[i+2]}
		}
		files = append(files, File{Path: pair[1], Old: side(0), New: side(1)})
	}
	return files, err
}

// Between returns the change that leads from the base's tree to another in its repository. The caller closes it.
func Between(ctx context.Context, base Base, scratch, to string) (*Change, error) {
	b, err := newBench(ctx, base, scratch)
	if err != nil {
		return nil, err
	}
	c := &Change{bench: b}
	if c.Files, err = Diff(ctx, b.repo, base.Tree, to); err == nil {
		err = b.index(ctx, c.Files, func(f File) Entry { return f.New })
	}
	if err != nil {
		return nil, errors.Join(err, b.close())
	}
	return c, nil
}

// NewEntry returns the entry of a file with this type and mode, as in a tar header, and this id.
func NewEntry(symlink bool, mode int64, id string) Entry {
	switch {
	case symlink:
		return Entry{git.ModeSymlink, id}
	case mode&0o100 != 0:
		return Entry{git.ModeExecutable, id}
	}
	return Entry{git.ModeFile, id}
}
