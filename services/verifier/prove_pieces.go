package verifier

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/verdict/proof"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
)

// maxSources bounds the files of a change that are looked into.
const maxSources = 500

// pieces is a change, taken apart for its proof.
type pieces struct {
	tests   []testedit.Edit // To lay over the base's code.
	support []change.File   // Manifests and the tests' settings, which a new test may need in order to run at all.
	code    []change.File   // The rest, less docs and edits to comments.

	sources   []*proof.Source // Those of code that are text.
	novelty   proof.Novelty
	testsText []byte // The lines that the change adds to tests.
}

func (p *prover) takeApart(ctx context.Context) error {
	p.tests, p.novelty = slices.Clone(p.edits.Alone), proof.Novelty{}
	tests, isSetting := map[string]testedit.Edit{}, map[string]bool{}
	for _, e := range p.tests {
		tests[e.Path] = e
	}
	for _, path := range p.edits.Paths(testedit.Config, testedit.Tool) {
		isSetting[path] = true
	}
	for _, f := range p.change.Files {
		e, isTest := tests[f.Path]
		var err error
		switch {
		case isTest && e.Content != nil: // It has both.
			if err = p.noteTest(ctx, f); err == nil {
				err = p.noteMixed(ctx, e)
			}
		case isTest:
			err = p.noteTest(ctx, f)
		case !f.Old.Exists() && p.isFirstTest(f.Path):
			p.tests = append(p.tests, testedit.Edit{File: f, Kind: testedit.NewTest})
			err = p.noteTest(ctx, f)
		case isSetting[f.Path] || proof.RegistersTests(f.Path):
			p.support = append(p.support, f)
		case !proof.IsDoc(f.Path) || p.isOpened(f.Path):
			err = p.noteCode(ctx, f, f.Old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isFirstTest knows the new tests that are no edit to the checks' tests, since the checks could not run without them.
func (p *prover) isFirstTest(file string) bool {
	isNamed := slices.ContainsFunc(p.checks, func(c order.Check) bool { return canBeFooled(c) && strings.Contains(c.Command.String(), file) })
	return testedit.IsTest(file) || isNamed && testedit.IsNamedLikeTest(file)
}

// compare returns both sides of a file and how they differ. The texts are nil if they cannot be looked into.
func (p *prover) compare(ctx context.Context, before, after change.Entry) (old, now []byte, hunks []change.Hunk, err error) {
	if !after.Exists() || after.IsSymlink() || after.IsSubmodule() || before.IsSubmodule() || len(p.sources) >= maxSources {
		return nil, nil, nil, nil
	}
	if now, err = p.change.Read(after, proof.MaxSource); err == nil {
		old, err = p.change.Read(before, proof.MaxSource)
	}
	if errors.Is(err, change.ErrTooLarge) {
		return nil, nil, nil, nil
	}
	if err == nil && before.Exists() {
		hunks, err = p.change.Hunks(ctx, before, after)
	}
	return old, now, hunks, err
}

func (p *prover) noteCode(ctx context.Context, f change.File, before change.Entry) error {
	old, now, hunks, err := p.compare(ctx, before, f.New)
	if err != nil {
		return err
	}
	source := proof.NewSource(f, old, now, hunks)
	if !f.Old.Exists() {
		p.novelty.AddFile(f.Path)
	}
	switch {
	case now == nil || source == nil:
	case !source.HasCode() && f.Old.Mode == f.New.Mode:
		return nil
	case !proof.IsDoc(f.Path):
		p.sources = append(p.sources, source)
		p.novelty.AddSource(source)
	}
	p.code = append(p.code, f)
	return nil
}

// noteMixed takes as code what a file has beyond its old code with the new tests.
func (p *prover) noteMixed(ctx context.Context, e testedit.Edit) error {
	withNewTests, err := p.change.Rewrite(ctx, e.File, e.Content)
	if err != nil {
		return err
	}
	return p.noteCode(ctx, e.File, withNewTests.New)
}

func (p *prover) noteTest(ctx context.Context, f change.File) error {
	if len(p.testsText) > proof.MaxSource || len(p.tests) > maxSources {
		return nil
	}
	_, now, hunks, err := p.compare(ctx, f.Old, f.New)
	if !f.Old.Exists() {
		p.testsText = append(append(p.testsText, now...), '\n')
	}
	lines := slices.Collect(bytes.Lines(now))
	for _, h := range hunks {
		p.testsText = append(p.testsText, slices.Concat(lines[h.New.From:h.New.To]...)...)
	}
	return err
}

// isOpened reports whether a check may have read a file, or something that setup made of it.
func (p *prover) isOpened(file string) bool {
	for _, inputs := range p.inputs {
		if _, opened := slices.BinarySearch(inputs.Opened, file); opened || !inputs.Whole {
			return true
		}
	}
	if !p.setUpAgain {
		return false
	}
	touch := []setup.Touch{{Path: file, Reshaped: !p.inBase(file)}}
	return p.snap.WhyRunAgain(touch, p.SetupCommands(p.snap, p.snap.Detected), p.workspace.FS()) != "" ||
		p.snap.Init.Stale(touch, p.Order.Overrides.InitCommands, p.workspace.FS()) != ""
}

func (p *prover) inBase(file string) bool {
	_, err := p.workspace.Lstat(file)
	return err == nil
}

// unread lists the changed files that no check opened, and the new tests that never ran.
func (p *prover) unread() []string {
	unread := []string{}
	for _, f := range p.change.Files {
		if len(unread) < maxProofNames && f.New.Exists() && !f.New.IsSubmodule() && !f.New.IsSymlink() && !p.isOpened(f.Path) {
			unread = append(unread, f.Path)
		}
	}
	var reports []testreport.Report
	for _, c := range p.passed {
		reports = append(reports, c.Finding.Report)
	}
	return append(unread, proof.NeverRan(p.testsText, reports)...)
}
