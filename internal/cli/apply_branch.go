package cli

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/pkg/run"
)

// maxSubject is the width that git's tools expect of a commit message.
const maxSubject = 72

func (a *app) applyToBranch(ctx context.Context, target *worktree.Target, r run.Run, chain []run.Run, digest, name string) error {
	o, err := a.client.Order(ctx, r.ID)
	if err != nil {
		return err
	}
	made, err := target.Branch(ctx, name, func(holds string) string { return commitMessage(o.TaskPrompt, append(chain, r), holds, digest) })
	if err != nil {
		return input.Refuse("--branch", "%s: %v", input.Clip(name), err)
	}
	a.mindStatus(r)
	if made.Parent == "" {
		a.out.line("the branch %s has the change already", name)
		return nil
	}
	a.out.line("committed %.12s on the branch %s, after %.12s", made.Commit, name, made.Parent)
	switch head, start := target.MovedHead(ctx); {
	case made.OnHead:
		a.mind("the run's base is no commit of this repository, so the branch starts from HEAD, where the change was not checked")
	case head != "" && head != made.Parent:
		a.mind("the base has moved, from commit %.12s to %.12s; to check the change there: drydock verify %s --onto HEAD", start, head, r.ID)
	}
	if made.OnUncommitted {
		a.mind("the run started from edits that you had not committed, so the branch has those too, as the commit %q", change.UncommittedMessage)
	}
	return nil
}

// commitMessage says what was asked in a chain of runs, and how the last one ended. If the branch holds the patch
// of one of them already, it tells only what was asked since.
func commitMessage(task string, chain []run.Run, holds, digest string) string {
	asked, last := []string{task}, chain[len(chain)-1]
	for _, r := range chain {
		if r.Feedback != "" && r.Feedback != run.RebaseRequest {
			asked = append(asked, r.Feedback)
		}
		asked = append(asked, r.Remarks()...)
		if patch, _ := r.Artifact(run.PatchFile); holds != "" && patch.SHA256 == holds {
			asked, holds = nil, ""
		}
	}
	if len(asked) == 0 {
		asked = []string{last.Title}
	}
	subject, rest := splitSubject(asked[0])
	paragraphs := []string{subject}
	if rest != "" {
		paragraphs = append(paragraphs, rest)
	}
	for _, request := range asked[1:] {
		paragraphs = append(paragraphs, "Then: "+strings.TrimSpace(request))
	}
	verdict := string(last.Status)
	if last.Proof != nil {
		verdict += ", " + oneLine(last.Proof.Headline())
	}
	paragraphs = append(paragraphs, fmt.Sprintf("Made by %s; %s.", last.Agent, verdict),
		fmt.Sprintf("Drydock-Run: %s\nDrydock-Verdict: %s\nDrydock-Patch: sha256:%s\n", last.ID, last.Status, digest))
	return strings.ReplaceAll(strings.Join(paragraphs, "\n\n"), "\x00", "")
}

// splitSubject returns a request's first line and the others. If that line is too long, the subject is its first
// sentence, or as many words as fit, and the rest is all of the request.
func splitSubject(request string) (subject, rest string) {
	request = strings.TrimSpace(request)
	first, rest, _ := strings.Cut(request, "\n")
	subject = strings.Join(strings.Fields(first), " ")
	if utf8.RuneCountInString(subject) <= maxSubject {
		return subject, strings.TrimSpace(rest)
	}
	subject = string([]rune(subject)[:maxSubject-1])
	if sentence, _, ok := strings.Cut(subject, ". "); ok {
		return sentence, request
	}
	if i := strings.LastIndex(subject, " "); i > 0 {
		subject = subject[:i]
	}
	return subject + "…", request
}
