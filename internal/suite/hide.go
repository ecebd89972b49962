package suite

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/drydock/drydock/pkg/order"
)

// hide keeps a case's tests or solution out of workspaces, and refuses those that would get there all the same:
// with a local source, which is uploaded whole, or in the history of a repository that holds them.
func (l *loader) hide(field, path string, c *Case) {
	l.Private = append(l.Private, path)
	starts := []string{c.TemplateDir}
	switch from := c.Order.WorkspaceSource; {
	case l.Mode == Shared:
		starts = []string{l.Cwd, l.TemplateDir}
	case from.Type == order.SourceLocal && order.Below(path, Real(from.Path)):
		l.ps.Add(field, "lies in the case's workspaceSource, where the agent would find it; move it out, or use templateDir")
	case from.Type == order.SourceGit && from.NamesPath() && from.Commit == "":
		starts = []string{Real(from.Repository)}
	}
	for _, start := range starts {
		if start == path {
			l.ps.Add(field, "is the workspace's own directory; give it one of its own")
		}
		for dir := path; start != "" && dir != start && order.Below(dir, start); {
			if dir = filepath.Dir(dir); l.tracks(dir, path) {
				l.ps.Add(field, "git tracks it in %s, so the agent would find it in .git; keep it outside that repository, or start from a commit before it", dir)
			}
		}
	}
}

// tracks reports whether dir is a repository with a path, or a file below it, in its index. An agent may have
// written that .git, so git itself is not run on it.
func (l *loader) tracks(dir, path string) bool {
	names, known := l.tracked[dir]
	if !known {
		var found index.Index
		if f, err := os.Open(filepath.Join(dir, ".git", "index")); err == nil {
			_ = index.NewDecoder(bufio.NewReader(f)).Decode(&found) // The entries come before any extension that it does not know.
			_ = f.Close()
		}
		for _, e := range found.Entries {
			names = append(names, filepath.Join(dir, e.Name)+"/")
		}
		slices.Sort(names)
		l.tracked[dir] = names
	}
	i, _ := slices.BinarySearch(names, path+"/")
	return i < len(names) && order.Below(names[i], path)
}
