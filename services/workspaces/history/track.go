package history

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/sandbox"
)

// Tracker records a running box in its history. It is not safe for concurrent use.
type Tracker struct {
	Log
	box       *sandbox.Box
	base      change.Base
	rules     change.Rules
	scratch   string
	maxCommit int64

	head     string
	delta    map[string]change.Entry // Where the head differs from the first commit.
	restored map[string]change.Entry // What the head has where a restore has just written, whatever the ignore rules say.
	seen     map[string]int64        // The stamp that each changed path had when it was last dealt with.
	ignores  []sandbox.Entry         // The changed ignore files.
	never    []string                // Directories, with a final slash, that no rule can bring in.

	withheld               map[string]bool // Files whose content was too large to commit, or held a secret.
	taints, keptOut, modes *notebook
}

// Scope says what of a box belongs in its history.
type Scope struct {
	Snapshot  string // The directory that the workspace started as.
	FirstTree string // What Create returned.
	Rules     change.Rules
	Own       []string // The workspace's own directories, which are left out.
	MaxCommit int64    // On the bytes that one commit reads, in which the holes of sparse files count.
}

// Track returns the tracker of a box.
func (l Log) Track(ctx context.Context, box *sandbox.Box, scope Scope, scratch string) (*Tracker, error) {
	t := &Tracker{
		Log: l, box: box, base: change.Base{GitDir: l.repo.GitDir, Tree: scope.FirstTree, Workspace: scope.Snapshot}, rules: scope.Rules, maxCommit: scope.MaxCommit, scratch: scratch,
		delta: map[string]change.Entry{}, restored: map[string]change.Entry{}, seen: map[string]int64{}, withheld: map[string]bool{},
	}
	for _, dir := range scope.Own {
		t.never = append(t.never, dir+"/")
	}
	// Only a workspace's one host writes here, so a lock is that of a host that was killed.
	for _, lock := range []string{branch + ".lock", "HEAD.lock"} {
		if err := os.RemoveAll(filepath.Join(l.repo.GitDir, lock)); err != nil {
			return nil, err
		}
	}
	err := t.openNotes()
	if err != nil {
		return nil, err
	}
	if t.head, err = l.repo.Line(ctx, "rev-parse", branch); err != nil {
		return nil, err
	}
	files, err := change.Diff(ctx, l.repo, scope.FirstTree, t.head)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		t.delta[f.Path] = f.New
	}
	return t, t.reconsider(ctx)
}

// Head returns the last commit.
func (t *Tracker) Head() string { return t.head }

// ChangedSince returns the paths at which the last commit differs from an earlier one.
func (t *Tracker) ChangedSince(ctx context.Context, commit string) (map[string]bool, error) {
	files, err := change.Diff(ctx, t.repo, commit, t.head)
	return set.Of(change.PathsOf(files)), err
}

// KeptOut lists the files that no rule ignores, and that stay out because a restore took their rule away.
func (t *Tracker) KeptOut() []string { return slices.Collect(maps.Keys(t.keptOut.notes)) }

// reconsider has all that was left out looked at again.
func (t *Tracker) reconsider(ctx context.Context) error {
	maps.DeleteFunc(t.seen, func(name string, _ int64) bool { return !t.delta[name].Exists() })
	return t.box.PassOver(ctx, sandbox.Workspace, t.never, false)
}

// list returns the box's changed paths, less those that are known to be ignored.
func (t *Tracker) list(ctx context.Context) ([]sandbox.Entry, error) {
	entries, ignores, err := t.listNarrowly(ctx)
	if err != nil || slices.Equal(ignores, t.ignores) {
		return entries, err
	}
	if err := t.reconsider(ctx); err != nil {
		return nil, err
	}
	entries, t.ignores, err = t.listNarrowly(ctx)
	return entries, err
}

// listNarrowly also returns the changed files that have a say in what is ignored.
func (t *Tracker) listNarrowly(ctx context.Context) (entries, ignores []sandbox.Entry, err error) {
	if entries, err = t.box.ChangedNarrowly(ctx, sandbox.Workspace); err != nil {
		return nil, nil, err
	}
	info, err := t.box.List(ctx, sandbox.Workspace, path.Dir(change.ExcludeFile))
	if err != nil && !sandbox.Refused(err) {
		return nil, nil, err
	}
	for _, e := range slices.Concat(entries, info) {
		if change.DecidesWhatIsTracked(e.Path) || e.Path == change.ExcludeFile {
			ignores = append(ignores, e)
		}
	}
	return entries, ignores, nil
}

