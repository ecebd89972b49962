package egress

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/hostport"
)

// Policy is what one box may reach, on top of the default hosts. Each host is written as
// hostport.CheckPattern describes; without a port it stands for 80 and 443. A malformed one allows nothing.
type Policy struct {
	// Allow lists hosts that take any request, or any protocol.
	Allow []string
	// Public allows ports 80 and 443 of every host that has a public address.
	Public bool
	// Passthrough lists hosts that are tunnelled untouched, whatever else names them.
	Passthrough []string
	// Registries adds to the default hosts. Each is an exact name, or name/path if only that part is open.
	Registries []string
	// Downloads lists mirrors, which are treated like the default hosts.
	Downloads   []string
	Credentials []Credential
	// Models lists the hosts of models' APIs. It opens none, but one that is allowed is read and not tunnelled.
	Models []string
	// Meters, if set, count the calls to models on those hosts, and on any host with a credential.
	Meters *Meters
}

// rules is a Policy, parsed.
type rules struct {
	allow, passthrough, downloads, models []hostport.Pattern
	credentials                           []Credential
	credentialHosts                       []hostport.Pattern // one for each credential
	registries                            []string
	public                                bool
}

func (p Policy) parse() *rules {
	all := func(entries []string) []hostport.Pattern {
		patterns := make([]hostport.Pattern, len(entries))
		for i, entry := range entries {
			patterns[i], _ = hostport.ParsePattern(entry) // the zero pattern matches nothing
		}
		return patterns
	}
	hosts := make([]string, len(p.Credentials))
	for i, c := range p.Credentials {
		hosts[i] = c.Host
	}
	return &rules{all(p.Allow), all(p.Passthrough), all(p.Downloads), all(p.Models), p.Credentials, all(hosts), p.Registries, p.Public}
}

func (r *rules) ports() []int {
	var ports []int
	for _, p := range slices.Concat(r.allow, r.passthrough, r.downloads, r.credentialHosts) {
		if p.Port != 0 && !hostport.IsWebPort(p.Port) {
			ports = append(ports, p.Port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// route is all that the rules say about one host and port.
type route struct {
	hostport.Endpoint
	passthrough   bool
	allowed       bool
	public        bool // It is allowed only by Policy.Public.
	model, mirror bool
	downloads     []string // path prefixes that are open to downloads
	credentials   []Credential
}

func (r *rules) route(e hostport.Endpoint) route {
	matches := func(p hostport.Pattern) bool { return p.Matches(e) }
	rt := route{Endpoint: e, allowed: slices.ContainsFunc(r.allow, matches)}
	if slices.ContainsFunc(r.passthrough, matches) {
		rt.passthrough = true
		return rt
	}
	rt.model = slices.ContainsFunc(r.models, matches)
	if slices.ContainsFunc(r.downloads, matches) {
		rt.downloads, rt.mirror = []string{"/"}, true
	} else if hostport.IsWebPort(e.Port) {
		rt.downloads = defaultPaths(r.registries, e.Host)
	}
	for i, host := range r.credentialHosts {
		if c := r.credentials[i]; host.Matches(e) && (c.Value != "" || c.Upstream != "") {
			rt.credentials = append(rt.credentials, c)
		}
	}
	return rt
}

func (rt route) tunnelled() bool {
	return rt.passthrough || rt.allowed && len(rt.credentials) == 0 && !rt.model
}

func (rt route) reachable() bool {
	return rt.passthrough || rt.allowed || len(rt.downloads) > 0 || len(rt.credentials) > 0
}

// grant names the rule that makes the host reachable.
func (rt route) grant() string {
	switch {
	case rt.passthrough:
		return "passed through"
	case len(rt.credentials) > 0:
		return "has a credential"
	case rt.public:
		return "open by network.public"
	case rt.allowed:
		return "listed in network.allow"
	}
	return "open to downloads"
}

// refusal is why a connection or a request was turned away. The reason holds nothing that a box
// chose, so that decisions add up.
type refusal struct{ reason, fix string }

func (rt route) unlisted() *refusal {
	return &refusal{"the host is not on the allow list", allowLine(rt.Endpoint)}
}

// admit judges one request, and adds its credentials. It returns the texts that must not come back.
func (rt route) admit(r *http.Request, secure bool) ([]string, *refusal) {
	switch {
	case rt.tunnelled():
		return nil, nil
	case !rt.reachable():
		return nil, rt.unlisted()
	case r.Method == http.MethodConnect || r.Method == http.MethodTrace:
		return nil, &refusal{reason: "CONNECT and TRACE are not carried to this host"}
	case r.Header.Get("Upgrade") != "" && !strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		r.Header.Del("Upgrade") // an offer that a client must expect to be ignored, such as h2c
	}
	download := isDownload(r)

	var usable []Credential
	var exclusive, writable bool
	readable := slices.ContainsFunc(rt.downloads, func(prefix string) bool { return under(r.URL.Path, prefix) })
	for _, c := range rt.credentials {
		inside := under(r.URL.Path, c.PathPrefix)
		exclusive = exclusive || c.Exclusive && inside
		if c.Exclusive && !inside {
			continue
		}
		readable, writable = true, writable || !c.DownloadOnly
		if inside && (secure || c.PlainHTTP) && (download || !c.DownloadOnly) {
			usable = append(usable, c)
		}
	}
	own := bearsOnly(r, usable)

	switch {
	case exclusive && len(usable) == 0 && !secure:
		return nil, &refusal{reason: "the host's credential is sent only over HTTPS"}
	case exclusive && !own:
		return nil, &refusal{reason: "the host takes only this run's own credential"}
	case rt.allowed:
	case !readable:
		return nil, &refusal{"only some paths of the host are open", allowLine(rt.Endpoint)}
	case download:
	// A credential for a download host opens it to that credential, not to one the agent brings.
	case !writable || len(rt.downloads) > 0 && !own:
		return nil, &refusal{"the host is open to downloads only", allowLine(rt.Endpoint)}
	}
	return addCredentials(r, usable), nil
}

// under reports whether a decoded path is prefix or lies below it, however a server reads it.
func under(path, prefix string) bool {
	if prefix = strings.Trim(prefix, "/"); prefix == "" {
		return true
	}
	return !mayLeavePath(path) && strings.HasPrefix(path+"/", "/"+prefix+"/")
}

// mayLeavePath reports whether some server could take a part of path for "..".
func mayLeavePath(path string) bool {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }) {
		if segment == ".." || strings.Contains(strings.ToLower(segment), "%2e") {
			return true
		}
	}
	return false
}

// allowLine is the line of an order that opens e to every request.
func allowLine(e hostport.Endpoint) string {
	entry := e.String()
	if hostport.IsWebPort(e.Port) {
		entry = e.Host
	}
	return fmt.Sprintf("network: {allow: [%q]}", entry)
}
