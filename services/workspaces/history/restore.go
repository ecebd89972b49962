package history

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/problem"
)

// Restore makes the box's files those of an earlier commit, all or nothing, and returns the paths that it
// changed. All that was dirty must have been committed. What the history leaves out, such as ignored files,
// stays as it is and stays out; if it is in the way, nothing changes.
func (t *Tracker) Restore(ctx context.Context, commit string, through sandbox.Staging) (paths []string, err error) {
	base := t.base
	base.Tree = t.head // A commit serves, since only its difference is read.
	c, err := change.Between(ctx, base, t.scratch, commit)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if err := t.refuseLoss(ctx, c.Files, "restoring"); err != nil {
		return nil, err
	}
	if err := t.readyFor(ctx, c.Files); err != nil {
		return nil, err
	}
	if err := t.replace(ctx, c, through); err != nil {
		return nil, err
	}
	for _, f := range c.Files {
		t.restored[f.Path] = f.Old
	}
	return change.PathsOf(c.Files), nil
}

// Overwrite is Restore for files that come from elsewhere, as in a pull.
func (t *Tracker) Overwrite(ctx context.Context, c *change.Change, through sandbox.Staging) error {
	if err := t.refuseLoss(ctx, c.Files, "pulling"); err != nil || len(c.Files) == 0 {
		return err
	}
	return t.replace(ctx, c, through)
}

func (t *Tracker) refuseLoss(ctx context.Context, files []change.File, doing string) error {
	lost, err := t.inTheWay(ctx, files)
	if err != nil || lost == "" {
		return err
	}
	return problem.Conflict("%s would destroy %q, which the history does not hold as it is now; move or delete it first", doing, input.Clip(t.rules.Secrets.Mask(lost)))
}

// replace writes a change's files, with the permissions that they last had.
func (t *Tracker) replace(ctx context.Context, c *change.Change, through sandbox.Staging) error {
	var written []string
	for _, f := range c.Files {
		if f.New.Exists() {
			written = append(written, f.Path)
		}
	}
	if err := t.noteDirs(ctx, change.PathsOf(c.Files)); err != nil { // A chmod alone makes no commit.
		return err
	}
	return c.Replace(ctx, through, t.dirsFor(written), t.permOf)
}

// readyFor has the next draft see every file that a restore writes, and none that is ignored now.
func (t *Tracker) readyFor(ctx context.Context, files []change.File) error {
	changesRules := slices.ContainsFunc(files, func(f change.File) bool { return change.DecidesWhatIsTracked(f.Path) })
	if !changesRules && !slices.ContainsFunc(files, func(f change.File) bool { return !f.Old.Exists() }) {
		return nil
	}
	if err := t.reconsider(ctx); err != nil || !changesRules {
		return err
	}
	dirty, err := t.dirty(ctx)
	if err != nil {
		return err
	}
	_, view, err := t.classify(ctx, dirty)
	if err != nil {
		return err
	}
	for _, name := range view.Hidden {
		if !t.delta[name].Exists() {
			t.keptOut.set(name, note{})
		}
	}
	return t.saveNotes()
}

// inTheWay returns a file that applying these would destroy, and that no commit could bring back.
func (t *Tracker) inTheWay(ctx context.Context, files []change.File) (string, error) {
	recorded := map[string]bool{}
	for _, f := range files {
		if t.withheld[f.Path] {
			return f.Path, nil
		}
		recorded[f.Path] = f.Old.Exists()
	}
	found := map[string]sandbox.Entry{}
	for _, f := range slices.DeleteFunc(slices.Clone(files), func(f change.File) bool { return f.Old.Exists() }) {
		parts := strings.Split(f.Path, "/")
		for depth := range parts {
			name := strings.Join(parts[:depth+1], "/")
			e, known := found[name]
			if !known {
				var err error
				if e, err = t.box.Resolve(ctx, sandbox.Workspace, name, false); err != nil {
					return "", err
				}
				found[name] = e
			}
			if e.Kind == sandbox.Directory && name != f.Path {
				continue
			}
			if lost, err := t.unrecorded(ctx, e, recorded); err != nil || lost != "" {
				return lost, err
			}
			break
		}
	}
	return "", nil
}

// unrecorded returns a file at or below e that is not among the recorded ones.
func (t *Tracker) unrecorded(ctx context.Context, e sandbox.Entry, recorded map[string]bool) (string, error) {
	if e.Kind == sandbox.Gone || recorded[e.Path] {
		return "", nil
	}
	if e.Kind != sandbox.Directory {
		return e.Path, nil
	}
	entries, err := t.box.List(ctx, sandbox.Workspace, e.Path)
	for _, e := range entries {
		if lost, err := t.unrecorded(ctx, e, recorded); err != nil || lost != "" {
			return lost, err
		}
	}
	return "", err
}
