package worktree

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

// Checkout is one of the user's git checkouts, as far as it takes to tell its runs from those of others.
type Checkout struct {
	Top     string
	common  string // The git directory that its linked worktrees share.
	remotes map[string]bool
	known   map[string]bool // What IsSource has answered.
}

// Around returns the checkout that dir is in, or nil.
func Around(ctx context.Context, dir string) *Checkout {
	top, _ := Enclosing(ctx, dir)
	if top == "" {
		return nil
	}
	c := &Checkout{Top: top, common: commonDir(ctx, top), remotes: map[string]bool{}, known: map[string]bool{}}
	listing, _ := run(ctx, top, nil, "config", "-z", "--get-regexp", `^remote\..*\.(push)?url$`) // It fails if there are none.
	for _, s := range git.ParseConfig([]byte(listing)) {
		c.remotes[repositoryName(s.Value)] = true
	}
	return c
}

func commonDir(ctx context.Context, dir string) string {
	output, err := run(ctx, dir, nil, "rev-parse", "--git-common-dir")
	if err != nil {
		return ""
	}
	common := strings.TrimSuffix(output, "\n")
	if !filepath.IsAbs(common) {
		common = filepath.Join(dir, common)
	}
	common, _ = filepath.EvalSymlinks(common)
	return common
}

// repositoryName is the same for a repository's web and ssh addresses.
func repositoryName(address string) string {
	name := strings.TrimPrefix(address, "file://")
	if a, err := git.ParseAddress(address); err == nil {
		name = strings.ToLower(a.Host + "/" + strings.TrimPrefix(a.Path, "/"))
	}
	return strings.TrimSuffix(strings.TrimRight(name, "/"), ".git")
}

// IsSource reports whether a run's source is this repository: one of its remotes, or a directory in any of
// its worktrees.
func (c *Checkout) IsSource(ctx context.Context, source string) bool {
	is, known := c.known[source]
	if !known {
		dir := strings.TrimPrefix(source, "file://")
		is = c.remotes[repositoryName(source)] || filepath.IsAbs(dir) && commonDir(ctx, dir) == c.common
		c.known[source] = is
	}
	return is
}

// Has reports whether a commit is in this repository, as it is in every clone of a run's source.
func (c *Checkout) Has(ctx context.Context, commit string) bool {
	_, err := run(ctx, c.Top, nil, "cat-file", "-e", "--end-of-options", commit+"^{commit}")
	return err == nil
}

// At returns the checkout whose top is dir, or nil.
func At(ctx context.Context, dir string) *Checkout {
	if _, prefix := Enclosing(ctx, dir); prefix != "" {
		return nil
	}
	return Around(ctx, dir)
}

// Resolve returns the commit that a revision names, or "". If the revision is a branch, here or on origin, it returns its name too.
func (c *Checkout) Resolve(ctx context.Context, revision string) (commit, branch string) {
	commit, err := line(ctx, c.Top, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return "", ""
	}
	name, _ := line(ctx, c.Top, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", revision) // A commit has none.
	for _, prefix := range []string{"refs/heads/", "refs/remotes/origin/"} {
		if branch, ok := strings.CutPrefix(name, prefix); ok {
			return commit, branch
		}
	}
	return commit, ""
}
