package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Person is a commit's author or committer.
type Person struct{ Name, Email string }

// Committer is how the user's own git would commit.
type Committer struct {
	Person        // A part that they have not set is empty.
	Signs    bool // Their commits are signed.
	settings Config
}

// UserCommitter reads the user's settings. If checkout is a clone of the repository at address, its own settings
// count too, but for those that name a program: a directory that was unpacked can have any configuration.
func UserCommitter(ctx context.Context, checkout string, address Address) (Committer, error) {
	config, err := Repo{}.UserConfig(ctx)
	if err != nil {
		return Committer{}, err
	}
	if local, err := (Repo{WorkTree: checkout}).UserConfig(ctx); err == nil && local.hasRemote(address) {
		config = append(config, local.only("user.name", "user.email", "user.signingkey", "commit.gpgsign", "gpg.format")...)
	}
	return Committer{
		Person:   Person{Name: config.Get("user.name"), Email: config.Get("user.email")},
		Signs:    config.Bool("commit.gpgsign"),
		settings: config.only("user.signingkey", "gpg."),
	}, nil
}

// only returns the settings whose keys start with one of the prefixes.
func (c Config) only(prefixes ...string) Config {
	return slices.DeleteFunc(slices.Clone(c), func(s Setting) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s.Key, prefix) })
	})
}

func (c Config) hasRemote(address Address) bool {
	return slices.ContainsFunc(c.only("remote."), func(s Setting) bool {
		a, err := ParseAddress(s.Value)
		return strings.HasSuffix(s.Key, ".url") && err == nil && a.String() == address.String()
	})
}

// Commit is what a commit is made of.
type Commit struct {
	Tree, Parent      string // The parent may be empty.
	Author, Committer Person
	Time              time.Time
	Message           string
}

// Sign stores a commit in repo, signed with the user's own program and key, and returns its id.
func (u Committer) Sign(ctx context.Context, repo Repo, c Commit) (string, error) {
	date := fmt.Sprintf("@%d +0000", c.Time.Unix())
	repo = repo.With(userEnv()...).With(u.settings.Env()...).With(
		"GIT_AUTHOR_NAME="+c.Author.Name, "GIT_AUTHOR_EMAIL="+c.Author.Email, "GIT_AUTHOR_DATE="+date,
		"GIT_COMMITTER_NAME="+c.Committer.Name, "GIT_COMMITTER_EMAIL="+c.Committer.Email, "GIT_COMMITTER_DATE="+date)
	args := []string{"commit-tree", "--gpg-sign", c.Tree}
	if c.Parent != "" {
		args = append(args, "-p", c.Parent)
	}
	id, err := repo.Output(ctx, strings.NewReader(c.Message), args...)
	return strings.TrimSpace(string(id)), err
}
