package agent

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/pkg/order"
)

// Plan is how to run an order's agent. Only Credentials holds a secret.
type Plan struct {
	Name, Format string
	// Source says where the credential was found, if there is one.
	Source string
	// Ignored are the order's variables that the agent won't get, since they would replace its
	// credential or move it.
	Ignored []string

	// What the box must let through.
	Programs, Hosts, Private []string
	Credentials              []egress.Credential

	// Servers are the names of the user's MCP servers that it gets, and ServerPrograms what they need of this machine.
	Servers, ServerPrograms []string
	// Doubts tell the user of settings of those programs that were taken for credentials.
	Doubts []string

	// Placeholder is what the box holds in place of the key.
	Placeholder string
	// Models are the hosts on which the proxy is to count calls even if it holds no key for them, at these Prices.
	Models []string
	Prices meter.Table

	// Env is for the agent's process alone. Files go below the box's home.
	Env   []string
	Files map[string]string

	agent      Agent
	order      order.Agent
	values     []string // Pairs of a {name} and what it stands for.
	signInArgs []string
}

// Plan finds the program and the credential of an order's agent.
func (c Catalog) Plan(ctx context.Context, o order.Order, lookup Lookup) (*Plan, error) {
	a, program, err := c.resolve(o)
	if err != nil {
		return nil, err
	}
	p := &Plan{Name: a.Name, Format: a.Format, Hosts: a.Hosts, Placeholder: placeholderFor(c.Session), agent: a, order: o.Agent}
	if program != "" {
		p.Programs = []string{program}
	}
	if err := p.prepareMeter(c.PricesFile, o); err != nil {
		return nil, err
	}
	ring, err := c.keyring(ctx, a, o, lookup)
	if err != nil {
		return nil, err
	}
	env := layered(a.Env)
	for _, name := range a.Inherit {
		if value := ring.getenv(name); value != "" {
			env[name] = value
		}
	}
	maps.DeleteFunc(env, func(name, _ string) bool { _, set := o.Overrides.Env[name]; return set })

	signIn, err := p.signIn(ctx, c.Guard, ring)
	if err != nil {
		return nil, err
	}
	fill := strings.NewReplacer(p.values...)
	env, p.Files = layered(env, signIn.Env), layered(a.Files, signIn.Files)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value := fill.Replace(env[name])
		p.Env = append(p.Env, name+"="+value)
		if given, set := o.Overrides.Env[name]; set && given != value && ring.named(signIn).Host == "" {
			p.Ignored = append(p.Ignored, name)
		}
	}
	for path, text := range p.Files {
		p.Files[path] = fill.Replace(text)
	}
	for _, f := range o.Overrides.Files { // The order's own settings for the agent are left as they are.
		if path, home := strings.CutPrefix(f.Path, order.HomePrefix); home {
			delete(p.Files, path)
		}
	}
	if err := c.addServers(p, o); err != nil {
		return nil, err
	}
	return p, nil
}

func (c Catalog) resolve(o order.Order) (a Agent, program string, err error) {
	if !o.Agent.Command.IsZero() {
		return c.commanded(o)
	}
	if a, err = c.named(o.Agent.Type); err != nil {
		return a, "", err
	}
	if o.Agent.Model != "" && a.Model == nil && a.Format != ACP {
		return a, "", input.Refuse("agent.model", "%s has no way to be given a model; add one to %s, like model: [--model, \"{model}\"]", a.Name, ConfigFile)
	}
	if c.InImage {
		return a, a.Command[0], nil
	}
	program, err = a.locate()
	return a, program, err
}

// signIn adds the rule for the agent's key, and returns the credential that it is for.
func (p *Plan) signIn(ctx context.Context, guard *egress.Guard, ring keyring) (Credential, error) {
	found, err := ring.find()
	if err != nil || len(p.agent.Credentials) == 0 {
		return Credential{}, err
	}
	if found == nil {
		// An order can bring a model that the agent's description doesn't know, with its key.
		brought := slices.ContainsFunc(ring.order.Secrets, func(s order.Secret) bool { return s.Host != "" })
		if brought && (len(ring.usable()) == 0 || p.order.Type == order.AgentACP) {
			return Credential{}, nil
		}
		return Credential{}, ring.missing()
	}
	e, err := ring.endpoint(ctx, guard, found)
	if err != nil {
		return Credential{}, err
	}
	e.credential.Placeholder, e.credential.Model = p.Placeholder, p.agent.metered
	if found.widen != nil {
		found.widen(&e)
	}
	p.Source, p.Private, p.Credentials, p.signInArgs = found.source, e.private, append([]egress.Credential{e.credential}, e.beside...), e.args
	// Tools differ on whether a base URL ends in the API's version, so it is never doubled.
	for _, version := range []string{"/v1", "/v1beta"} {
		if strings.HasSuffix(e.url, version) {
			p.values = []string{"{url}" + version, e.url}
		}
	}
	p.values = append(p.values, "{key}", p.Placeholder, "{url}", e.url, "{account}", found.account)
	c := found.Credential
	if c.Env == nil {
		c.Env = map[string]string{c.Name: "{key}", c.URLName: "{url}"}
		delete(c.Env, "")
	}
	return c, nil
}

// Argv returns the command line for a turn. The prompt, which may be cut short, and the path of the
// file that holds all of it are for an agent that takes them as arguments.
func (p *Plan) Argv(t Turn, prompt, promptFile string) []string {
	if !p.order.Command.IsZero() {
		return p.order.Command.Argv(p.order.Args...)
	}
	fill := strings.NewReplacer(slices.Concat(p.values, []string{
		"{model}", t.Model, "{cost}", strconv.FormatFloat(t.Cost, 'f', -1, 64), "{session}", t.Session.ID, "{prompt}", prompt, "{promptFile}", promptFile,
	})...)
	argv := []string{p.Programs[0]} // By its path, so that no program in the workspace can stand in for it.
	add := func(applies bool, args []string) {
		for i := 0; applies && i < len(args); i++ {
			argv = append(argv, fill.Replace(args[i]))
		}
	}
	add(true, p.agent.Command[1:])
	add(true, p.signInArgs)
	add(t.Streamed, p.agent.streamed)
	add(t.Model != "", p.agent.Model)
	add(t.Cost > 0, p.agent.Budget)
	argv = append(argv, p.order.Args...)
	add(t.Session.ID != "", p.agent.Resume)
	add(true, p.agent.Prompt)
	return argv
}

// ReadsPrompt reports whether the agent takes its prompt as its standard input.
func (p *Plan) ReadsPrompt() bool {
	return p.order.Command.IsZero() && p.agent.Prompt == nil && p.Format != ACP
}

// TakesStreamedInput reports whether a Turn can be Streamed.
func (p *Plan) TakesStreamedInput() bool { return p.ReadsPrompt() && p.agent.streamed != nil }

// sessionID is what may go on a command line as an id, which came out of a box.
var sessionID = regexp.MustCompile(`^\w[\w.:/@+=-]*$`)

// CanResume reports whether the agent could go on with a conversation of this id.
func (p *Plan) CanResume(id string) bool {
	return id != "" && len(id) <= maxID && (p.Format == ACP || p.agent.Resume != nil && sessionID.MatchString(id))
}

// HoldsSession reports whether a file, by its path below the box's home, is part of the conversation.
func (p *Plan) HoldsSession(path string) (holds bool) {
	for _, glob := range p.agent.Sessions {
		if glob, except := strings.CutPrefix(glob, "!"); doublestar.MatchUnvalidated(glob, path) {
			holds = !except
		}
	}
	_, written := p.Files[path]
	return holds && !written
}
