package snapshot

import (
	"iter"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/setup"
)

const (
	// A snapshot remembers so many forebears, with so many paths in all.
	maxForebears, maxTouches = 8, 1000
	// cacheLife is how long tools' caches are handed on. They only grow, so then they start again.
	cacheLife = 7 * 24 * time.Hour
)

// Forebear is an earlier snapshot of code that a later one trusts, made by the same recipe.
type Forebear struct {
	Key string `json:"key"`
	Difference
}

// Difference is what sets some files apart from a snapshot's.
type Difference struct {
	Touches    []setup.Touch `json:"touches,omitempty"`
	SetUpAgain bool          `json:"setUpAgain,omitempty"`
}

// Outdates reports whether a cache that was filled before the difference could mislead its tool after it.
func (d Difference) Outdates(c ecosystem.ToolCache) bool {
	return c.OfSetup && d.SetUpAgain || slices.ContainsFunc(d.Touches, func(t setup.Touch) bool { return c.Overlooks(t.Path, t.Reshaped) })
}

// Follow makes another snapshot this one's nearest forebear.
func (m *Meta) Follow(earlier *Snapshot, difference Difference) {
	m.Forebears = nil
	touches := 0
	for _, f := range slices.Concat([]Forebear{{earlier.Key, difference}}, earlier.Forebears) {
		if touches += len(f.Touches); touches > maxTouches || len(m.Forebears) == maxForebears {
			break
		}
		m.Forebears = append(m.Forebears, f)
	}
}

// Lineage yields the key of each forebear, with all that has changed since.
func (m *Meta) Lineage() iter.Seq2[string, Difference] {
	return func(yield func(string, Difference) bool) {
		var since Difference
		for _, f := range m.Forebears {
			since = Difference{slices.Concat(since.Touches, f.Touches), since.SetUpAgain || f.SetUpAgain}
			if !yield(f.Key, since) {
				return
			}
		}
	}
}

// HasYoungCaches reports whether its tools' caches may still be handed on.
func (m *Meta) HasYoungCaches() bool { return time.Since(m.CachedSince) < cacheLife }
