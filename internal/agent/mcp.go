package agent

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/agent/personal"
	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/order"
)

// addServers gives the agent the user's MCP servers that the order names. Their credentials go to the proxy.
func (c Catalog) addServers(p *Plan, o order.Order) error {
	dialect := p.agent.mcp
	switch {
	case len(o.Agent.MCP) == 0:
		return nil
	case !c.servesItsUser(o):
		return input.Refuse("agent.mcp", "your own MCP servers are only for runs that a command of yours carries out, and not for a server, a suite or a workspace; "+
			"give the agent's settings in overrides.files, and their keys in secrets")
	case dialect == nil:
		return input.Refuse("agent.mcp", "Drydock does not know where %s keeps MCP servers; give its settings in overrides.files", p.Name)
	case slices.Contains(givenPaths(o), order.HomePrefix+dialect.BoxFile()):
		return input.Refuse("agent.mcp", "the servers go in ~/%s, which overrides.files gives too; remove one of the two", dialect.BoxFile())
	}
	var servers []personal.Server
	for i, entry := range o.Agent.MCP {
		s, err := c.addServer(p, o, entry, fmt.Sprintf("mcp-%d", i+1))
		if err != nil {
			return input.Refuse(input.Index("agent.mcp", i), "%v", err)
		}
		servers, p.Servers = append(servers, s), append(p.Servers, s.Name)
	}
	text, err := dialect.Write(p.Files[dialect.BoxFile()], servers)
	p.Files[dialect.BoxFile()] = text
	return err
}

// addServer returns a server as the box is to know it. The tag is its own in this plan.
func (c Catalog) addServer(p *Plan, o order.Order, entry, tag string) (personal.Server, error) {
	name, hosts := order.SplitMCP(entry)
	own, err := p.agent.mcp.Find(p.agent.Personal, checkoutOf(o), name)
	if err != nil {
		return own, err
	}
	s, secrets, err := own.Hide(tag, slices.Collect(maps.Values(o.Overrides.Env)))
	switch {
	case err != nil:
	case s.URL == "":
		err = c.addProgram(p, &s, secrets, hosts)
	case len(hosts) > 0:
		err = errors.New("it has a URL, which names its host; write its name alone")
	default:
		err = p.addRemote(&s, secrets, tag+".internal")
	}
	if err != nil {
		return s, fmt.Errorf("the MCP server %s: %w", name, err)
	}
	return s, nil
}

// addProgram is for a server that runs in the box, and reaches these hosts.
func (c Catalog) addProgram(p *Plan, s *personal.Server, secrets []personal.Secret, hosts []string) error {
	for _, secret := range secrets {
		switch {
		case len(hosts) == 0 && secret.IsDoubtful:
			return fmt.Errorf("it may have a credential in %s; if so, name the host that it is for, like %s@api.example.com, and if not, pass the variable with --env", secret.Where, s.Name)
		case len(hosts) == 0:
			return fmt.Errorf("it has a credential in %s, which must stay outside the sandbox; name the host that it is for, like %s@api.example.com", secret.Where, s.Name)
		case secret.IsDoubtful:
			p.Doubts = append(p.Doubts, fmt.Sprintf("the MCP server %s may have a credential in %s, so it gets a placeholder; if that is none, pass the variable with --env", s.Name, secret.Where))
		}
	}
	if len(secrets) == 0 {
		p.Hosts = slices.Concat(p.Hosts, hosts)
	}
	for _, host := range hosts {
		for _, secret := range secrets {
			p.Credentials = append(p.Credentials, egress.Credential{
				Host: host, Placeholder: secret.Placeholder, Value: secret.Value, Unmasked: secret.IsDoubtful, InPath: true, PlainHTTP: c.Guard.Opens(host),
			})
		}
	}
	if c.InImage || strings.Contains(s.Command[0], "/") && !filepath.IsAbs(s.Command[0]) { // The image has it, or the workspace.
		return nil
	}
	program, err := exec.LookPath(s.Command[0])
	if err != nil {
		return fmt.Errorf("its program %s is not on PATH; install it", s.Command[0])
	}
	s.Command[0], p.ServerPrograms = program, append(p.ServerPrograms, program)
	return nil
}

// addRemote is for a server at a URL. The user chose that, so it may be private. One that a box has no name for gets alias.
func (p *Plan) addRemote(s *personal.Server, secrets []personal.Secret, alias string) error {
	u, err := url.Parse(s.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Host, "*") || hostport.CheckPattern(u.Host) != nil {
		return errors.New("its URL is not one of http or https")
	}
	host, address := addressOf(u)
	rule := egress.Credential{Host: address, PathPrefix: u.Path, InPath: true, PlainHTTP: u.Scheme == "http"}
	if s.SSE || path.Base(u.Path) == "sse" { // It names a second URL, beside its own.
		rule.PathPrefix = path.Dir(path.Join("/", u.Path))
	}
	if isLocal(host) {
		u.Host, rule.Host, rule.Upstream = alias, alias, address
		s.URL, p.Credentials = u.String(), append(p.Credentials, rule)
	} else if len(secrets) == 0 {
		p.Hosts = slices.Concat(p.Hosts, []string{address})
	}
	p.Private = append(p.Private, address)
	for _, secret := range secrets {
		rule.Placeholder, rule.Value, rule.Unmasked = secret.Placeholder, secret.Value, secret.IsDoubtful
		if strings.Contains(u.RawQuery, secret.Placeholder) { // The proxy escapes it again.
			rule.Value = unescaped(secret.Value, url.QueryUnescape)
		} else if strings.Contains(u.Path, secret.Placeholder) {
			rule.Value = unescaped(secret.Value, url.PathUnescape)
		}
		rule.Renewer = nil
		if s.Login != nil && secret.Value == s.Login.Token {
			rule.Renewer = *s.Login
		}
		p.Credentials = append(p.Credentials, rule)
	}
	return nil
}

func unescaped(text string, unescape func(string) (string, error)) string {
	if plain, err := unescape(text); err == nil {
		return plain
	}
	return text
}

// stdioEntry is a server that is a program, as most agents write it.
func stdioEntry(s personal.Server) map[string]any {
	return map[string]any{"command": s.Command[0], "args": s.Command[1:], "env": s.Env}
}