// dirty lists what may have changed since it was last committed.
func (t *Tracker) dirty(ctx context.Context) ([]sandbox.Entry, error) {
	entries, err := t.list(ctx)
	if err != nil {
		return nil, err
	}
	listed := set.Of(sandbox.Paths(entries))
	maps.DeleteFunc(t.seen, func(name string, _ int64) bool { return !listed[name] })
	maps.DeleteFunc(t.withheld, func(name string, _ bool) bool { return !listed[name] })
	t.taints.keepOnly(listed)
	t.keptOut.keepOnly(listed)
	dirty := slices.DeleteFunc(entries, func(e sandbox.Entry) bool {
		stamp, known := t.seen[e.Path]
		return known && stamp == e.Stamp
	})
	for name, e := range t.delta { // A file that the snapshot never had leaves no trace when it goes.
		if !listed[name] && e.Exists() {
			dirty = append(dirty, sandbox.Entry{Path: name, Kind: sandbox.Gone})
		}
	}
	return dirty, nil
}

// classify returns what the head has at each dirty path that belongs in the history, and the view of the others.
func (t *Tracker) classify(ctx context.Context, dirty []sandbox.Entry) (current map[string]change.Entry, view change.View, err error) {
	current = map[string]change.Entry{}
	var unknown []sandbox.Entry
	for _, e := range dirty {
		if recorded, restored := t.restored[e.Path]; restored {
			current[e.Path] = recorded
		} else if recorded := t.delta[e.Path]; recorded.Exists() && e.Size <= change.MaxBytes {
			current[e.Path] = recorded
		} else {
			unknown = append(unknown, e)
		}
	}
	if len(unknown) == 0 {
		return current, view, nil
	}
	rules := t.rules
	rules.Deleted = func(name string) bool {
		recorded, differs := t.delta[name]
		return differs && !recorded.Exists()
	}
	view, err = change.Visible(ctx, t.box, t.base, rules, t.scratch, slices.Concat(unknown, t.ignores))
	for _, c := range view.Files {
		recorded, differs := t.delta[c.Path]
		if !differs {
			recorded = c.Old
		}
		if !t.keptOut.has(c.Path) {
			current[c.Path] = recorded
		}
	}
	return current, view, err
}

// passOver has later listings leave out what is ignored, so that a turn's cost does not grow with it.
func (t *Tracker) passOver(ctx context.Context, view change.View) error {
	if len(view.Hidden)+len(view.IgnoredDirs) == 0 {
		return nil
	}
	watched := t.watched()
	whole := map[string]bool{}
	var paths []string
	for _, dir := range view.Generated {
		if whole[dir] {
			continue
		}
		whole[dir] = true
		t.never, paths = append(t.never, dir+"/"), append(paths, dir+"/")
	}
	for _, dir := range slices.Sorted(slices.Values(view.IgnoredDirs)) { // Parents come first.
		if !watched[dir] && !IsBelow(dir, whole) {
			whole[dir], paths = true, append(paths, dir+"/")
		}
	}
	for _, name := range view.Hidden {
		t.keptOut.drop(name)
		if !watched[name] && !change.DecidesWhatIsTracked(name) && !IsBelow(name, whole) {
			paths = append(paths, name)
		}
	}
	t.ignores = slices.DeleteFunc(t.ignores, func(e sandbox.Entry) bool { return IsBelow(e.Path, whole) })
	return t.box.PassOver(ctx, sandbox.Workspace, paths, true)
}

// watched returns the files that must stay in every listing, though a rule may ignore them, and their directories.
func (t *Tracker) watched() map[string]bool {
	watched := map[string]bool{".": true}
	add := func(name string) {
		for ; !watched[name]; name = path.Dir(name) {
			watched[name] = true
		}
	}
	for name, e := range t.delta {
		if e.Exists() {
			add(name)
		}
	}
	for name := range t.taints.notes {
		add(name)
	}
	return watched
}

// IsBelow reports whether a path is one of these, or in one of them.
func IsBelow(name string, dirs map[string]bool) bool {
	for name != "." && !dirs[name] {
		name = path.Dir(name)
	}
	return name != "."
}
