package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

const maxDepth = 32

// scriptFile is the name under which node --test reports a file that failed outside any test.
var scriptFile = lazyregexp.New(`^\S+\.[cm]?[jt]sx?$`)

// tree is a batch whose tests nest by indentation. A group is announced before its tests, and has a
// result of its own after them.
type tree struct {
	batch
	groups []group
	last   *entry
}

type group struct {
	name   string
	indent int
	inside Counts
}

func (t *tree) open(name string, indent int) {
	t.leave(indent)
	if len(t.groups) < maxDepth {
		t.groups = append(t.groups, group{name: cleanName(name), indent: indent})
	}
}

// leave ends the groups that do not hold a line with this indentation, and returns what was in them.
func (t *tree) leave(indent int) (inside Counts) {
	for len(t.groups) > 0 && t.groups[len(t.groups)-1].indent >= indent {
		inside, t.groups = t.groups[len(t.groups)-1].inside, t.groups[:len(t.groups)-1]
	}
	return inside
}

func (t *tree) close(name string, indent int, status Status) {
	inside := t.leave(indent)
	var path []string
	for i := range t.groups {
		path = append(path, t.groups[i].name)
		t.groups[i].inside.Add(status, 1)
	}
	t.current, t.last = nil, nil
	if inside.Failed > 0 {
		return
	}
	if inside.Skipped > 0 && inside.Passed == 0 && status == Passed {
		status = Skipped
	}
	t.last = t.add(strings.Join(append(path, name), " > "), status)
	t.last.Suite = inside != Counts{} || status == Failed && scriptFile().MatchString(name)
	if status == Failed {
		t.current = t.last
	}
}
