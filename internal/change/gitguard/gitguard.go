// Package gitguard keeps what an agent wrote from making git run its code on the user's machine.
//
// Even git status runs commands that a repository's settings and hooks name. It finds those in a .git, in
// whatever a .git file points to, and in any directory that has a HEAD, which it takes for a bare repository.
// So of a repository's own files an agent may change only the data, and it may make no new HEAD outside a .git.
package gitguard

import (
	"bytes"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

// data matches what in a git directory is only read as data.
const data = `(objects|refs|logs|reftable|lfs|branches|rr-cache)(/.*)?|info(/(exclude|refs|sparse-checkout))?|hooks(/[^/]*\.sample)?|` +
	`index|sharedindex\.\w+|packed-refs|shallow|description|([A-Z_]+_)?HEAD|AUTO_MERGE|MERGE_(MODE|RR)|[A-Z_]+MSG`

var (
	ownData       = lazyregexp.New(`^(` + data + `)$`)
	submoduleData = lazyregexp.New(`^modules/.+/(` + data + `)$`)
	// A submodule's name can have any number of parts, so what looks like one's data could be another's settings.
	submoduleSettings = lazyregexp.New(`(?i)/(config(\.worktree)?|commondir|hooks)(/|$)`)
	pointsElsewhere   = lazyregexp.New(`(?i)(^|/)objects/info/[^/]*alternates`)
	headText          = lazyregexp.New(`^(ref:|[0-9a-fA-F]{40})`)
)

// HarmlessName returns a name under which a file from a sandbox can be saved without git taking it for its own.
func HarmlessName(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if isDotGit(part) || i == len(parts)-1 && isHead(part) {
			parts[i] = "_" + strings.ReplaceAll(part, `\`, "_")
		}
	}
	return strings.Join(parts, "/")
}

// isDotGit also knows the spellings that some file system takes for .git.
func isDotGit(part string) bool {
	return part != "" && part != "." && part != ".." && !change.Trackable(part)
}

func isHead(part string) bool { return strings.EqualFold(part, "HEAD") }

// Kind is what a change puts at a path.
type Kind int

// The kinds.
const (
	File Kind = iota
	Directory
	Link
	Nothing
)

// Guard judges an agent's changes to one real directory.
type Guard struct {
	root     *os.Root
	named    []string        // Paths that the user's own settings take code or more settings from.
	gitDirs  map[string]bool // For each directory that was met, whether git could take it for a repository.
	settings func(text []byte) (risky []string, ok bool)
}

// New returns the guard of a directory, as it is now.
func New(ctx context.Context, root *os.Root) *Guard {
	return &Guard{
		root: root, named: namedPaths(ctx, root.Name()), gitDirs: map[string]bool{},
		settings: func(text []byte) ([]string, bool) { return riskySettings(ctx, text) },
	}
}

// MaxContent is how much of a file Allows needs.
const MaxContent = 64 << 10

// Allows reports whether a change may be made. content returns the start of the new file, up to MaxContent.
func (g *Guard) Allows(name string, kind Kind, content func() []byte) bool {
	for _, named := range g.named {
		if within(named, name) && (kind != Directory || !strings.EqualFold(named, name)) || kind == Link && within(name, named) {
			return false
		}
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		dir := path.Join(parts[:i+1]...)
		switch {
		case isDotGit(part) && part != ".git":
			return false
		case part == ".git" && i == len(parts)-1:
			return kind == Directory && !g.isPointer(dir)
		case part == ".git":
			return !g.isPointer(dir) && g.allowsInside(name, path.Join(parts[i+1:]...), kind, content)
		case i < len(parts)-1 && g.isGitDir(dir):
			return g.allowsInside(name, path.Join(parts[i+1:]...), kind, content)
		}
	}
	if g.isGitDir(".") && (isSettings(name) || within("hooks", name)) {
		return g.allowsInside(name, name, kind, content)
	}
	return !isHead(path.Base(name)) || kind == Nothing || kind == Directory || kind == File && !headText().Match(content())
}

func isSettings(name string) bool {
	return slices.Contains([]string{"config", "config.worktree", "commondir"}, strings.ToLower(name))
}

// within reports whether name is dir or lies in it, in any letter case.
func within(dir, name string) bool {
	return strings.HasPrefix(strings.ToLower(name)+"/", strings.ToLower(dir)+"/")
}

// allowsInside judges a change to the path inside of a git directory.
func (g *Guard) allowsInside(name, inside string, kind Kind, content func() []byte) bool {
	switch {
	case kind == Link || pointsElsewhere().MatchString(inside) || !change.Trackable(inside):
		return false
	case inside == "config":
		return kind == File && g.keepsSettings(name, content())
	case inside == "hooks" || inside == "info":
		return kind == Directory
	case within("modules", inside):
		return !submoduleSettings().MatchString(inside) && (kind == Directory || submoduleData().MatchString(inside))
	}
	return ownData().MatchString(inside)
}

// keepsSettings reports whether new content differs from the file's only in harmless settings.
func (g *Guard) keepsSettings(name string, content []byte) bool {
	old := g.start(name)
	before, oldOK := g.settings(old)
	after, ok := g.settings(content)
	return oldOK && ok && max(len(old), len(content)) < MaxContent && slices.Equal(before, after)
}

// isPointer reports whether a .git is a file or a link, as a submodule's or a linked worktree's is.
func (g *Guard) isPointer(name string) bool {
	info, err := g.root.Lstat(name)
	return err == nil && !info.IsDir()
}

func (g *Guard) isGitDir(dir string) bool {
	is, known := g.gitDirs[dir]
	if !known {
		target, _ := g.root.Readlink(path.Join(dir, "HEAD"))
		is = strings.HasPrefix(target, "refs/") || headText().Match(g.start(path.Join(dir, "HEAD")))
		g.gitDirs[dir] = is
	}
	return is
}

// start returns the start of a regular file, and nothing for anything else.
func (g *Guard) start(name string) []byte {
	if info, err := g.root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := g.root.Open(name)
	if err != nil {
		return nil
	}
	defer f.Close()
	var text bytes.Buffer
	_, _ = io.CopyN(&text, f, MaxContent) // Most files are shorter.
	return text.Bytes()
}
