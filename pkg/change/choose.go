package change

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/pkg/git"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/sandbox"
)

const (
	ignoreFile = ".gitignore"
	// maxPath leaves room, below PATH_MAX, for the directory that a path is staged or applied in.
	maxPath = 3072
)

// gitName matches a component that git refuses, since some file system would take it for .git.
var gitName = regexp.MustCompile(`(?i)(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)`)

// Trackable reports whether git could hold a path, which also means that it stays inside its directory.
func Trackable(name string) bool {
	return name != "." && len(name) <= maxPath && fs.ValidPath(strings.ToValidUTF8(name, "x")) && !strings.ContainsRune(name, 0) && !gitName.MatchString(name)
}

// choose narrows what the box says may have changed to what git would see, without reading content.
func (c *capture) choose(ctx context.Context, entries []sandbox.Entry) ([]sandbox.Entry, error) {
	var chosen, untracked, ignoreFiles []sandbox.Entry
	for _, e := range entries {
		if !Trackable(e.Path) {
			continue
		}
		old, err := c.objects.lookup(e.Path)
		if err != nil {
			return nil, err
		}
		skip, err := c.isGenerated(path.Dir(e.Path))
		if err != nil {
			return nil, err
		}
		if !skip && path.Base(e.Path) == ignoreFile {
			ignoreFiles = append(ignoreFiles, e)
		}
		switch {
		case skip || !old.Exists() && e.Kind == sandbox.Gone:
		case order.Matches(c.rules.Protect, e.Path):
			c.Protected = append(c.Protected, e.Path)
		case old.Exists():
			chosen = append(chosen, e)
		default:
			untracked = append(untracked, e)
		}
	}
	ignored, err := c.ignored(ctx, untracked, ignoreFiles)
	if err != nil {
		return nil, err
	}
	// A new file cannot stand where a protected file's directory does.
	occupied := directories(c.Protected)
	for _, e := range untracked {
		if !ignored[e.Path] && !occupied[e.Path] {
			chosen = append(chosen, e)
		}
	}
	return c.withinLimit(chosen), nil
}

func (c *capture) isGenerated(dir string) (bool, error) {
	if generated, ok := c.generated[dir]; ok {
		return generated, nil
	}
	generated, err := c.isGenerated(path.Dir(dir))
	if err == nil && !generated && slices.ContainsFunc(c.rules.Generated, func(glob string) bool { return doublestar.MatchUnvalidated(glob, dir) }) {
		var e Entry
		e, err = c.objects.entry(dir)
		generated = e.Mode != modeDirectory
	}
	c.generated[dir] = generated
	return generated, err
}

// ignored asks git which new files the workspace's ignore files exclude, as the agent left them.
func (c *capture) ignored(ctx context.Context, untracked, touched []sandbox.Entry) (map[string]bool, error) {
	inBox := map[string]sandbox.Entry{}
	for _, e := range touched {
		inBox[e.Path] = e
	}
	var paths []string
	var request bytes.Buffer
	for _, e := range untracked {
		paths = append(paths, e.Path)
		request.WriteString("./" + e.Path + "\x00") // With ./ in front, a leading colon is no pathspec magic.
	}
	repo, staged := c.repo, false
	repo.WorkTree = filepath.Join(c.dir, "ignore")
	for dir := range directories(paths) {
		name := path.Join(dir, ignoreFile)
		var content []byte
		var err error
		if e, ok := inBox[name]; !ok {
			content = c.snapshot.read(name, maxRules)
		} else if e.Kind == sandbox.File && e.Size <= maxRules {
			content, err = c.box.ReadFile(ctx, sandbox.Workspace, name, maxRules)
		}
		if len(content) > 0 && err == nil {
			staged, err = true, writeBelow(repo.WorkTree, name, content)
		}
		if err != nil {
			return nil, err
		}
	}
	if !staged {
		return nil, nil
	}
	output, err := repo.Output(ctx, &request, "check-ignore", "--no-index", "--stdin", "-z")
	if err != nil && git.ExitCode(err) != 1 { // 1 is "none of them".
		return nil, err
	}
	ignored := map[string]bool{}
	for _, name := range fields(output) {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	return ignored, nil
}

// withinLimit leaves out the largest files until the rest fit.
func (c *capture) withinLimit(entries []sandbox.Entry) []sandbox.Entry {
	slices.SortStableFunc(entries, func(a, b sandbox.Entry) int { return cmp.Compare(a.Size, b.Size) })
	var total int64
	for i, e := range entries {
		if total += e.Size; total > MaxBytes || e.Size < 0 {
			for _, left := range slices.Backward(entries[i:]) {
				c.TooLarge = append(c.TooLarge, left.Path)
			}
			return entries[:i]
		}
	}
	return entries
}

var errUnasked = errors.New("the box sent a file that was not asked for, or more of it than it had announced")
