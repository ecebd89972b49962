package verifier

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/verdict/proof"
	"github.com/drydock/drydock/pkg/run"
)

// variantsTime is how long the variants may take, unless the order says.
const variantsTime = 5 * time.Minute

// tally is what has come of the variants so far. It is safe for concurrent use.
type tally struct {
	mu    sync.Mutex
	proof *run.Proof
	asked int
}

// tryVariants takes back each hunk alone, and then puts faults into the lines of those that are needed. When time is
// up, or a sandbox cannot be had, the rest are not tried.
func (p *prover) tryVariants(ctx context.Context) {
	if p.settings.ProofTime == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, variantsTime, errProofTime)
		defer cancel()
	}
	var hunks []proof.Variant
	for _, source := range p.sources {
		hunks = append(hunks, source.Variants()...)
	}
	t := &tally{proof: p.proof}
	p.Log.Printf("\neach hunk of the change is taken back alone, and faults are put into its lines")
	err := p.tryEach(ctx, t, hunks)
	faults := proof.InTurn(slices.DeleteFunc(slices.Clone(hunks), func(h proof.Variant) bool { return t.covers(h.Place) }))
	p.proof.Variants.Total = len(hunks) + len(faults)
	if err == nil {
		err = p.tryEach(ctx, t, faults)
	}
	slices.SortFunc(p.proof.Untested, func(a, b run.Untested) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) })
	p.Log.Printf("%d of %d variants were tried", p.proof.Variants.Tried, p.proof.Variants.Total)
	if err != nil {
		p.Log.Printf("the rest were not: %v", cmp.Or(context.Cause(ctx), err))
	}
}

func (p *prover) tryEach(ctx context.Context, t *tally, variants []proof.Variant) error {
	all, allCtx := errgroup.WithContext(ctx)
	all.SetLimit(p.sideBySide())
	for _, variant := range variants {
		if allCtx.Err() != nil {
			break
		}
		all.Go(func() error { return p.tryVariant(allCtx, t, variant) })
	}
	if err := all.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// tryVariant asks the change's own tests first, which notice most and are quick, and only then all the checks.
func (p *prover) tryVariant(ctx context.Context, t *tally, variant proof.Variant) (err error) {
	var found proof.Evidence
	if t.covers(variant.Place) || !p.isOpened(variant.File.Path) {
		t.add(variant.Place, found)
		return nil
	}
	q := p.question(p.versionOf(t.nextName(), variant))
	q.patience = p.patience(minVariantPatience)
	if p.narrows(q) {
		if found, err = p.askAside(ctx, q); err != nil {
			return err
		}
	}
	if len(found.Failed)+len(found.Unbuilt) == 0 {
		q.checks, q.focus = p.checksThatRead([]string{variant.File.Path}), proof.Focus{}
		if found, err = p.askAside(ctx, q); err != nil {
			return err
		}
	}
	if t.add(variant.Place, found) {
		p.Log.Printf("no check notices that %s", variant.Place)
	}
	return nil
}

// narrows reports whether a question runs less than all of each of its checks.
func (p *prover) narrows(q question) bool {
	for i, c := range p.checks {
		if _, narrowed := q.focus.Narrow(c, p.workspace.FS()); narrowed && q.checks[i] {
			return true
		}
	}
	return false
}

func (t *tally) nextName() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.asked++
	return fmt.Sprint("variant-", t.asked)
}

// covers reports whether a place is known to be untested: as a hunk, or by another fault in the same line.
func (t *tally) covers(place run.Untested) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.has(place)
}

func (t *tally) has(place run.Untested) bool {
	return slices.ContainsFunc(t.proof.Untested, func(u run.Untested) bool {
		return u.Path == place.Path && u.Line == place.Line && (u.Fault == "") == (place.Fault == "")
	})
}

// add counts a variant, and reports whether it shows a new place to be untested.
func (t *tally) add(place run.Untested, found proof.Evidence) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.proof.Variants.Tried++
	switch {
	case len(found.Failed) > 0:
	case len(found.Unbuilt) > 0:
		t.proof.Variants.Unbuilt++
	case !t.has(place):
		t.proof.Untested = append(t.proof.Untested, place)
		return true
	}
	return false
}
