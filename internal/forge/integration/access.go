package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

// A pattern stands for so many repositories in one call, and so many are worked on at once.
const maxMatches, atOnce = 50, 4

// Access is an integration, with the way to its forge.
type Access struct {
	forge.Integration
	Guard *egress.Guard
	Apps  *forge.Apps
}

// covered is what an integration's patterns stand for.
type covered struct {
	named, matched []string // By a whole path, and by a wildcard.
	unmatched      []string // Patterns.
	more           bool
}

func (c covered) all() []string { return slices.Concat(c.named, c.matched) }

// expand returns the repositories that were asked for, or with none those that the integration covers.
func (a Access) expand(ctx context.Context, field string, asked []string) (c covered, _ error) {
	for _, path := range asked {
		if !a.covers(path, a.Repositories...) {
			return c, input.Refuse(field, "name one that matches %s", strings.Join(a.Repositories, " or "))
		}
	}
	if len(asked) > 0 {
		return covered{named: slices.Compact(slices.Sorted(slices.Values(asked)))}, nil
	}
	for _, pattern := range a.Repositories {
		if strings.ContainsAny(pattern, "*?[{") {
			c.unmatched = append(c.unmatched, pattern)
		} else {
			c.named = append(c.named, pattern)
		}
	}
	if a.Type == forge.Git && len(c.named) == 0 {
		return c, input.Refuse(field, "name one that matches %s", strings.Join(a.Repositories, " or "))
	}
	if a.Type == forge.Git || len(c.unmatched) == 0 { // A remote with no API cannot list them.
		return covered{named: c.named, more: len(c.unmatched) > 0}, nil
	}
	return c, Problem(a.Integration, a.match(ctx, &c))
}

// match lists the forge's repositories. Each pattern gets its first, however many the others have.
func (a Access) match(ctx context.Context, c *covered) error {
	for path, err := range a.Reachable(ctx, a.Guard) {
		if err != nil {
			return fmt.Errorf("list what its patterns cover (a credential that may not needs a repository to be named): %w", err)
		}
		before := len(c.unmatched)
		c.unmatched = slices.DeleteFunc(c.unmatched, func(pattern string) bool { return a.covers(path, pattern) })
		switch {
		case !a.covers(path, a.Repositories...) || a.covers(path, c.named...):
		case len(c.matched) < maxMatches || len(c.unmatched) < before:
			c.matched = append(c.matched, path)
		default:
			c.more = true
		}
		if c.more && len(c.unmatched) == 0 {
			break
		}
	}
	return nil
}

func (a Access) covers(path string, patterns ...string) bool {
	a.Repositories = patterns
	_, score := a.Covers(a.CloneURL(path))
	return score > 0
}

// failure is why a repository, or a pattern, was of no use.
type failure struct{ path, why string }

// onEach calls do for each repository, and returns those where it worked. A pattern that matches nothing is a
// failure. An archived repository is one only if it was named.
func (c covered) onEach(do func(path string) error) (worked []string, failures []failure) {
	paths := c.all()
	errs := make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for n, path := range paths {
		group.Go(func() error {
			errs[n] = do(path)
			return nil
		})
	}
	_ = group.Wait()
	for _, pattern := range c.unmatched {
		failures = append(failures, failure{pattern, "it matches no repository that the credential can see"})
	}
	for n, err := range errs {
		if err == nil {
			worked = append(worked, paths[n])
		} else if n < len(c.named) || !errors.Is(err, driver.ErrArchived) {
			failures = append(failures, failure{paths[n], err.Error()})
		}
	}
	return worked, failures
}
