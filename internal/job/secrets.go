package job

import (
	"context"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/change/redact"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Lookup asks the scheduler for those of the project's secrets that exist. They travel by request and reply,
// so no stream ever holds one.
func (j *Job) Lookup(ctx context.Context, names ...string) (map[string][]byte, error) {
	return bus.Secrets.AskUntilAnswered(ctx, j.Bus, bus.SecretRequest{Requester: j.Requester, Names: names})
}

func (j *Job) loadSecrets(ctx context.Context) (err error) {
	var names []string
	for _, name := range j.Order.SecretNames() {
		names = append(names, name)
	}
	if len(names) == 0 || j.Stage == run.Collect {
		return nil
	}
	if j.secrets, err = j.Lookup(ctx, names...); err != nil {
		return err
	}
	for field, name := range j.Order.SecretNames() {
		if j.secrets[name] == nil {
			return run.Abort(run.ReasonSetup, "%s: the secret %q was deleted; store it again with: drydock secret set %s", field, name, name)
		}
	}
	j.Secrets = redact.NewSet(j.secrets)
	return nil
}

// HasSecretsInside reports whether the job's sandboxes get the value of any secret, and not only a placeholder.
func (j *Job) HasSecretsInside() bool {
	for _, f := range j.Order.Files {
		if f.Source.Kind == order.FileSecret {
			return true
		}
	}
	return slices.ContainsFunc(j.Order.Secrets, func(s order.Secret) bool { return s.Host == "" })
}

// Placeholder stands in for a secret inside a box. It is the same in every run, since setup may
// write it into a snapshot, and it is worth nothing outside the run's own proxy.
func Placeholder(name string) string { return "drydock-placeholder-" + name + "-end" }

// SecretAccess returns the variables and the proxy's credentials for the order's secrets. A box that
// will become a snapshot gets only those that stay outside.
func (j *Job) SecretAccess(inside bool) (env []string, credentials []egress.Credential) {
	for _, s := range j.Order.Secrets {
		value := string(j.secrets[s.Name])
		if s.Host == "" {
			if inside {
				env = append(env, s.Env+"="+value)
			}
			continue
		}
		c := egress.Credential{Host: s.Host, Value: strings.TrimSpace(value), PlainHTTP: j.Guard.Opens(s.Host)}
		if s.Env != "" {
			c.Placeholder = Placeholder(s.Name)
			env, credentials = append(env, s.Env+"="+c.Placeholder), append(credentials, c)
		}
		if name, template, ok := strings.Cut(s.Header, ":"); ok {
			c.Placeholder, c.Header, c.Value = "", name, strings.ReplaceAll(strings.TrimSpace(template), "{}", c.Value)
			credentials = append(credentials, c)
		}
	}
	return env, credentials
}

func isSecret(f order.File) bool { return f.Source.Kind == order.FileSecret }

// Secret returns the value of one that the order names.
func (j *Job) Secret(name string) []byte { return j.secrets[name] }
