package trigger

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Decision is what an occasion comes to.
type Decision struct {
	Event     Event        `json:"event"`
	Ignored   string       `json:"ignored,omitempty" doc:"Why it starts nothing."`
	Order     *order.Order `json:"order,omitempty"`
	Follows   string       `json:"follows,omitempty" doc:"The branch that it adds to. Then only the order's taskPrompt counts."`
	Untrusted bool         `json:"untrusted,omitempty" doc:"The code is a fork's, so the run gets no secret."`
}

// Site is a trigger's integration, with the way to its repositories' APIs.
type Site struct {
	forge.Integration
	Open func(ctx context.Context, repository string) (driver.Client, error)
}

// logField costs calls to the forge, so it is filled in only for a trigger that names it.
const logField = "event.log"

var command = regexp.MustCompile(`(?is)^\s*/drydock\s+(.*\S)`)

// Decide says what an occasion starts. What costs a call to the forge is asked as late as it can be.
// An error is the forge's, or an input.Problems for an order that could not be filled in.
func (t Trigger) Decide(ctx context.Context, site Site, o Occasion) (d Decision, err error) {
	payload, err := o.payload()
	if err != nil {
		return d, err
	}
	e := &d.Event
	e.Time = o.Time.Format(time.RFC3339)
	switch t.Kind {
	case Cron:
		e.Type = Cron
	case Standard:
		e.Type, _ = payload["type"].(string)
	default:
		e.Event = forge.Of(t.Kind).ReadEvent(o.Name, payload)
	}
	if len(t.Events) > 0 && !slices.Contains(t.Events, e.Type) {
		return d.ignore("the trigger is for %s", strings.Join(t.Events, ", ")), nil
	}
	if e.Confidential {
		return d.ignore("it is confidential, and its text would go into a merge request"), nil
	}
	var api driver.Client
	if t.FromForge() {
		if _, score := site.Covers(site.CloneURL(e.Repository)); score == 0 {
			return d.ignore("the integration %s does not cover %q", site.Name, input.Clip(e.Repository)), nil
		}
		if api, err = site.Open(ctx, e.Repository); err != nil {
			return d, err
		}
		if d, err = t.complete(ctx, site, api, d); err != nil || d.Ignored != "" {
			return d, err
		}
	}
	if api != nil && strings.Contains(t.Filter, logField) {
		e.Log = failureLog(ctx, api, e.Event)
	}
	if t.Filter != "" {
		if holds, err := newScope(*e, payload).holds(ctx, t.Filter); err != nil {
			return d.ignore("the filter could not be evaluated: %v", err), nil
		} else if !holds {
			return d.ignore("the filter is false"), nil
		}
	}
	if api == nil {
		return t.start(ctx, site, newScope(*e, payload), d)
	}
	if !d.Mends() { // There the sender is Drydock, who pushed.
		if d, err = t.checkSender(ctx, api, d); err != nil || d.Ignored != "" {
			return d, err
		}
	}
	if e.Log == "" && bytes.Contains(t.Order.JSON(), []byte(logField)) {
		e.Log = failureLog(ctx, api, e.Event)
	}
	return t.start(ctx, site, newScope(*e, visiblePayload(payload)), d)
}

// Mends reports whether the event is the failure of CI on one of Drydock's own branches.
func (d Decision) Mends() bool { return d.Event.Ours && d.Event.Type == driver.CIFailed }

func (d Decision) ignore(format string, args ...any) Decision {
	d.Ignored = fmt.Sprintf(format, args...)
	return d
}

func (t Trigger) complete(ctx context.Context, site Site, api driver.Client, d Decision) (Decision, error) {
	e := &d.Event
	if strings.HasPrefix(e.Comment, forge.Signature) {
		return d.ignore("it is Drydock's own comment"), nil
	}
	if err := api.Complete(ctx, &e.Event); err != nil {
		return d, err
	}
	e.keepVisible()
	if match := command.FindStringSubmatch(e.Comment); match != nil {
		e.Command = match[1]
	}
	_, e.Ours = run.StarterOf(e.Branch)
	e.CloneURL, e.Ours = site.CloneURL(e.Repository), e.Ours && !e.Fork
	switch {
	case e.Type == driver.CIFailed && e.Title == driver.StatusName && e.BuildID == "":
		return d.ignore("it is Drydock's own status"), nil
	case d.Mends() && t.Mend == 0:
		return d.ignore("it is on Drydock's own branch, and the trigger has no mend"), nil
	case d.Mends() && e.Superseded:
		return d.ignore("a newer build has taken its place"), nil
	case e.Ours && !d.Mends() && e.Type != driver.Commented && e.Type != driver.Reviewed: // Or a push would start a push.
		return d.ignore("on Drydock's own branch, only a comment, a review or failed CI starts anything"), nil
	case t.FollowUp && !e.Ours:
		return d.ignore("it is not about a pull request of Drydock's"), nil
	}
	return d, nil
}

func (t Trigger) checkSender(ctx context.Context, api driver.Client, d Decision) (Decision, error) {
	sender := d.Event.Account()
	if self, err := api.Self(ctx); err != nil {
		return d, err
	} else if self.Is(sender) {
		return d.ignore("%s is Drydock's own account", sender.Login), nil
	}
	if t.Anyone {
		return d, nil
	}
	if sender == (driver.Account{}) {
		return d.ignore("it names no sender"), nil
	}
	may, err := api.MayWrite(ctx, sender)
	if err == nil && !may {
		d = d.ignore("%s has no write access", input.Clip(sender.Login))
	}
	return d, err
}

func (t Trigger) start(ctx context.Context, site Site, s scope, d Decision) (Decision, error) {
	o, err := t.order(ctx, s)
	if err != nil {
		return d, err
	}
	if d.Event.Ours {
		d.Follows, d.Order = d.Event.Branch, &order.Order{TaskPrompt: o.TaskPrompt}
		if strings.TrimSpace(o.TaskPrompt) == "" {
			return d, input.Refuse("order.taskPrompt", "is empty for this event; leave such events out with filter")
		}
		return d, nil
	}
	if _, score := site.Covers(o.WorkspaceSource.Repository); t.fillsRepository() && score == 0 {
		return d, input.Refuse("order.workspaceSource.repository", "the integration %s does not cover %q", site.Name, input.Clip(o.WorkspaceSource.String()))
	}
	if d.Event.Fork { // Its branch cannot be merged into, and its code must not become one of ours.
		o.PullRequest, d.Untrusted = nil, !t.ForkSecrets
	}
	o.Labels = maps.Collect(maps.All(o.Labels))
	o.Labels[Label], d.Order = t.Name, &o
	return d, o.Complete().Err()
}
