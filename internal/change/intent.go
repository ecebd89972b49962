package change

import (
	"bytes"
	"context"
	"encoding/hex"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/index"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// intent is what the agent told git, and its files alone do not show.
type intent struct {
	staged map[string]bool // New in an index.
	// unstaged holds the paths that have left an index. It is false for those that left with most of the
	// others, which looks like an index that was being built again.
	unstaged map[string]bool
	pointers []File // Submodules that it moved or removed.
}

// readIntent compares the box's repositories with the snapshot's. Whatever it cannot make sense of, it
// takes as no wish at all, so that the change is then the agent's files.
func (c *capture) readIntent(ctx context.Context) error {
	var failure error
	inBox := func(name string, limit int64) []byte {
		content, err := c.readFile(ctx, name, limit)
		if err != nil {
			failure = err
		}
		return content
	}
	c.compareCheckouts(inBox, ".")
	return failure
}

func (c *capture) compareCheckouts(inBox reader, dir string) {
	before, after := findCheckout(c.snapshot.read, dir), findCheckout(inBox, dir)
	if before == nil || after == nil {
		return
	}
	format := git.FormatOf(c.base.Tree)
	old, _ := before.index(format) // One that cannot be read shows no wish.
	now := old
	if after.gitDir != before.gitDir || c.isWritten(after.path("index")) {
		now, _ = after.index(format)
	}
	if old == nil || now == nil {
		return
	}
	// After a reset to an older commit, or in a new repository, an index lacks files that nobody removed.
	mayRemove := now != old && after.buildsOn(before)
	added, removed := index.Compare(old, now)
	for _, e := range added {
		if e.Mode != index.Gitlink && Trackable(e.Path) {
			c.staged[path.Join(dir, e.Path)] = true
		}
	}
	for _, e := range removed {
		if mayRemove && e.Mode != index.Gitlink && Trackable(e.Path) {
			c.unstaged[path.Join(dir, e.Path)] = 2*len(removed) <= len(old.Entries)
		}
	}
	for _, e := range old.Entries {
		if e.Mode != index.Gitlink || !Trackable(e.Path) {
			continue
		}
		submodule := path.Join(dir, e.Path)
		if dir == "." {
			c.comparePointer(inBox, e, now, mayRemove)
		}
		c.compareCheckouts(inBox, submodule)
	}
}

// comparePointer notes where the agent has left a submodule of the top repository, if that is elsewhere.
func (c *capture) comparePointer(inBox reader, old index.Entry, now *index.Index, mayRemove bool) {
	before, after := findCheckout(c.snapshot.read, old.Path), findCheckout(inBox, old.Path)
	staged, isStaged := now.Find(old.Path)
	var to Entry
	switch {
	case before != nil && after != nil && after.head != before.head && after.head != "":
		// Commits of the agent's own exist nowhere else, so what they hold counts as edits.
		to = Entry{git.ModeGitlink, after.beforeOwnCommits(before)}
		if to.ID == before.head {
			return
		}
	case isStaged && staged.Mode == index.Gitlink && !bytes.Equal(staged.ID, old.ID):
		to = Entry{git.ModeGitlink, hex.EncodeToString(staged.ID)}
	case isStaged || after != nil || !mayRemove || c.has(old.Path):
		return
	}
	c.pointers = append(c.pointers, File{Path: old.Path, New: to})
}

// stagedOnly returns the files that the agent staged as the snapshot has them, such as what setup built.
func (c *capture) stagedOnly() (entries []sandbox.Entry) {
	for name := range c.staged {
		if c.isWritten(name) {
			continue
		}
		switch info := c.snapshot.stat(name); {
		case info == nil:
		case info.Mode().IsRegular():
			entries = append(entries, sandbox.Entry{Path: name, Kind: sandbox.File, Size: info.Size()})
		case info.Mode()&fs.ModeSymlink != 0:
			entries = append(entries, sandbox.Entry{Path: name, Kind: sandbox.Symlink})
		}
	}
	return entries
}

// dropUnstaged makes deletions of the files that the agent stopped tracking. One that it has written and
// no rule ignores is new work, as after git mv or git rm, and git add -A would take it.
func (c *capture) dropUnstaged(chosen []sandbox.Entry, ignored map[string]bool) []sandbox.Entry {
	dropped := map[string]bool{}
	for name, deliberate := range c.unstaged {
		switch {
		case !ignored[name] && (!deliberate || c.isWritten(name)):
		case !order.Matches(c.rules.Protect, name):
			dropped[name] = true
		case !c.isWritten(name):
			c.Protected = append(c.Protected, name)
		}
	}
	chosen = slices.DeleteFunc(chosen, func(e sandbox.Entry) bool { return dropped[e.Path] })
	for name := range dropped {
		chosen = append(chosen, sandbox.Entry{Path: name, Kind: sandbox.Gone})
	}
	return chosen
}

// step is a line of HEAD's reflog.
type step struct{ from, to, action string }

func parseReflog(log []byte) (steps []step) {
	for line := range strings.Lines(string(log)) {
		ids, action, _ := strings.Cut(line, "\t")
		if parts := strings.SplitN(ids, " ", 3); len(parts) == 3 && git.IsID(parts[0]) && git.IsID(parts[1]) {
			steps = append(steps, step{parts[0], parts[1], action})
		}
	}
	return steps
}

// stepsSince lists how HEAD has moved since the checkout was earlier.
func (c *checkout) stepsSince(earlier *checkout) []step {
	log := c.read(c.path("logs/HEAD"), maxRules)
	return parseReflog(bytes.TrimPrefix(log, earlier.read(earlier.path("logs/HEAD"), maxRules)))
}

// buildsOn reports whether the head is the earlier one, or was made from it.
func (c *checkout) buildsOn(earlier *checkout) bool {
	made := map[string]bool{earlier.head: true}
	for _, s := range c.stepsSince(earlier) {
		if made[s.from] && !strings.HasPrefix(s.action, "checkout") && !strings.HasPrefix(s.action, "reset") {
			made[s.to] = true
		}
	}
	return made[c.head]
}

// beforeOwnCommits returns the commit that the head was made from by git commit, or else the head.
func (c *checkout) beforeOwnCommits(earlier *checkout) string {
	head := c.head
	for _, s := range slices.Backward(c.stepsSince(earlier)) {
		if s.to == head && strings.HasPrefix(s.action, "commit") {
			head = s.from
		}
	}
	return head
}
