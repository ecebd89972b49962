package checkrun

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// maxSearched bounds how much of each of a check's files is searched for a host's name.
const maxSearched = 1 << 20

// blameNetwork returns an error if a check failed for want of a host, and so says nothing of the agent's work. Before
// are the hosts that the box had missed when the check began.
func (r Runner) blameNetwork(ctx context.Context, c order.Check, result check.Result, before []egress.Decision) error {
	missed := missedSince(before, r.Box.Missed())
	if len(missed) == 0 {
		return nil
	}
	text, err := r.textOf(ctx, c)
	if err != nil {
		return err
	}
	if missed = askedByCheck(missed, text, result.Report.Counts().Ran() > 0); len(missed) == 0 {
		return nil
	}
	var hosts []string
	for _, d := range missed {
		hosts = append(hosts, d.Host)
	}
	why := missed[0].Reason
	if missed[0].Fix != "" {
		why += "; this would allow it: " + missed[0].Fix
	}
	return run.Abort(run.ReasonSetup, "the check %s failed, and could not reach %s, so it says nothing of the work: %s", c.Name, check.Some(slices.Compact(hosts)), why)
}

// downloads matches the text of a check that may fetch from hosts that it does not name, by a redirect or a package manager.
var downloads = lazyregexp.New(`https?://|\b(?:install|download|uvx?|npx|npm|pip3?|apt|apt-get|apk|cargo|mvn|gradlew?|go)\b`)

// askedByCheck leaves out the hosts that the code under test must have asked for, whose failure is the agent's.
func askedByCheck(missed []egress.Decision, text string, testsRan bool) []egress.Decision {
	if !testsRan && downloads().MatchString(text) {
		return missed
	}
	return slices.DeleteFunc(missed, func(d egress.Decision) bool { return !strings.Contains(text, d.Host) })
}

// missedSince returns what is in now, and was not yet, or not as often, in before.
func missedSince(before, now []egress.Decision) []egress.Decision {
	for _, old := range before { // Each of a box's proxies has its own count, so two can be alike.
		if i := slices.Index(now, old); i >= 0 {
			now = slices.Delete(now, i, i+1)
		}
	}
	return now
}

// textOf returns a check's command and files.
func (r Runner) textOf(ctx context.Context, c order.Check) (string, error) {
	var text strings.Builder
	text.WriteString(c.Command.String())
	for _, f := range c.Files {
		content, err := r.Job.Content(ctx, f)
		if err != nil {
			return "", err
		}
		if _, err := io.Copy(&text, io.LimitReader(content, maxSearched)); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}
