package change

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// maxPath leaves room, below PATH_MAX, for the directory that a path is staged or applied in.
const maxPath = 3072

// gitName matches a component that git refuses, since some file system would take it for .git.
var gitName = regexp.MustCompile(`(?i)(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)`)

// Trackable reports whether git could hold a path, which also means that it stays inside its directory.
func Trackable(name string) bool {
	return name != "." && len(name) <= maxPath && isPlainPath(name) && !gitName.MatchString(name)
}

// sorting is a box's entries, as far as they can be told apart before the ignore rules are asked.
type sorting struct {
	chosen []sandbox.Entry
	// Those that the base lacks.
	untracked []sandbox.Entry
	ifForced  []sandbox.Entry // Staged, but git add -A would do that too: they count if a rule ignores them.
	// omitted holds what is left out in any case, each with the paths to ask the ignore rules about.
	omitted map[LeftOut][]string
}

// anyFile stands, in a question to the ignore rules, for a name that no rule picks out.
const anyFile = "file"

// choose narrows what the box says may have changed to what git would see, without reading content.
func (c *capture) choose(ctx context.Context, entries []sandbox.Entry) ([]sandbox.Entry, error) {
	if err := c.findVenvs(ctx, entries); err != nil {
		return nil, err
	}
	// findVenvs may have taken a file as not written.
	entries = slices.DeleteFunc(slices.Clone(entries), func(e sandbox.Entry) bool { return !c.isWritten(e.Path) })
	s := &sorting{omitted: map[LeftOut][]string{}}
	for _, e := range slices.Concat(entries, c.stagedOnly()) {
		if err := c.sort(s, e); err != nil {
			return nil, err
		}
	}
	questions := slices.Collect(maps.Keys(c.unstaged))
	for omission, paths := range s.omitted {
		questions = append(questions, paths[0], probeOf(omission, paths))
	}
	for _, e := range slices.Concat(s.untracked, s.ifForced) {
		questions = append(questions, e.Path)
	}
	ignored, err := c.ignoredInBox(ctx, questions)
	if err != nil {
		return nil, err
	}
	s.chosen = c.dropUnstaged(s.chosen, ignored)

	// A new file cannot stand where a protected file's directory does.
	occupied := Directories(c.Protected)
	for _, name := range c.rules.Ignored {
		c.hidden[name] = true
	}
	for _, e := range s.untracked {
		switch {
		case ignored[e.Path] && !c.staged[e.Path]:
			c.hidden[e.Path] = true
		case c.hidden[e.Path]: // It is staged only because git add -A took it too.
			c.leaveOut(e.Path, "it was ignored until a restore took the rule away")
		case occupied[e.Path]:
			c.leaveOut(e.Path, "it replaces a directory with protected files")
		default:
			s.chosen, c.forced[e.Path] = append(s.chosen, e), ignored[e.Path]
		}
	}
	for _, e := range s.ifForced {
		if ignored[e.Path] {
			s.chosen, c.forced[e.Path] = append(s.chosen, e), true
		}
	}
	if err := c.nameOmitted(ctx, s.omitted, ignored); err != nil {
		return nil, err
	}
	return s.chosen, nil
}

// probeOf returns a path that is ignored only if all of an omission is.
func probeOf(omission LeftOut, paths []string) string {
	if strings.HasSuffix(omission.Path, "/") || omission.Reason == sharedVenv {
		return path.Join(path.Dir(omission.Path), anyFile)
	}
	return paths[0]
}

// nameOmitted reports each omission that holds a file which no rule ignores. The answers for its probe and
// its first path settle most, and spare a question for each file of a node_modules.
func (c *capture) nameOmitted(ctx context.Context, omitted map[LeftOut][]string, ignored map[string]bool) error {
	var questions []string
	for omission, paths := range omitted {
		switch {
		case !ignored[paths[0]]:
			c.leaveOut(omission.Path, omission.Reason)
			delete(omitted, omission)
		case ignored[probeOf(omission, paths)]:
			delete(omitted, omission)
		default:
			questions = append(questions, paths...)
		}
	}
	ignored, err := c.ignoredInBox(ctx, questions)
	if err != nil {
		return err
	}
	for omission, paths := range omitted {
		if slices.ContainsFunc(paths, func(name string) bool { return !ignored[name] }) {
			c.leaveOut(omission.Path, omission.Reason)
		}
	}
	return nil
}

