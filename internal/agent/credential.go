package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/order"
)

// Credential is one way for an agent to sign in to its model.
type Credential struct {
	Name    string `json:"name,omitempty" doc:"The stored secret, or else the user's variable, that holds it."`
	Login   *Login `json:"login,omitempty" doc:"Where the agent keeps it after the user has logged in."`
	URL     string `json:"url" doc:"The base URL that it is sent to, and nowhere else."`
	URLName string `json:"urlName,omitempty" doc:"The stored secret, or else the user's variable, that replaces url."`
	Path    string `json:"path,omitempty" doc:"Limits it to this path below the base URL."`
	Models  string `json:"models,omitempty" doc:"Limits it to orders whose model, if they give one, starts with this."`
	// Exchanged lifts the rule that a model's host takes only the run's own credential.
	Exchanged bool `json:"exchanged,omitempty" doc:"The agent trades it for a token, which the host must take too."`

	Env   map[string]string `json:"env,omitempty" doc:"Left out: name is set to {key}, and urlName to {url}."`
	Files map[string]string `json:"files,omitempty"`

	// widen adds to the endpoint what else a built-in agent needs with this credential.
	widen func(*endpoint)
}

// Lookup returns those of a project's stored secrets that exist.
type Lookup = func(ctx context.Context, names ...string) (map[string][]byte, error)

// key is a credential that was found.
type key struct {
	Credential
	value, account string
	source         string    // Where it was found, for people.
	end            time.Time // Zero if it has none.
	renewer        egress.Renewer
}

// keyring is every place that one agent's credentials can be in.
type keyring struct {
	agent    Agent
	order    order.Order
	stored   map[string][]byte
	personal bool
}

func (c Catalog) keyring(ctx context.Context, a Agent, o order.Order, lookup Lookup) (k keyring, err error) {
	k = keyring{agent: a, order: o, personal: c.Personal}
	var names []string
	for _, credential := range a.Credentials {
		names = append(names, credential.Name, credential.URLName, k.named(credential).Name)
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) > 0 {
		k.stored, err = lookup(ctx, slices.Compact(slices.Sorted(slices.Values(names)))...)
	}
	return k, err
}

// named returns the secret that the order itself gives for a credential, if it does.
func (k keyring) named(c Credential) order.Secret {
	for _, s := range k.order.Secrets {
		if s.Env != "" && s.Env == c.Name {
			return s
		}
	}
	return order.Secret{}
}

func (k keyring) secret(name string) string { return strings.TrimSpace(string(k.stored[name])) }

func (k keyring) getenv(name string) string {
	if !k.personal {
		return ""
	}
	return strings.TrimSpace(os.Getenv(name))
}

// usable returns the credentials that go with the order's model.
func (k keyring) usable() []Credential {
	return slices.DeleteFunc(slices.Clone(k.agent.Credentials), func(c Credential) bool {
		return k.order.Agent.Model != "" && !strings.HasPrefix(k.order.Agent.Model, c.Models)
	})
}

// find returns the credential to use, or nil if there is none. A more deliberate place wins over a
// less deliberate one, whichever kind of credential it holds.
func (k keyring) find() (*key, error) {
	var unusable error
	for _, look := range []func(Credential) key{
		func(c Credential) key {
			return key{value: k.secret(k.named(c).Name), source: "the secret " + k.named(c).Name}
		},
		func(c Credential) key { return key{value: k.secret(c.Name), source: "the secret " + c.Name} },
		func(c Credential) key { return key{value: k.getenv(c.Name), source: "$" + c.Name} },
		func(c Credential) key {
			if !k.personal || c.Login == nil {
				return key{}
			}
			found, err := k.login(*c.Login)
			unusable = cmp.Or(unusable, err)
			return found
		},
	} {
		for _, c := range k.usable() {
			found := look(c)
			found.Credential = c
			if !httpguts.ValidHeaderFieldValue(found.value) {
				return nil, input.Refuse("agent", "%s has a line break or a control character in it; it must hold the key alone", found.source)
			}
			if found.value != "" {
				return &found, nil
			}
		}
	}
	if unusable != nil {
		return nil, input.Refuse("agent", "%v; or %s", unusable, k.howToProvide(false))
	}
	return nil, nil
}

// login returns the zero key if the user has not logged in this way, and an error if their login cannot be used.
func (k keyring) login(l Login) (key, error) {
	program := k.agent.Command[0]
	found, err := l.read(program)
	if err != nil || found.value == "" {
		return key{}, err
	}
	if !k.isLicensed(l) {
		return key{}, fmt.Errorf("%s cannot be used: %s", found.source, l.licence.otherwise)
	}
	if err := found.checkLasts(leastLife, program); err != nil {
		return key{}, err
	}
	found.renewer = liveLogin{Login: l, program: program, account: found.account}
	return found, nil
}

func (k keyring) isLicensed(l Login) bool {
	return l.licence == nil || slices.ContainsFunc(l.licence.variables, func(name string) bool {
		return k.getenv(name) != "" || k.order.Overrides.Env[name] != ""
	})
}

// missing is the error for having found no credential.
func (k keyring) missing() error {
	if len(k.usable()) == 0 {
		var prefixes []string
		for _, c := range k.agent.Credentials {
			prefixes = append(prefixes, c.Models)
		}
		return input.Refuse("agent.model", "%s has no credential for %q; write a model that starts with one of %s, or bind its key to its host under secrets",
			k.agent.Name, input.Clip(k.order.Agent.Model), strings.Join(prefixes, ", "))
	}
	return input.Refuse("agent", "%s has no credential; %s", k.agent.Name, k.howToProvide(true))
}

// howToProvide says how to provide a credential.
func (k keyring) howToProvide(orLogIn bool) string {
	var names, ways []string
	for _, c := range k.usable() {
		if c.Name != "" {
			names = append(names, c.Name)
		}
		if c.Login != nil && k.personal && orLogIn && k.isLicensed(*c.Login) {
			ways = []string{"log in with " + k.agent.Command[0]}
		}
	}
	if len(names) == 0 {
		return "log in with " + k.agent.Command[0] + ", and run drydock as that user"
	}
	if k.personal {
		ways = append(ways, "set "+strings.Join(names, " or "))
	}
	// The plain API key, where there is a choice.
	name := names[max(slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, "_API_KEY") }), 0)]
	return strings.Join(append(ways, fmt.Sprintf("store a key with: drydock secret set %s", name)), ", or ")
}
