package build

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/build/devcontainer"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// wish is the environment that a repository asks for. At most one field is set.
type wish struct {
	Defaults     *order.Defaults           `json:"defaults,omitempty"` // Its drydock.yaml, which names a template.
	Devcontainer *devcontainer.Environment `json:"devcontainer,omitempty"`
}

// takesTemplate reports whether a repository's template would apply: the order names none of its own.
func (b *Builder) takesTemplate() bool { return b.Order.Template == "" && b.Prepared.Template == nil }

// prepareSource returns the snapshot of a resolved source, in the environment that it asks for.
//
// That environment belongs in the snapshot's key, and shows only in a checkout. So what a checkout asked for is
// noted in the blob store, and only a commit's first run checks it out twice.
func (b *Builder) prepareSource(ctx context.Context, resolved source.Resolved) (*snapshot.Snapshot, error) {
	note := "defaults/" + digest.Of(b.Project, resolved.Key, b.takesTemplate(), b.takesDevcontainer(), b.buildsForRepository())
	asked, err := b.readNote(ctx, note)
	if err != nil {
		return nil, err
	}
	if asked == nil {
		var snap *snapshot.Snapshot
		if snap, asked, err = b.prepareUnlessAsked(ctx, resolved); asked == nil {
			return snap, err
		}
		if err := blob.PutJSON(ctx, b.Blobs, note, asked); err != nil {
			return nil, err
		}
	}
	if asked.Defaults != nil {
		err = b.adoptTemplate(ctx, *asked.Defaults)
	} else {
		err = b.adoptDevcontainer(ctx, asked.Devcontainer)
	}
	if err != nil {
		return nil, err
	}
	snap, _, err := b.prepareUnlessAsked(ctx, resolved) // It has a template now, so its wishes no longer count.
	return snap, err
}

// prepareUnlessAsked returns the snapshot in the job's environment as it stands, or else what the source asks for.
func (b *Builder) prepareUnlessAsked(ctx context.Context, resolved source.Resolved) (_ *snapshot.Snapshot, asked *wish, err error) {
	sourceKey := resolved.Key
	if b.takesDevcontainer() { // A snapshot under this key shows that there is none, which one for an order that named the same image does not.
		sourceKey = digest.Of(b.Project, resolved.Key, b.buildsForRepository())
	}
	key, err := b.snapshotKey(ctx, sourceKey)
	if err != nil {
		return nil, nil, err
	}
	snap, err := b.cached(ctx, key, func(s *snapshot.Snapshot) error {
		files, err := b.writeFiles(ctx, s, b.Order.WorkspaceSource, resolved)
		if err != nil {
			return err
		}
		if asked, err = b.findWish(s); err != nil {
			return err
		}
		if asked != nil {
			return errors.New("the checkout belongs under another key") // The cache drops it, and so do we, below.
		}
		return b.setUp(ctx, s, b.Order.WorkspaceSource, files)
	})
	if asked != nil {
		return nil, asked, nil
	}
	return snap, nil, err
}

// findWish returns nil if a checkout asks for nothing, or the order leaves it no say.
func (b *Builder) findWish(s *snapshot.Snapshot) (*wish, error) {
	switch {
	case s.Defaults.Template != "" && b.takesTemplate():
		return &wish{Defaults: &s.Defaults}, nil
	case b.takesDevcontainer():
		return b.findDevcontainer(s)
	}
	return nil, nil
}

func (b *Builder) readNote(ctx context.Context, note string) (asked *wish, err error) {
	noted, err := b.Blobs.Open(ctx, note)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer noted.Close()
	err = json.NewDecoder(noted).Decode(&asked)
	return asked, err
}

func (b *Builder) adoptTemplate(ctx context.Context, named order.Defaults) error {
	t, err := bus.Template.AskUntilAnswered(ctx, b.Bus, bus.TemplateRequest{Requester: b.Requester, ID: named.Template})
	switch {
	case problem.Refused(err):
		return run.Abort(run.ReasonSetup, "%s: template: %v", order.DefaultsFile, err)
	case err != nil:
		return err
	}
	for range t.AsOrder().SecretNames() {
		return run.Abort(run.ReasonSetup, "%s: template: %s holds a secret, which a repository cannot ask for; name it in the order", order.DefaultsFile, t.ID)
	}
	// The order was admitted with its limits, and the repository's own steps outrank its template's.
	t.Limits, t.Backend.Resources = order.Limits{}, order.Resources{}
	if named.Services != nil {
		t.Services = nil
	}
	if named.Setup != nil {
		t.Setup = nil
	}
	if named.Checks != nil {
		t.Checks = nil
	}
	return b.AdoptTemplate(ctx, t)
}

// settleLimits takes the repository's limits, as far as the project's ceilings allow. A stranger's repository has no say.
func (b *Builder) settleLimits(s *snapshot.Snapshot) {
	var none order.Limits
	if s.Defaults.Limits == none || b.Ceilings == none || b.Untrusted || b.Prepared.Limits != none {
		return
	}
	limits, lowered := s.Defaults.Limits.HeldTo(b.Ceilings)
	for _, field := range slices.Sorted(maps.Keys(lowered)) {
		b.Log.Printf("%s: limits.%s is lowered to this project's ceiling, %s", order.DefaultsFile, field, lowered[field])
	}
	b.AdoptLimits(limits)
}
