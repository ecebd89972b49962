package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

const (
	// Placeholder is what a box holds in place of its model's key.
	Placeholder = "drydock-placeholder-model-key"
	// gatewayAlias is a box's name for a gateway that it could not reach by its own: a box has its own
	// localhost, and only names lead to the proxy.
	gatewayAlias = "model-gateway.internal"
)

// placeholderFor returns a session's own placeholder. None is a part of another.
func placeholderFor(session string) string {
	if session == "" {
		return Placeholder
	}
	return fmt.Sprintf("drydock-placeholder-%.8x-model-key", sha256.Sum256([]byte(session)))
}

// endpoint is where a key is sent.
type endpoint struct {
	url        string // As the box reaches it.
	credential egress.Credential
	private    []string
	beside     []egress.Credential // Other places where the key goes.
	args       []string            // For the agent, to tell it of those.
}

// endpoint settles where a key goes. Whoever provided the key chooses that: an order can move only a
// secret that it has bound to that host itself.
func (k keyring) endpoint(ctx context.Context, guard *egress.Guard, found *key) (endpoint, error) {
	named := k.named(found.Credential)
	text, source, own := found.URL, "the agent's url", true
	switch name := found.URLName; {
	case named.Host != "":
		text, source, own = cmp.Or(k.order.Overrides.Env[name], text), "overrides.env."+name, false
	case k.secret(name) != "":
		text, source, own = k.secret(name), "the secret "+name, false
	case k.getenv(name) != "":
		text, source = k.getenv(name), "$"+name
	}
	u, err := parseBaseURL(text)
	if err != nil {
		return endpoint{}, input.Refuse("agent", "%s %v", source, err)
	}
	host, address := addressOf(u)
	if named.Host != "" && named.Host != address && named.Host != strings.ToLower(u.Host) {
		return endpoint{}, input.Refuse("secrets", "%s is bound to %s, but %s would send it to %s; set overrides.env.%s to a URL on that host",
			named.Name, named.Host, k.agent.Name, u.Host, cmp.Or(found.URLName, "the agent's base URL"))
	}

	e := endpoint{credential: egress.Credential{
		Host: address, PathPrefix: u.Path + found.Path, Value: found.value, Renewer: found.renewer,
		Exclusive: !found.Exchanged, PlainHTTP: u.Scheme == "http",
	}}
	local := isLocal(host)
	switch {
	case own:
		e.private = []string{address}
	case e.credential.PlainHTTP && !guard.Opens(address):
		return endpoint{}, input.Refuse("agent", "%s would send the key unencrypted; use https, or set DRYDOCK_ALLOW_PRIVATE=%s", source, address)
	case local: // Other names are judged when they are dialled.
		_, err := guard.Resolve(ctx, address)
		if refused, ok := errors.AsType[*egress.RefusedError](err); ok {
			return endpoint{}, input.Refuse("agent", "%s: %v", source, refused)
		}
	}
	if local {
		u.Host, e.credential.Host, e.credential.Upstream = gatewayAlias, gatewayAlias, address
	}
	e.url = u.String()
	return e, nil
}

// addressOf returns a URL's host as the proxy writes it, without and with its port.
func addressOf(u *url.URL) (host, address string) {
	host = strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return host, net.JoinHostPort(host, port)
}

// isLocal reports whether a box needs another name for a host, as it does for a gateway's.
func isLocal(host string) bool {
	return net.ParseIP(host) != nil || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// parseBaseURL never quotes the text, which may be a secret that was stored under the wrong name.
func parseBaseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Host, "*") || hostport.CheckPattern(u.Host) != nil {
		return nil, errors.New("is not a base URL; write one like https://gateway.example.com/v1")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("has a user, a query or a fragment, which the sandbox would see; write only the scheme, host and path")
	}
	return u, nil
}
