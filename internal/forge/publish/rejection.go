package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

// explain marks a push of commit that the remote turned down as lasting, and adds the fix where one is known.
// catchUp says how to bring the change up to its base.
func explain(ctx context.Context, err error, repo git.Repo, commit, catchUp string) error {
	e, ok := errors.AsType[*git.Error](err)
	if !ok || !strings.Contains(e.Stderr, "[remote rejected]") {
		return err
	}
	switch {
	case strings.Contains(e.Stderr, "refusing to allow") && strings.Contains(e.Stderr, "workflow"):
		edited, diffErr := repo.Line(ctx, "diff-tree", "-r", "--name-only", commit+"^", commit, "--", ".github/workflows")
		if diffErr != nil {
			return diffErr
		}
		err = fmt.Errorf("%s: %w", workflowAdvice(edited != "", catchUp), err)
	case strings.Contains(e.Stderr, "shallow update not allowed"):
		err = fmt.Errorf("the base commit is no longer on any branch; run the order again: %w", err)
	}
	return &git.RemoteError{Fault: git.Denied, Err: err}
}

// workflowAdvice is for GitHub, which also refuses a branch whose workflows are merely older than the repository's.
func workflowAdvice(changeEditsOne bool, catchUp string) string {
	if changeEditsOne {
		return "the change edits a workflow, so the credential needs the workflow permission"
	}
	return "the change edits no workflow, but the repository's workflows have changed since its base commit; give the credential the workflow permission, or " + catchUp
}

func (d *destination) catchUp() string {
	if d.job.Onto != "" {
		return fmt.Sprintf("merge %s into %s and ask again", d.base, d.branch)
	}
	return fmt.Sprintf(`move the change with: drydock continue %s --onto %s "Keep the change as it is."`, d.job.Run, d.base)
}