func (c *capture) sort(s *sorting, e sandbox.Entry) error {
	dir := path.Dir(e.Path)
	for dir != "." && !Trackable(path.Join(dir, anyFile)) {
		dir = path.Dir(dir)
	}
	scratch, err := c.scratchOf(dir)
	if err != nil {
		return err
	}
	switch trackable := Trackable(e.Path); {
	case scratch.path != "" && trackable:
		if c.staged[e.Path] && !scratch.swept && !order.Matches(c.rules.Protect, e.Path) {
			s.ifForced = append(s.ifForced, e)
		}
		c.omit(s, e, LeftOut{scratch.path + "/", scratch.reason}, e.Path)
	case scratch.path != "":
		c.omit(s, e, LeftOut{scratch.path + "/", scratch.reason}, path.Join(dir, anyFile))
	case len(e.Path) > maxPath:
		c.omit(s, e, LeftOut{e.Path, fmt.Sprintf("its path is longer than %d bytes", maxPath)}, path.Join(dir, anyFile))
	case !trackable:
		c.omit(s, e, LeftOut{e.Path, "git refuses a name that could be taken for .git"}, path.Join(dir, anyFile))
	default:
		return c.sortFile(s, e)
	}
	return nil
}

// omit notes a file as part of an omission, with the path by which the ignore rules know it.
func (c *capture) omit(s *sorting, e sandbox.Entry, omission LeftOut, question string) {
	if e.Kind != sandbox.Gone && c.isWritten(e.Path) {
		s.omitted[omission] = append(s.omitted[omission], question)
	}
}

func (c *capture) sortFile(s *sorting, e sandbox.Entry) error {
	old, err := c.objects.lookup(e.Path)
	written, venv := c.isWritten(e.Path), c.venvs.topOf(e.Path)
	switch {
	case err != nil || !old.Exists() && e.Kind == sandbox.Gone:
	case order.Matches(c.rules.Protect, e.Path):
		if written {
			c.Protected = append(c.Protected, e.Path)
		}
	case old.Exists() && (c.rules.Deleted == nil || !c.rules.Deleted(e.Path)):
		s.chosen = append(s.chosen, e)
	case venv != "":
		c.omit(s, e, LeftOut{path.Join(venv, venvConfig), sharedVenv}, e.Path)
	case written || c.objects.isMoved(e.Path):
		s.untracked = append(s.untracked, e)
	default:
		s.ifForced = append(s.ifForced, e)
	}
	return err
}

func (c *capture) isWritten(name string) bool {
	_, written := c.written[name]
	return written
}

// ignoredInBox goes by the workspace's ignore files as the agent left them.
func (c *capture) ignoredInBox(ctx context.Context, paths []string) (map[string]bool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// The user's patterns hold even if the agent has removed them.
	exclude := c.snapshot.read(ExcludeFile, maxRules)
	if c.isWritten(ExcludeFile) {
		own, err := c.readFile(ctx, ExcludeFile, maxRules)
		if err != nil {
			return nil, err
		}
		exclude = slices.Concat(exclude, []byte("\n"), own)
	}
	return c.ignored(ctx, paths, exclude, func(name string) ([]byte, error) { return c.readFile(ctx, name, maxRules) })
}

// readFile returns a regular file as the box has it, and nil for anything else or one above the limit.
func (c *capture) readFile(ctx context.Context, name string, limit int64) ([]byte, error) {
	e, written := c.written[name]
	if !written {
		return c.snapshot.read(name, limit), nil
	}
	if e.Kind != sandbox.File || e.Size > limit {
		return nil, nil
	}
	return c.box.ReadFile(ctx, sandbox.Workspace, name, limit)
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
