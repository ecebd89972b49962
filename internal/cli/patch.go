package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/pkg/run"
)

func (a *app) diffCommand() *cobra.Command {
	var attempt attemptFlag
	return attempt.add(a.onRun(&cobra.Command{Use: "diff RUN", Short: "Print a run's change, as a patch for git apply"}, func(ctx context.Context, r run.Run, _ []string) error {
		if !r.Status.Final() {
			return a.diffSoFar(ctx, r, int(attempt))
		}
		r, patchFile, err := attempt.of(r)
		if err != nil {
			return err
		}
		patch, err := a.client.Artifact(ctx, r.ID, patchFile)
		if err != nil {
			return err
		}
		defer patch.Close()
		return a.printPatch(patch, r.Proof)
	}))
}

func (a *app) diffSoFar(ctx context.Context, r run.Run, attempt int) error {
	patch, err := a.client.Diff(ctx, r.ID, attempt)
	if err != nil {
		return err
	}
	defer patch.Close()
	a.err.line("%s is still %s; this is its change so far", r.ID, r.Status)
	return a.printPatch(patch, nil)
}

// printPatch prints a patch for a person on a terminal, and byte for byte elsewhere.
func (a *app) printPatch(patch io.Reader, proof *run.Proof) error {
	if a.out.terminal {
		return a.showPatch(patch, proof, -1, "")
	}
	_, err := io.Copy(a.out, patch)
	return err
}

// showDiff prints the start of a run's patch.
func (a *app) showDiff(ctx context.Context, r run.Run, maxLines int) error {
	patch, err := a.client.Artifact(ctx, r.ID, run.PatchFile)
	if err != nil {
		return err
	}
	defer patch.Close()
	return a.showPatch(patch, r.Proof, maxLines, "… see the rest with: drydock diff "+r.ID)
}

// showPatch prints a patch for a person: coloured, harmless, without the content of binary files, and with its untested lines marked.
func (a *app) showPatch(patch io.Reader, proof *run.Proof, maxLines int, more string) error {
	lines, marker := bufio.NewReaderSize(patch, maxLine), newUntestedMarker(proof)
	shown, inHeader, inBinary, midLine := 0, false, false, false
	for {
		raw, goesOn, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, look, mark := string(raw), plain, ""
		switch {
		case midLine:
		case inHeader || strings.HasPrefix(line, "@@"):
			marker.seeHeader(line)
		case marker.seeLine(line):
			mark = "  ← untested"
		}
		midLine = goesOn
		switch {
		case strings.HasPrefix(line, "diff --git "):
			look, inHeader, inBinary = bold, true, false
		case inBinary, inHeader && strings.HasPrefix(line, "index "):
			continue
		case inHeader && line == "GIT binary patch":
			line, look, inBinary = "(binary file)", dim, true
		case strings.HasPrefix(line, "@@"):
			look, inHeader = cyan, false
		case inHeader:
			look = bold
		case strings.HasPrefix(line, "+"):
			look = green
		case strings.HasPrefix(line, "-"):
			look = red
		}
		if shown == maxLines {
			a.out.line("%s", a.out.paint(dim, more))
			return nil
		}
		a.out.line("%s%s", a.out.paint(look, line), a.out.paint(yellow, mark))
		shown++
	}
}
