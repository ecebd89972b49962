package gitguard

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/git"
)

// harmless matches the settings that git init and everyday work write, and that name no program and no path.
var harmless = lazyregexp.New(`^((user\.(name|email)|core\.(repositoryformatversion|filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)|` +
	`extensions\.(objectformat|refstorage)|branch\..*\.merge|pull\.(rebase|ff))=.*|core\.bare=false|branch\..*\.remote=\w[\w-]*|commit\.gpgsign=false)$`)

// riskySettings returns, in order, the settings of a config file that are not known to be harmless.
func riskySettings(ctx context.Context, text []byte) (risky []string, ok bool) {
	listing, err := git.Repo{}.Output(ctx, bytes.NewReader(text), "config", "--file=-", "--no-includes", "--list", "-z")
	for _, s := range git.ParseConfig(listing) {
		if line := s.Key + "=" + s.Value; !harmless().MatchString(line) {
			risky = append(risky, line)
		}
	}
	return risky, err == nil
}

// namedPaths returns the paths below dir that the user's settings there name as hooks, as a file system
// monitor or as more settings.
func namedPaths(ctx context.Context, dir string) (paths []string) {
	// It has the user's own environment, to see what their git would.
	listing, _ := exec.CommandContext(ctx, "git", "-C", dir, "config", "--list", "-z").Output() // If it cannot read them, nor can theirs.
	for _, s := range git.ParseConfig(listing) {
		from := dir
		switch {
		case s.Key == "core.hookspath" || s.Key == "core.fsmonitor":
		case strings.HasPrefix(s.Key, "include") && strings.HasSuffix(s.Key, ".path"):
			from = filepath.Join(dir, ".git")
		default:
			continue
		}
		full := s.Value
		if !filepath.IsAbs(full) {
			full = filepath.Join(from, full)
		}
		if below, err := filepath.Rel(dir, full); err == nil && below != "." && filepath.IsLocal(below) {
			paths = append(paths, below)
		}
	}
	return paths
}
