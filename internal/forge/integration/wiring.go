package integration

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
)

// Wirings holds, by a trigger's name, the webhooks that Drydock made for it.
const Wirings vault.Kind[Wiring] = "wiring"

// Wiring is those of one trigger. Its JSON is a stored format.
type Wiring struct {
	Server string `json:"server"`
	// Made has the digest of each repository's webhook, which tells whether the trigger has changed since.
	Made map[string]string `json:"made"`
}

// WiringOf reads a trigger's, which is zero if Drydock made none.
func WiringOf(ctx context.Context, v *vault.Vault, project, name string) (Wiring, error) {
	w, err := Wirings.Get(ctx, v, project, name)
	if problem.Is(err, http.StatusNotFound) {
		return Wiring{}, nil
	}
	return w, err
}

// Repositories returns those that have one.
func (w Wiring) Repositories() []string { return slices.Sorted(maps.Keys(w.Made)) }

func (w Wiring) hook(t trigger.Trigger) driver.Hook {
	return driver.Hook{URL: w.Server + t.Hook, Secret: t.Secret, Boxes: forge.Of(t.Kind).BoxesFor(t.Events...)}
}

func (w Wiring) digest(t trigger.Trigger) string {
	h := w.hook(t)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, t.Integration, " ", h.URL, " ", h.Secret, " ", h.Names())))
}

// Describe says what a trigger's webhook needs, and how things stand. failures are by repository.
func (w Wiring) Describe(t trigger.Trigger, failures map[string]string) api.Webhook {
	described := api.Webhook{Hook: t.Hook, Server: w.Server}
	if !t.FromForge() {
		return described
	}
	for _, box := range w.hook(t).Boxes {
		described.Boxes = append(described.Boxes, box.Label)
	}
	problems := map[string]string{}
	for path, digest := range w.Made {
		problems[path] = ""
		if digest != w.digest(t) {
			problems[path] = "the trigger has changed since its webhook was made; make it again"
		}
	}
	maps.Copy(problems, failures)
	for _, path := range slices.Sorted(maps.Keys(problems)) {
		described.Repositories = append(described.Repositories, api.WiredRepository{Path: path, Problem: problems[path]})
	}
	return described
}

// Wire makes a trigger's webhook in the repositories that are asked for, in place of any that is there. It returns
// those that it made, and why it could not make the others.
func (a Access) Wire(ctx context.Context, t trigger.Trigger, asked api.Wiring) (made Wiring, failures map[string]string, err error) {
	server, err := url.Parse(strings.TrimRight(strings.TrimSpace(asked.Server), "/"))
	if err != nil || server.Scheme != "https" && server.Scheme != "http" || server.Host == "" || server.User != nil || server.RawQuery+server.Fragment != "" {
		return made, nil, input.Refuse("server", "write this server's address as the forge reaches it, like https://drydock.example.com")
	}
	c, err := a.expand(ctx, "repositories", asked.Repositories)
	if err != nil {
		return made, nil, err
	}
	if c.more {
		return made, nil, input.Refuse("repositories", "the integration covers more than %d; name some, or make one webhook for the whole organization on the forge", maxMatches)
	}
	made, failures = Wiring{Server: server.String(), Made: map[string]string{}}, map[string]string{}
	hook := made.hook(t)
	worked, failed := c.onEach(func(path string) error { return a.setHook(ctx, path, hook) })
	for _, path := range worked {
		made.Made[path] = made.digest(t)
	}
	for _, f := range failed {
		failures[f.path] = f.why
	}
	return made, failures, nil
}

func (a Access) setHook(ctx context.Context, path string, h driver.Hook) error {
	grant, err := a.Grant(ctx, a.Guard, a.Apps, path)
	if err != nil {
		return err
	}
	client := grant.Open(a.Guard)
	if _, err := client.MayPush(ctx); err != nil { // It may be archived, or not there.
		return err
	}
	err = client.SetHook(ctx, h)
	if rest.Answered(err, http.StatusForbidden, http.StatusNotFound) {
		return fmt.Errorf("the credential may not manage its webhooks; give it that permission, or add the webhook by hand: %w", err)
	}
	return err
}

// With returns the wiring once more webhooks have been made.
func (w Wiring) With(made Wiring) Wiring {
	if len(made.Made) == 0 {
		return w
	}
	all := Wiring{Server: made.Server, Made: maps.Collect(maps.All(w.Made))}
	maps.Copy(all.Made, made.Made)
	return all
}
