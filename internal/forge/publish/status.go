package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize/english"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/pkg/run"
)

// maxStatus is the longest description that GitHub takes.
const maxStatus = 140

// postStatus puts the verdict on the run's commit. A credential that may not is no reason to fail the run, and a
// branch rule that asks for the status holds the pull request back all the same.
func (d *destination) postStatus(ctx context.Context, r run.Run, pull driver.Pull) error {
	err := d.api.SetStatus(ctx, driver.Status{Commit: r.PRCommit, Branch: d.branch, Passed: r.Status == run.Passed, Description: statusLine(r), URL: pull.URL})
	if rest.Answered(err, http.StatusConflict) { // Another status is being set. Its text alone is a failure that may pass.
		return errors.New(err.Error())
	}
	if forge.Lasting(err) {
		d.job.Log.Printf("its commit got no status; let the credential write commit statuses: %v", err)
		return nil
	}
	return err
}

// statusLine says the verdict and the proof. It has none of the agent's text.
func statusLine(r run.Run) string {
	switch {
	case r.Status == run.Unverified:
		return "Not verified: the order had no checks"
	case r.Reason == run.ReasonAlreadyFailing:
		return "Needs review: tests that failed before still fail"
	case r.Reason == run.ReasonUnproven:
		return "Needs review: no test needs the change"
	case r.Status == run.NeedsReview && len(r.ReviewFiles) > 0:
		return "Needs review: the verdict depends on files that a person should read"
	case r.Status != run.Passed:
		return "Needs review"
	case r.Proof == nil || r.Proof.Status == run.Skipped:
		return "Passed, with no proof"
	case r.Proof.Status == run.Proven:
		return fmt.Sprintf("Passed, proven by %s", english.Plural(max(r.Proof.TestCount, len(r.Proof.Tests)), "test", ""))
	}
	return line("Passed, unproven: "+r.Proof.Message, maxStatus)
}
