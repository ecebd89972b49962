package source

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/order"
)

// maxExcludeFile keeps an order well within its size.
const maxExcludeFile = 128 << 10

// WithExcludes gives a source that names no patterns to exclude those of the user's own exclude files:
// the global one, and for a repository on this machine its info/exclude.
func WithExcludes(ctx context.Context, s order.Source) order.Source {
	if s.Exclude != nil || s.Type != order.SourceGit && s.Type != order.SourceLocal {
		return s
	}
	var repo git.Repo
	var below bool
	if s.NamesPath() {
		dir, err := realDir("path", pathOf(s))
		if err != nil {
			return s // Upload says what is wrong with it.
		}
		top := enclosingTop(dir)
		repo, below = readOnly(gitDirOf(top), ""), top != dir
	}
	config, _ := repo.UserConfig(ctx) // A server's client need not have git.
	s.Exclude = readPatterns(globalExcludes(config), false)
	if repo.GitDir != "" {
		s.Exclude = append(s.Exclude, readPatterns(filepath.Join(commonDir(repo.GitDir), "info", "exclude"), below)...)
	}
	return s
}

// pathOf returns the directory that a source on this machine names.
func pathOf(s order.Source) string {
	if u, err := url.Parse(s.Repository); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return cmp.Or(s.Path, s.Repository)
}

// globalExcludes returns the file of patterns that the user ignores everywhere, or the null device.
func globalExcludes(config git.Config) string {
	home := os.Getenv("HOME")
	file, ok := config.Lookup("core.excludesfile")
	if !ok {
		file = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	} else if rest, ok := strings.CutPrefix(file, "~/"); ok {
		file = filepath.Join(home, rest)
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return os.DevNull
	}
	return file
}

// readPatterns reads an ignore file. For a source that is below the top of its repository, it drops the
// patterns that are relative to that top.
func readPatterns(file string, below bool) (patterns []string) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxExcludeFile {
		return nil
	}
	content, _ := os.ReadFile(file)
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		anchored := strings.Contains(strings.TrimSuffix(line, "/"), "/") && !strings.HasPrefix(strings.TrimPrefix(line, "!"), "**/")
		if order.IsPattern(line) && !strings.HasPrefix(line, "#") && (!below || !anchored) {
			patterns = append(patterns, line)
		}
	}
	return patterns
}
