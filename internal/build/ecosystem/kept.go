package ecosystem

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// The dates of cached files, for the tools that go by them.
var (
	// olderThanSources has a tool that compares dates build the project's own code again.
	olderThanSources = time.Unix(1, 0).UTC()
	// neverOld keeps a tool from marking the files that it uses, for which an overlay would copy each one.
	neverOld = time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// ToolCache is where a tool keeps work that it checks before it uses it again. So what a baseline left there can be
// given to a sandbox with other sources.
type ToolCache struct {
	Name   string   `json:"name"` // As in "reused NAME".
	Root   string   `json:"root"` // One of a sandbox's.
	Files  []string `json:"files"`
	Except []string `json:"except,omitempty"`
	// Holding is text that each file must have.
	Holding string `json:"holding,omitempty"`
	// Spoiled matches a file that shows the cache to hold the project's own products. Then none of it is kept.
	Spoiled []string  `json:"spoiled,omitempty"`
	Date    time.Time `json:"date,omitzero"`
	// Expiry is a file that is given the time, in Unix nanoseconds, before which no cached result of a test counts.
	Expiry string `json:"expiry,omitempty"`

	// The tool may overlook a change to a file that Blind matches and Sees does not, and a new file that BlindToNew does.
	Blind      []string `json:"blind,omitempty"`
	Sees       []string `json:"sees,omitempty"`
	BlindToNew []string `json:"blindToNew,omitempty"`
	// OfSetup says that it may overlook other dependencies too.
	OfSetup bool `json:"ofSetup,omitempty"`
	// Costly says that waiting for the baseline to fill it is quicker than doing the same work beside it.
	Costly bool `json:"costly,omitempty"`
}

// Has reports whether a file below the cache's root is part of it.
func (c ToolCache) Has(file string) bool {
	return order.Matches(c.Files, file) && !order.Matches(c.Except, file)
}

// IsSame reports whether two caches are in one place.
func (c ToolCache) IsSame(other ToolCache) bool {
	return c.Root == other.Root && slices.Equal(c.Files, other.Files)
}

// Overlooks reports whether the tool could use the cache although this file of the workspace has made it wrong.
// reshaped is as in a setup.Touch.
func (c ToolCache) Overlooks(file string, reshaped bool) bool {
	if order.Matches(c.Blind, file) && !order.Matches(c.Sees, file) || reshaped && order.Matches(c.BlindToNew, file) {
		return true
	}
	// A cache would hide a file of the project's that lies in it, or in place of one of its directories.
	return c.Root == sandbox.Workspace && (c.Has(file) || slices.ContainsFunc(c.Files, func(glob string) bool {
		return strings.HasPrefix(glob, order.Literal(file)+"/")
	}))
}

// anywhere turns globs of file names into those of paths.
func anywhere(names ...string) (globs []string) {
	for _, name := range names {
		globs = append(globs, "**/"+name)
	}
	return globs
}

// below turns paths and globs below a directory into globs of all that they hold.
func below(dir string, parts ...string) (globs []string) {
	for _, part := range parts {
		globs = append(globs, path.Join(dir, part, "**"))
	}
	return globs
}

var headers = anywhere("*.h", "*.hh", "*.hpp", "*.hxx", "*.inc", "*.inl", "*.def", "*.tcc", "*.ipp")

// ccache serves any project that is set up to use it. It does not notice a new header that takes the place of another.
var ccache = ToolCache{Name: "ccache's files", Root: sandbox.Home, Files: below(".", ".cache/ccache/?", ".ccache/?"), Date: neverOld, BlindToNew: headers}

// addCaches notes what the tools of a project keep.
func (p *planner) addCaches(f found) {
	family := f.row.family
	var caches []ToolCache
	if family.keptForAll != nil && !slices.Contains(p.cached, family) {
		p.cached = append(p.cached, family)
		caches = family.keptForAll(project{f.workspace, "."})
	}
	if family.kept != nil {
		caches = append(caches, family.kept(f, p.all)...)
	}
	for _, c := range caches {
		if !slices.ContainsFunc(p.Kept, c.IsSame) {
			p.Kept = append(p.Kept, c)
		}
	}
}
