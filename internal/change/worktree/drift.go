package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
)

// Drift is how a directory that has a change differs from the files that the run checked.
type Drift struct {
	// Head is set if it is not the commit that the run started from, which is Start.
	Head, Start string
	// LacksBase says that the checkout has never had that commit, so Files has only the change's own.
	LacksBase bool
	Files     []string // Sorted. Files that git does not track, and the run did not have, do not count.
}

// Drift is for after Apply.
func (t *Target) Drift(ctx context.Context) (d Drift, err error) {
	files, err := t.filesOf(ctx, t.change)
	if err != nil {
		return d, err
	}
	wanted := map[string]change.Entry{}
	if t.isCheckout(ctx) {
		d.Head, d.Start = t.MovedHead(ctx)
		if d.LacksBase = !t.findBase(ctx, t.change.Change); !d.LacksBase {
			if d.Files, wanted, err = t.differences(ctx); err != nil {
				return d, err
			}
		}
	}
	d.Files = slices.DeleteFunc(d.Files, func(name string) bool {
		_, isEdited := files[name]
		return isEdited || slices.Contains(change.PathsOf(t.change.pointers), name)
	})
	for name, f := range files {
		wanted[name] = f.New
	}
	for name, want := range wanted {
		now, err := t.current(ctx, name, want)
		if err != nil {
			return d, err
		}
		if now.ID != want.ID {
			d.Files = append(d.Files, name)
		}
	}
	slices.Sort(d.Files)
	return d, nil
}

// isCheckout reports whether the directory is all of a repository, and has a commit.
func (t *Target) isCheckout(ctx context.Context) bool {
	return t.top != "" && t.prefix == "" && t.head(ctx) != ""
}

func (t *Target) head(ctx context.Context) string {
	head, _ := line(ctx, t.dir, "rev-parse", "--verify", "--quiet", "HEAD") // It fails if there is no commit yet.
	return head
}

// MovedHead returns the checkout's HEAD and the commit that the run started from, or nothing if they are the same.
func (t *Target) MovedHead(ctx context.Context) (head, start string) {
	if !t.isCheckout(ctx) {
		return "", ""
	}
	head, start = t.head(ctx), t.committedBase(ctx)
	if head == start {
		return "", ""
	}
	return head, start
}

// committedBase returns the change's base, or its parent if the base only holds what was uncommitted.
func (t *Target) committedBase(ctx context.Context) string {
	base := t.change.Base
	if !t.findBase(ctx, t.change.Change) {
		return base
	}
	commit, _ := t.repo.Line(ctx, "cat-file", "commit", base)
	header, message, _ := strings.Cut(commit, "\n\n")
	_, parent, hasParent := strings.Cut(header, "\nparent ")
	if !hasParent || message != change.UncommittedMessage || !strings.Contains(header, git.Identity) {
		return base
	}
	parent, _, _ = strings.Cut(parent, "\n")
	return parent
}

// differences compares the work tree with the base. Git takes a file that it does not track for a deleted one, so
// those are returned apart, with what the base has.
func (t *Target) differences(ctx context.Context) (differ []string, untracked map[string]change.Entry, err error) {
	withBase := userGit{t.dir, []string{"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + change.Quote(filepath.Join(t.repo.GitDir, "objects"))}}
	listing, err := withBase.run(ctx, nil, "diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty", t.change.Base, "--")
	untracked = map[string]change.Entry{}
	for pair := range slices.Chunk(git.SplitZ(listing), 2) {
		if fields := strings.Fields(strings.TrimPrefix(pair[0], ":")); fields[4] == "D" && fields[0] != git.ModeGitlink {
			untracked[pair[1]] = change.Entry{Mode: fields[0], ID: fields[2]}
		} else {
			differ = append(differ, pair[1])
		}
	}
	return differ, untracked, err
}
