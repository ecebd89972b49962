package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/change/redact"
	"github.com/drydock/drydock/internal/sandbox"
)

// MaxBytes bounds the files that one change adds or edits, in total.
const MaxBytes = 256 << 20

// Rules say what is not part of a change, besides what .gitignore files say.
type Rules struct {
	Protect   []string // Globs of paths that stay as they are in the snapshot.
	Generated []string // Globs of directories that tools fill. They count only where the base has no such directory.
	Ignored   []string // Files that count as ignored, though no rule names them.
	Secrets   *redact.Set
	// Deleted, if set, tells the files of the base that have been removed from it since, and so can be ignored.
	Deleted func(name string) bool
	// Beneath is the base of the box's own snapshot, if the change is made against a later one that was merged into the box.
	Beneath *Base
	// FilesOnly takes the files as they are, whatever tool made them and whatever the box's git was told.
	FilesOnly bool
}

// Report says what went into a patch, and what could not.
type Report struct {
	Files     []string  // Sorted.
	Protected []string  // The agent touched them, to no effect.
	TooLarge  []string  // Left out, largest first, to stay within MaxBytes.
	Leaks     []Leak    // Left out.
	LeftOut   []LeftOut // For any other reason but the ignore rules. Sorted, with tools' usual directories last.
}

// LeftOut is a file, or with a final slash a directory, that is not part of a change.
type LeftOut struct{ Path, Reason string }

// Leak is a file that holds a secret's value.
type Leak struct{ Path, Secret string }

// capture is one run of Capture.
type capture struct {
	*bench
	Report
	box      *sandbox.Box
	rules    Rules
	snapshot snapshotFiles
	intent

	written    map[string]sandbox.Entry // All that the box listed.
	scratch    map[string]scratchDir    // For each directory that was met.
	pipTargets map[string]string        // For each, one of pip's notes in it.
	venvs      venvs
	hidden     map[string]bool // The new files that were left out as ignored.
	forced     map[string]bool // Part of the change, even if they are as setup made them.
}

func newCapture(ctx context.Context, box *sandbox.Box, base Base, rules Rules, scratch string) (c *capture, err error) {
	c = &capture{
		box: box, rules: rules, intent: intent{staged: map[string]bool{}, unstaged: map[string]bool{}},
		written: map[string]sandbox.Entry{}, scratch: map[string]scratchDir{".": {}}, pipTargets: map[string]string{}, forced: map[string]bool{}, hidden: map[string]bool{},
		venvs: venvs{installed: map[string]string{}},
	}
	if c.snapshot.Root, err = os.OpenRoot(base.Workspace); err != nil {
		return nil, err
	}
	if c.bench, err = newBench(ctx, base, scratch); err != nil {
		return nil, errors.Join(err, c.snapshot.Close())
	}
	return c, nil
}

func (c *capture) close() error { return errors.Join(c.snapshot.Close(), c.bench.close()) }

func (c *capture) leaveOut(name, reason string) { c.LeftOut = append(c.LeftOut, LeftOut{name, reason}) }

// Capture writes the box's change as a patch for git apply. Nothing may be running in the box.
// It works in a directory of its own below scratch.
func Capture(ctx context.Context, box *sandbox.Box, base Base, rules Rules, scratch string, patch io.Writer) (_ Report, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("capture the change: %w", err)
		}
	}()
	entries, err := box.Written(ctx, sandbox.Workspace)
	if err != nil || len(entries) == 0 && rules.Beneath == nil {
		return Report{}, err
	}
	c, err := newCapture(ctx, box, base, rules, scratch)
	if err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, c.close()) }()

	if rules.Beneath != nil {
		gone, err := c.missingSince(ctx, *rules.Beneath, entries)
		if err != nil {
			return Report{}, err
		}
		entries = append(entries, gone...)
	}
	c.survey(entries)
	entries, usedGit := workTree(entries)
	if usedGit && !rules.FilesOnly {
		if err := c.readIntent(ctx); err != nil {
			return Report{}, err
		}
	}
	pointers, err := c.followPointers(ctx)
	if err != nil {
		return Report{}, err
	}
	if entries, err = c.choose(ctx, entries); err != nil {
		return Report{}, err
	}
	files, err := c.store(ctx, c.withinLimit(entries))
	if err != nil {
		return c.Report, err
	}
	c.report(slices.Concat(pointers, files))
	// One index cannot hold both a submodule and a file inside it.
	if err := c.withIndex("pointers").diff(ctx, pointers, patch, "--no-renames", "--ignore-submodules=none"); err != nil {
		return c.Report, err
	}
	// Detecting renames compares every deleted file with every added one, so -l bounds it.
	return c.Report, c.diff(ctx, files, patch, "-M", "-l400")
}

// workTree keeps the files that are outside any .git, and reports whether there were others.
func workTree(written []sandbox.Entry) (files []sandbox.Entry, usedGit bool) {
	for _, e := range written {
		if sandbox.InGit(e.Path) {
			usedGit = true
			continue
		}
		if e.Kind == sandbox.Directory { // It may stand where a file did.
			e = sandbox.Entry{Path: e.Path, Kind: sandbox.Gone}
		}
		files = append(files, e)
	}
	return files, usedGit
}

func (c *capture) report(files []File) {
	for _, f := range files {
		c.Files = append(c.Files, f.Path)
	}
	slices.Sort(c.Files)
	slices.Sort(c.Protected)
	rank := map[string]int{generatedByTools: 1}
	slices.SortFunc(c.LeftOut, func(a, b LeftOut) int {
		return cmp.Or(rank[a.Reason]-rank[b.Reason], strings.Compare(a.Path, b.Path))
	})
}

func (b *bench) diff(ctx context.Context, files []File, patch io.Writer, options ...string) error {
	if len(files) == 0 {
		return nil
	}
	if err := b.index(ctx, files, func(f File) Entry { return f.Old }); err != nil {
		return err
	}
	old, err := b.repo.Line(ctx, "write-tree")
	if err != nil {
		return err
	}
	if err := b.index(ctx, files, func(f File) Entry { return f.New }); err != nil {
		return err
	}
	if err := b.maskAttributes(files); err != nil {
		return err
	}
	return b.repo.Run(ctx, nil, patch, slices.Concat([]string{"diff-index", "--cached", "--patch", "--binary", "--full-index"}, options, []string{old})...)
}

// maskAttributes keeps git from reading an attributes file that the change adds. Git looks in the
// index only when the work tree has none, so an empty one there is enough.
func (b *bench) maskAttributes(files []File) error {
	for _, f := range files {
		if dir, ok := strings.CutSuffix("/"+f.Path, "/"+attributesFile); ok && !hasAttributesName(dir) && (!f.Old.Exists() || f.Old.IsSymlink()) {
			if err := writeBelow(b.repo.WorkTree, f.Path, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
