package sandbox

import (
	"context"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Inputs is what commands took from the workspace. A stat, a readlink and a look-up that fails are not seen.
type Inputs struct {
	Opened []string `json:"opened,omitempty"` // Files, sorted.
	Listed []string `json:"listed,omitempty"` // Directories, sorted, with "." for the top.
	// Whole says that the lists can be relied on. Otherwise Doubt may say why not.
	Whole bool   `json:"whole,omitempty"`
	Doubt string `json:"doubt,omitempty"`
}

// Observe calls work, and returns what the box's processes opened meanwhile in the directories that the
// workspace had before. The error is work's: a box that cannot watch gives Inputs that are not Whole.
func (b *Box) Observe(ctx context.Context, work func() error) (Inputs, error) {
	return b.observe(ctx, wire.Request{}, work)
}

// ObserveOutside is Observe, without what is in these directories.
func (b *Box) ObserveOutside(ctx context.Context, dirs []string, work func() error) (Inputs, error) {
	return b.observe(ctx, wire.Request{Skip: raw(dirs...)}, work)
}

// ObserveFiles is Observe for these files alone, and costs the same however large the workspace is.
func (b *Box) ObserveFiles(ctx context.Context, files []string, work func() error) (Inputs, error) {
	return b.observe(ctx, wire.Request{Paths: raw(files...)}, work)
}

func (b *Box) observe(ctx context.Context, watch wire.Request, work func() error) (Inputs, error) {
	watch.Op, watch.Root = wire.OpWatch, Workspace
	found := listing{request: watch}
	err, watchErr := b.during(ctx, found.request, found.receive, work)
	if watchErr != nil {
		return Inputs{Doubt: watchErr.Error()}, err
	}
	inputs := Inputs{Whole: true}
	for _, e := range found.sorted() {
		if e.Kind == Directory {
			inputs.Listed = append(inputs.Listed, e.Path)
		} else {
			inputs.Opened = append(inputs.Opened, e.Path)
		}
	}
	return inputs, err
}
