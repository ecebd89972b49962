// Package trigger turns a webhook or a time into a work order.
//
// A trigger is a filter and an order with placeholders, both in CEL. The order is parsed when the
// trigger is saved, and a placeholder may stand only in a few text fields, so what a payload says can
// become a value and nothing else. Accept checks that a webhook is genuine, and needs nothing but the
// secret. Decide does the rest, which may ask the forge; the scheduler calls it, once the delivery is
// stored.
package trigger

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/callback"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
)

// The kinds of trigger besides the forges.
const (
	Standard = "standard"
	Cron     = "cron"
)

// Kinds returns them all.
func Kinds() []string { return append(forge.Types(), Standard, Cron) }

// Label is the label that names the trigger which started a run.
const Label = "drydock.trigger"

const minSecret, maxMend = 16, 10

// Trigger starts runs.
type Trigger api.Trigger

// Redacted returns the trigger without its secret, and without credentials in its order's URLs.
func (t Trigger) Redacted() Trigger {
	source := t.Order.WorkspaceSource
	t.Secret, t.Order = "", t.Order.Redacted()
	if strings.Contains(source.Repository, opening) {
		t.Order.WorkspaceSource.Repository = source.Repository
	}
	return t
}

// FromForge reports whether its webhooks are a forge's.
func (t Trigger) FromForge() bool { return t.Kind != Standard && t.Kind != Cron }

// HookPath returns where a project's trigger takes webhooks. A project's name has no dot.
func HookPath(project, name string) string { return "/hooks/" + project + "." + name }

// NewSecret returns a secret in the form of Standard Webhooks, which every forge takes as plain text.
func NewSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// Complete applies the preset and the defaults, and returns what is wrong. integrationType is that of
// the trigger's integration, if it has one.
func (t *Trigger) Complete(integrationType string) (ps input.Problems) {
	order.CheckName(&ps, "name", t.Name)
	switch {
	case t.Kind == "" && t.Schedule != "":
		t.Kind = Cron
	case t.Kind == "":
		t.Kind = integrationType
	default: // It may be an alias.
		t.Kind = cmp.Or(forge.Of(t.Kind).Type, t.Kind)
	}
	if !ps.Choose("kind", &t.Kind, Kinds()...) {
		return ps
	}
	fields := []string{"name", "kind", "integration", "filter", "order", "hook"}
	kind := "a trigger of kind " + t.Kind
	switch t.Kind {
	case Cron:
		ps.Only("", *t, kind, append(fields, "schedule", "timeZone")...)
		t.checkSchedule(&ps)
	case Standard:
		ps.Only("", *t, kind, append(fields, "events", "secret")...)
	default:
		ps.Only("", *t, kind, append(fields, "events", "secret", "preset", "followUp", "mend", "anyone", "forkSecrets", "quiet")...)
		if integrationType != t.Kind {
			ps.Add("integration", "name one of type %s; add it with: drydock integration add", t.Kind)
		}
		t.applyPreset(&ps)
		t.checkEvents(&ps)
	}
	for i := range ps {
		ps[i].Field = strings.TrimPrefix(ps[i].Field, ".")
	}
	if _, err := callback.Signer([]byte(t.Secret)); t.Secret != "" && (err != nil || len(t.Secret) < minSecret) {
		ps.Add("secret", "write at least %d characters, in base64 after whsec_; or leave it out, to have one made", minSecret)
	}
	if t.Filter != "" {
		if _, err := compile(t.Filter, true); err != nil {
			ps.Add("filter", "%v", err)
		}
	}
	t.checkOrder(&ps)
	return ps
}

func (t *Trigger) checkEvents(ps *input.Problems) {
	f := forge.Of(t.Kind)
	for i := range t.Events {
		field := input.Index("events", i)
		if strings.HasPrefix(t.Events[i], t.Kind+".") || !ps.Choose(field, &t.Events[i], driver.CommonEvents...) {
			continue
		}
		if f.Boxes != nil && len(f.BoxesFor(t.Events[i])) == 0 {
			ps.Add(field, "%s never sends %s; choose another event, or another preset", f.Title, t.Events[i])
		}
	}
	if t.Mend < 0 || t.Mend > maxMend {
		ps.Add("mend", "write a number from 0 to %d", maxMend)
	}
	if t.Mend > 0 && len(t.Events) > 0 && !slices.Contains(t.Events, driver.CIFailed) {
		ps.Add("mend", "is for the event %s; add that to events, or use the preset mend-ci", driver.CIFailed)
	}
}
