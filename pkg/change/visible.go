package change

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/pkg/git"
	"github.com/drydock/drydock/pkg/sandbox"
)

// Candidate is a path that git would see, with what the base has there.
type Candidate struct {
	sandbox.Entry
	Old Entry
}

// Visible narrows some of a box's changed entries to those that git would see, as Capture does. They
// must include every changed file that Steers. It also returns the generated directories that it met.
func Visible(ctx context.Context, box *sandbox.Box, base Base, rules Rules, scratch string, entries []sandbox.Entry) (visible []Candidate, generated []string, err error) {
	c, err := newCapture(ctx, box, base, rules, scratch)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	c.survey(entries)
	if entries, err = c.choose(ctx, entries); err != nil {
		return nil, nil, err
	}
	for _, e := range entries {
		old, err := c.objects.lookup(e.Path)
		if err != nil {
			return nil, nil, err
		}
		visible = append(visible, Candidate{e, old})
	}
	for dir, in := range c.scratch {
		if in.path == dir && in.reason == generatedByTools {
			generated = append(generated, dir)
		}
	}
	return visible, generated, nil
}

// Diff lists the files that differ between two trees or commits of a repository.
func Diff(ctx context.Context, repo git.Repo, from, to string) (files []File, err error) {
	listing, err := repo.Output(ctx, nil, "diff-tree", "-r", "-z", "--no-renames", from, to)
	for pair := range slices.Chunk(fields(listing), 2) {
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
		return Entry{modeSymlink, id}
	case mode&0o100 != 0:
		return Entry{modeExecutable, id}
	}
	return Entry{modeFile, id}
}
